"""A few scenes of each task. benchmarks/simulator.py has the rates."""

import numpy as np
import pytest

from mime_collect import MimeError
from mime_collect.baxter.grippers import OPEN
from mime_collect.baxter.joints import HOME_RAD, LOWER_RAD, MAX_SPEED_RAD_S, UPPER_RAD
from mime_collect.dataset.settings import paper_tasks
from mime_collect.dataset.take import Take
from mime_collect.errors import BlownUpError
from mime_collect.sim import objects
from mime_collect.sim.cameras import SimCamera, usual_mount
from mime_collect.sim.scene import DISTRACTOR, TABLE
from mime_collect.sim.script import GRIP, X, Z
from mime_collect.sim.scripted_demo import Recipe, ScriptedTake
from mime_collect.sim.tasks import TASKS, lay_out
from mime_collect.sim.trial import Trial
from mime_collect.sim.world import World
from tests.support.takes import add_take

WIDE_OPEN = np.full(2, OPEN)


def stored(scripted, folder, width=None):
    scripted.builder(width, 10).save(folder / "robot-1.h5")
    return Take(folder / "robot-1.h5")


def test_every_task_of_the_paper_is_simulated():
    assert list(TASKS) == list(paper_tasks())


@pytest.mark.parametrize("task", TASKS)
def test_the_demonstrator_and_its_replay_succeed_and_doing_nothing_does_not(task, tmp_path):
    assert ScriptedTake(Recipe(task, 7), "Ana").succeeded
    assert all(ScriptedTake(Recipe(task, 7, take, rig=0), "Ana").succeeded for take in (0, 1))
    scripted = ScriptedTake(Recipe(task, 7, take=1), "Ana")
    assert scripted.succeeded
    take = stored(scripted, tmp_path)
    assert ((take.joints > LOWER_RAD) & (take.joints < UPPER_RAD)).all()
    assert np.abs(np.diff(take.joints, axis=0)).max() * take.rate_hz < 2.2
    assert Trial(take).play(take.times[::5], take.joints[::5], take.gripper_commands[::5])
    idle = Trial(take)
    idle.step(HOME_RAD, WIDE_OPEN, 2.0)
    assert not idle.succeeded


@pytest.mark.parametrize("task", TASKS)
def test_the_same_motion_in_the_air_fails_and_moves_nothing(task):
    def in_the_air(plan):
        plan.poses[..., Z] = np.maximum(plan.poses[..., Z], 0.02)
        return plan

    take = ScriptedTake(Recipe(task, 8, take=1), "Ana", disturb=in_the_air)
    assert not take.succeeded
    for name in take.history.scene.objects:
        assert np.abs(take.history.travel(name)).max() < 0.004, name


@pytest.mark.parametrize("task", ["pick-one-hand", "stack", "pour", "pass", "open-bottle", "drop"])
def test_nothing_is_carried_by_open_fingers(task, tmp_path):
    def never_closing(plan):
        plan.poses[..., GRIP] = OPEN
        return plan

    take = ScriptedTake(Recipe(task, 9, take=1), "Ana", disturb=never_closing)
    assert not take.succeeded
    assert not stored(take, tmp_path).gripping.any()


def test_a_poke_is_no_push_and_setting_down_is_no_drop():
    for done, judged in (
        ("poke", "push"),
        ("push", "poke"),
        ("push", "pull-one-hand"),
        ("stack", "drop"),
    ):
        history = ScriptedTake(Recipe(done, 3, take=1), "Ana").history
        assert TASKS[done].succeeded(history)
        assert not TASKS[judged].succeeded(history)


@pytest.mark.parametrize("task", ["press-buttons", "rotate", "stir"])
def test_only_the_way_that_was_shown_is_a_success(task):
    shown = [ScriptedTake(Recipe(task, seed), "Ana") for seed in range(8)]
    done = ScriptedTake(Recipe(task, 0, take=2), "Ana").history
    same = [TASKS[task].way(take.history) == TASKS[task].way(done) for take in shown]
    assert same[0]
    assert not all(same)
    assert [take.recipe.is_met(done) for take in shown] == same


def test_knocking_something_else_over_is_a_failure():
    recipe = Recipe("push", 3, take=1)
    scene = recipe.scene()
    behind = scene.place("box", (scene.objects["box"].half_m[X] + 0.03, 0, 0))
    tall = objects.block((0.002, 0.02, 0.08), objects.PALE)
    tall = tall._replace(at_m=(*behind[:Z], TABLE.height_m + 0.08))
    crowded = scene._replace(objects={"box": scene.objects["box"], DISTRACTOR.format(0): tall})
    take = ScriptedTake(recipe, "Ana", scene=crowded)
    assert TASKS["push"].succeeded(take.history)
    assert not take.succeeded


def test_a_simulation_that_blows_up_raises_from_then_on(tmp_path, monkeypatch):
    trial = Trial(stored(ScriptedTake(Recipe("poke", 1, take=1), "Ana"), tmp_path))
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(World, "aim_arms", lambda world, _: world.data.qvel.fill(1e12))
        with pytest.raises(BlownUpError):
            trial.step(HOME_RAD, WIDE_OPEN, 0.1)
    with pytest.raises(BlownUpError):
        trial.step(HOME_RAD, WIDE_OPEN, 0.1)
    with pytest.raises(BlownUpError):
        assert trial.succeeded
    assert not list(tmp_path.glob("MUJOCO_LOG*"))


