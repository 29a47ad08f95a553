"""A real checkpoint, from our export through `mime serve` and `mime run`, on the live simulated rig."""

import shlex
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from mime_collect import Dataset
from mime_collect.baxter.joints import SPEED_RAD_S
from mime_collect.policy.protocol import RemotePolicy
from mime_collect.sim.corpus import simulate
from tests.exchange.exporters.test_real_trainers import BRIEFLY, SMALL, python_of, run
from tests.support.exports import export
from tests.support.live_run import LiveRig
from tests.support.ros import ROOT, eventually


@pytest.mark.timeout(600)
def test_a_checkpoint_of_lerobot_train_moves_the_live_rig(ros):
    python, folder = python_of("lerobot"), ros.folder
    dataset = Dataset.create(folder / "data")
    simulate(dataset, 1, width=64, tasks=["push"], hands_off=True)
    advice = export(dataset, folder / "out", "lerobot", cameras=["head"], fps=5).splitlines()[-1]
    briefly = BRIEFLY.replace("--save_checkpoint=false", "--output_dir=act")
    program, *words = shlex.split(f"{advice} {briefly} {SMALL['act']}")
    run(folder, Path(python).with_name(program), *words)

    alone = ("env", f"PYTHONPATH={ROOT / 'src'}", "HF_HUB_OFFLINE=1")  # with none of ROS's packages
    server = ros.start(*alone, python, "-m", "mime_collect.cli", "serve", "act", "--port=0")
    eventually(lambda: "serving at" in ros.output(server) or server.poll(), 120)
    url = ros.output(server).split()[-1]
    with closing(RemotePolicy(url)) as remote:
        assert remote.metadata == {
            "name": "act/000002",
            "rate_hz": 5,
            "actions": "joints",
            "cameras": ["head"],
            "size": [48, 64],
            "history": 0,
        }

    rig = LiveRig(ros)
    running = rig.run(url, "--task=push", "--episodes=1")
    rig.press_until(running, "The policy is moving")
    time.sleep(4)
    rig.do("press left back")
    eventually(lambda: "Did it succeed?" in ros.output(running))
    time.sleep(0.4)
    rig.do("press left back")
    score = ros.finish(running).splitlines()[-1]
    assert score.split()[:6] == ["act/000002", "push", "(simulated)", "0", "of", "1"]
    (take,) = (demo.robot[0] for demo in dataset if demo.policy)
    sent = np.isfinite(take.joint_commands).all(axis=1)
    assert np.ptp(take.joints[sent], axis=0).max() > 0.1
    assert np.ptp(take.joint_commands[sent], axis=0).max() < SPEED_RAD_S * np.ptp(take.times[sent])


# Run in LeRobot's environment. Its offline path takes the frames stacked, as in training.
BESIDE_TRAINING = """
import numpy as np, torch
from pathlib import Path
from mime_collect.policy.checkpoint import LeRobotPolicy

served, rng = LeRobotPolicy(Path("run")), np.random.default_rng(0)
assert served.metadata["history"] == 1
keys = "observation.state", "observation.images.head"
before, now = (
    dict(zip(keys, (rng.random(16), rng.integers(256, size=(48, 64, 3), dtype=np.uint8))))
    for _ in range(2)
)
torch.manual_seed(0)
actions = served({**now, "history": [before]})
served._policy.reset()
stacked = {key: torch.stack([served._batch(o)[key] for o in (before, now)], 1) for key in keys}
torch.manual_seed(0)
expected = served._after(served._policy.predict_action_chunk(stacked)[0]).numpy()
assert np.allclose(actions, expected, atol=1e-4)
torch.manual_seed(0)
assert not np.allclose(served(now), expected, atol=1e-4)
"""


@pytest.mark.timeout(600)
def test_a_diffusion_checkpoint_sees_its_history_as_in_training(dataset, tmp_path):
    python = python_of("lerobot")
    simulate(dataset, 1, width=64, tasks=["push"])
    advice = export(dataset, tmp_path / "out", "lerobot", cameras=["head"]).splitlines()[-1]
    briefly = BRIEFLY.replace("--save_checkpoint=false", "--output_dir=run")
    line = f"{advice.replace('type=act', 'type=diffusion')} {briefly} {SMALL['diffusion']}"
    program, *words = shlex.split(line)
    run(tmp_path, Path(python).with_name(program), *words)
    run(tmp_path, "env", f"PYTHONPATH={ROOT / 'src'}", python, "-c", BESIDE_TRAINING)
