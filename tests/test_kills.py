"""kill -9 at random moments. MIME_KILLS sets how many of each kind; the default keeps it quick."""

import os
import random
import subprocess
import sys
import time

import numpy as np
import pytest

from mime_collect import Dataset
from mime_collect.capture.recovery import recover
from mime_collect.dataset.calibration import calibrations
from mime_collect.frame_dataset import FrameDataset
from mime_collect.quality.scores import scores
from mime_collect.study.corrections import delete_demos
from mime_collect.study.verify import verify
from tests.exchange.importers.test_joint_csv import ROWS, text
from tests.station.test_replaying import Replaying
from tests.support.ros import ROOT
from tests.support.study import quick_demo
from tests.support.takes import add_demo, depth_map, mime

KILLS = int(os.environ.get("MIME_KILLS", 4))


def kill_at_random(job, dataset, source, seed, within_s=0.25):
    """Returns what the job had reported as safely done."""
    command = [sys.executable, "-u", "-m", "tests.support.busy", job, dataset.path, source]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        assert process.stdout.readline() == "ready\n"
        time.sleep(random.Random(seed).uniform(0, within_s))
        process.kill()
        return process.stdout.read().split("\n")[:-1]


@pytest.mark.parametrize("job", ["record", "save"])
def test_recording_and_saving(dataset, job):
    for seed in range(KILLS):
        stopped = kill_at_random(job, dataset, "", seed)
        assert not any(outcome.failed for outcome in recover(dataset.layout))
        assert all(dataset[demo_id].complete for demo_id in stopped)
    assert not verify(dataset)[1]
    assert not list(dataset.layout.journals.iterdir())
    for demo in dataset:
        raw = demo.robot[0].streams.get("head/depth", [])
        assert demo.interrupted or len(raw) == 6
        assert all(np.array_equal(raw[i], depth_map(i)) for i in range(len(raw)))


def test_replaying_hands_off(dataset):
    for seed in range(KILLS // 2):
        kept = kill_at_random("hands-off", dataset, "", seed, within_s=3)
        assert not verify(dataset)[1]
        assert set(kept) <= {demo.id for demo in dataset.select(complete=True)}
    guided = {demo.id for demo in dataset.begun() if demo.robot}
    bench = Replaying(dataset, screen="worked")
    bench.press()
    bench.finished()
    demos = dataset.begun()
    assert guided <= {demo.id for demo in demos}
    for demo in (demo for demo in demos if demo.take_names):
        assert demo.complete
        needed = dataset.settings.robot_takes_needed(demo.split)
        assert [take.hands_off for take in demo.robot] == [False] * needed + [True]
        assert demo.training_takes() == demo.take_names[-1:]


@pytest.mark.parametrize("job", ["rollouts", "simulate"])
def test_running_a_policy(dataset, job):
    judged = set()
    for seed in range(KILLS // 2):
        judged.update(kill_at_random(job, dataset, "", seed, within_s=3))
        assert not verify(dataset)[1]
    assert judged <= {demo.id for demo in dataset if demo.policy and demo.succeeded is not None}
    stored = [demo for demo in dataset if demo.policy and demo.take_names]
    assert sum(score.judged + score.unjudged for score in scores(dataset)) == len(stored)
    assert not any(demo.policy for demo in dataset.usable())
    assert all("hands-off-1" in demo.outcomes for demo in dataset.usable())


def test_reviewing(dataset):
    demo = add_demo(dataset)
    for seed in range(KILLS):
        written = kill_at_random("review", dataset, "", seed)
        assert set(written) <= {decision.id for decision in dataset[demo.id].history}
        assert not dataset[demo.id].disputed
    assert not verify(dataset)[1]


@pytest.mark.parametrize("job", ["import", "merge"])
def test_importing_and_merging(tmp_path, job):
    source = tmp_path / "source"
    for number in range(40):
        if job == "merge":
            add_demo(Dataset.create(source), human=True)
        else:
            source.mkdir(exist_ok=True)
            (source / f"{number}.csv").write_text(
                text([*ROWS[:-1], [f"{1 + number}", *ROWS[-1][1:]]])
            )
    for seed in range(KILLS):
        dataset = Dataset.create(tmp_path / str(seed // 2))
        kill_at_random(job, dataset, source, seed)
        assert all(
            demo.complete and len(demo.takes) == 1 + (job == "merge") for demo in dataset.begun()
        )
        assert not verify(dataset)[1]
    mime(job, source, "--dataset", dataset.path)
    assert len(dataset) == 40


def test_storing_calibrations(dataset, tmp_path):
    recording = add_demo(Dataset.create(tmp_path / "elsewhere")).robot[0].path
    for seed in range(KILLS // 2):
        saved = kill_at_random("calibrate", dataset, recording, seed)
        stored = calibrations(dataset.layout)
        assert set(saved) <= {each.id for each in stored}
        assert all((dataset.layout.calibrations / each.recording).is_file() for each in stored)
        assert len(list(dataset.layout.calibrations.glob(".*.lock"))) <= 1
        assert len(list(dataset.layout.calibrations.glob("*/*.h5"))) <= 1
    assert not verify(dataset)[1]


def test_correcting(tmp_path):
    for seed in range(KILLS // 2):
        dataset = Dataset.create(tmp_path / str(seed))
        ids = {quick_demo(dataset, "pour", "name 0").id for _ in range(40)}
        deleted = kill_at_random("correct", dataset, "", seed)
        left = dataset.select(complete=True)
        assert set(deleted) <= dataset.removed() == ids - {demo.id for demo in left}
        assert len(dataset.removed()) <= len(deleted) + 1
        assert len({(demo.participant, demo.task) for demo in left}) == 1
        assert int(left[0].participant.split()[1]) - len(deleted) in (0, 1)
        assert all("mime edit DIR delete" in problem for problem in verify(dataset)[1])
        delete_demos(dataset, [dataset.read_demo(each) for each in dataset.removed()], "Bo")
        assert not verify(dataset)[1]


def test_filling_the_loaders_cache(dataset):
    def pictures():
        items = FrameDataset([demo], size=(24, 32))
        return [item[key].tolist() for item in items for key in ("head/color", "head/depth")]

    demo = add_demo(dataset)
    sound, cache = pictures(), dataset.layout.demo_cache(demo.id)
    for seed in range(KILLS // 4):
        kill_at_random("cache", dataset, "", seed)
        assert pictures() == sound
        filled = [path for path in cache.rglob("*") if path.is_file() and path.stat().st_size]
        assert sorted(path.suffixes[-2] for path in filled) == [".color", ".depth"]