@pytest.mark.parametrize("task", ["stack", "pour", "close-book", "push-two-hands"])
def test_a_rearranged_scene_defeats_no_demonstrator(task):
    recipe = Recipe(task, 2, take=1, rig=0)
    before = recipe.scene()
    after = before.rearranged(np.random.default_rng(0), lay_out(task, 3))
    moves = [after.place(n) - before.place(n) for n, o in after.objects.items() if not o.on]
    assert len(np.unique(np.round(moves, 3), axis=0)) == len(moves)
    assert ScriptedTake(recipe, "Ana", scene=after).succeeded


def test_a_take_whose_recipe_names_no_rig_is_tried_through_its_own_lens(tmp_path):
    """As release 0.2.0 stored them."""
    scripted = ScriptedTake(Recipe("pick-two-hands", 1, take=1), "Ana")
    del scripted._stored_recipe["rig"]
    scripted.cameras = lambda _: {"head": SimCamera(usual_mount("head"), (96, 72), 0.92 * 96)}
    take = stored(scripted, tmp_path, width=96)
    apart_mm = Trial(take).images()[1].astype(int) - take.cameras["head"].depth[0]
    assert np.mean(np.abs(apart_mm) > 50) < 0.005
    stored_rows = (take.times, take.joints, take.gripper_commands)
    assert Trial(take).play(*stored_rows)
    assert not Trial(take, rearranged=True).play(*stored_rows)


def test_the_take_by_hand_is_a_persons_own():
    apart_m, restored_m, paces = [], [], []
    for seed in range(6):
        recipes = [Recipe("stack", seed, take) for take in (0, 1)]
        human, robot = (ScriptedTake(recipe, f"person {seed}") for recipe in recipes)
        restored_m.append(np.linalg.norm(np.subtract(*(r.scene().place("item") for r in recipes))))
        paths = [take.history.path("item") for take in (human, robot)]
        apart_m.append(np.linalg.norm(np.subtract(*(p[p[:, Z].argmax()] for p in paths))))
        paces.append(np.divide(*(np.sum(path[:, Z] > path[0, Z] + 0.07) for path in paths)))
    assert 0.008 < np.mean(restored_m) < 0.025
    assert np.median(apart_m) > 0.015
    assert np.ptp(paces) > 0.2


def test_scenes_vary():
    scenes = [lay_out("pick-one-hand", seed) for seed in range(12)]
    assert {scene.objects["item"].parts[0].shape for scene in scenes} == {"box", "cylinder"}
    assert {DISTRACTOR.format(0) in scene.objects for scene in scenes} == {True, False}
    assert len({scene.appearance.light_direction for scene in scenes}) == len(scenes)


def test_a_recipe_gives_the_scene_that_stored_takes_were_made_in():
    """If this fails, raise RECIPE_VERSION."""
    scenes = [Recipe(task, 5, take=1).scene() for task in TASKS]
    assert sum(scene.place(name)[X] for scene in scenes for name in scene.objects) == pytest.approx(
        63.964994
    )


def test_a_trial_sees_what_the_take_saw_until_its_things_are_moved(tmp_path):
    take = stored(ScriptedTake(Recipe("pick-two-hands", 1, take=1), "Ana"), tmp_path, width=96)
    head = take.cameras["head"]

    def changed_pixels(trial):
        rgb, depth_mm = trial.images()
        assert rgb.shape == head.color[0].shape
        valid = (depth_mm > 0) & (head.depth[0] > 0)
        return np.sum(np.abs(depth_mm.astype(int) - head.depth[0])[valid] > 25)

    assert changed_pixels(Trial(take)) < 5
    assert changed_pixels(Trial(take, moved_m=0.05)) > 30
    assert not Trial(take, moved_m=0.2).play(take.times, take.joints, take.gripper_commands)


def test_a_trial_keeps_to_baxters_speed_and_ignores_nan(tmp_path):
    trial = Trial(stored(ScriptedTake(Recipe("poke", 1, take=1), "Ana"), tmp_path))
    trial.step(np.r_[1.5, np.full(13, np.nan)], np.array([0, np.nan]), 0.4)
    assert 0.3 < trial.joints[0] - HOME_RAD[0] < MAX_SPEED_RAD_S[0] * 0.4
    assert np.allclose(trial.joints[1:], HOME_RAD[1:], atol=0.03)
    assert trial.grippers.round().tolist() == pytest.approx([0, 100], abs=10)


def test_a_trial_takes_lists_and_refuses_other_shapes_and_cameras(tmp_path):
    trial = Trial(stored(ScriptedTake(Recipe("poke", 1, take=1), "Ana"), tmp_path))
    trial.step(HOME_RAD.tolist(), [0, 0], 0.6)
    assert trial.grippers.max() < 10
    with pytest.raises(ValueError, match="2 grippers"):
        trial.step(HOME_RAD, [0], 0.1)
    with pytest.raises(MimeError, match="left_wrist"):
        trial.images("left wrist")


def test_a_take_with_no_recipe_cannot_be_tried(dataset):
    demo = dataset.begin_demo("pour", "Ana")
    add_take(dataset.layout, demo.id, "robot", 0.2, False)
    with pytest.raises(MimeError, match="mime simulate"):
        Trial(dataset[demo.id].takes[0])
