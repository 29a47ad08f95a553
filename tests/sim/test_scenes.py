import numpy as np
import pytest

from mime_collect.baxter.joints import ARM, HOME_RAD, LOWER_RAD, SIDES, UPPER_RAD
from mime_collect.baxter.kinematics import arm_frames
from mime_collect.dataset.settings import paper_tasks
from mime_collect.sim.cameras import SimCamera, View
from mime_collect.sim.choreography import TABLE_Z
from mime_collect.sim.performance import Performance, Style
from mime_collect.sim.task_scripts import SCRIPTS, choreograph


def test_every_task_of_the_paper_has_a_script():
    assert list(SCRIPTS) == list(paper_tasks())


@pytest.mark.parametrize("task", SCRIPTS)
def test_the_arms_can_follow_the_script(task):
    peak_speeds = []
    for seed in range(8):
        performance = Performance(choreograph(task, seed, seed + 1), Style.of(str(seed)), seed)
        times = np.arange(0, performance.duration_s, 0.02)
        joints, states = performance.joints(times), performance.states(times)
        assert ((joints > LOWER_RAD) & (joints < UPPER_RAD)).all()
        peak_speeds.append(np.abs(np.diff(joints, axis=0)).max() / 0.02)
        for hand, side in enumerate(SIDES):
            assert (
                np.abs(
                    arm_frames(side, joints[:, ARM[side]])[:, -1, :3, 3] - states[:, hand, :3]
                ).max()
                < 0.04
            )
    assert np.median(peak_speeds) < 3
    assert max(peak_speeds) < 6  # a pour can swing the wrist quickly past its singularity


@pytest.mark.parametrize("mount", ["head", "left", "right"])
def test_depth_projects_back_onto_the_table(mount):
    camera, view = SimCamera(mount, 160, 120), View(HOME_RAD, [100, 100], [], np.zeros((2, 6)))
    depth = camera.capture(view)[1]
    v, u = np.mgrid[:120, :160]
    points = np.stack(
        [
            (u - 80) / camera.focal * depth,
            (v - 60) / camera.focal * depth,
            depth,
            np.ones_like(depth),
        ],
        -1,
    )
    heights = (points @ view.camera_poses[mount].T)[..., 2]
    assert np.mean(np.abs(heights - TABLE_Z) < 0.001) > 0.4
