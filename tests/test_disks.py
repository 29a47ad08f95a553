"""The real commands on a disk that fills, or is read-only. It mounts a tmpfs, so it needs root.

It takes some minutes, and runs only with MIME_DISKS=1.
"""

import os
import shutil
import subprocess
import sys

import pytest

from mime_collect import Dataset
from mime_collect.frame_dataset import FrameDataset
from mime_collect.policy.protocol import listen
from mime_collect.quality.reviewer import Reviewer
from mime_collect.quality.scores import scores
from mime_collect.study.verify import verify
from tests.station.test_replaying import Replaying
from tests.station.test_rollouts import turning
from tests.support.board_takes import small_board_recording
from tests.support.exports import add_two_cameras
from tests.support.messages import RIG_TEXT, session, write_bag
from tests.support.servers import running
from tests.support.station import Bench
from tests.support.study import run
from tests.support.takes import add_demo

pytestmark = pytest.mark.skipif(not os.environ.get("MIME_DISKS"), reason="MIME_DISKS is not set")
PAGE_BYTES = 4096
# DATA and OUT lie on the small disk, and GIVEN on another. DEMO is ana's.
CHANGING = {
    "init": "init DATA",
    "roster": "roster add DATA new --consented",
    "assign": "roster assign DATA ana pour",
    "calibrate": "calibrate --dataset DATA --bag GIVEN/board.h5 --since 2001-01-01",
    "rename-person": "edit DATA participant ana anna",
    "rename-task": "edit DATA task pour tip",
    "delete": "edit DATA delete DEMO --yes",
    "forget": "forget ana --dataset DATA --yes",
    "verdict": "verdict DATA DEMO reject --reviewer cy",
    "import": "import GIVEN/take.bag --dataset DATA --rig GIVEN/rig.yaml",
    "merge": "merge GIVEN/other --dataset DATA",
    "simulate": "simulate DATA --task push --width 64",
    "simulate-hands-off": "simulate DATA --task push --width 64 --hands-off",
    "give-demos": "edit DATA demos DEMO --participant bo --yes",
}
READING = {
    "report": "report DATA -o OUT/report.html",
    "board": "calibrate --print-board OUT/board.pdf",
    "train": "recognize train DATA -o OUT/model --method dtw",
    **{
        form: f"export DATA OUT/{form} --format {form} --depth" for form in ("lerobot", "robomimic")
    },
    **{form: f"export DATA OUT/{form} --format {form}" for form in ("native", "bag")},
}
COMMANDS = {**CHANGING, **READING}


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    dataset = Dataset.create(folder / "data")
    dataset.layout.settings.write_text("mix_simulated: true\n")
    for seed, (task, name) in enumerate([("pour", "ana"), ("stir", "bo")]):
        dataset.roster.add(name)
        Reviewer(dataset, "cy").accept(add_two_cameras(dataset, task, name, seed))
    add_demo(Dataset.create(folder / "other"), "push", "dee", human=True)
    small_board_recording(folder / "board.h5")
    write_bag(folder / "take.bag", session())
    (folder / "rig.yaml").write_text(RIG_TEXT)
    return folder


class Disk:
    def __init__(self, path, given):
        self.path, self.data, self._given = path, path / "data", given

    def mount(self, options):
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", self.path], check=True)

    def start_afresh(self):
        self.leave_free(None)
        for folder in self.path.iterdir():
            shutil.rmtree(folder)
        shutil.copytree(self._given / "data", self.data)
        (self.path / "out").mkdir()
        (self.path / "out/report.html").write_text("yesterday's report")

    def leave_free(self, free_bytes):
        used = shutil.disk_usage(self.path).used
        self.mount(f"remount,size={2**28 if free_bytes is None else used + free_bytes}")

    def files(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}

    def arguments(self, line, out=None):
        places = {"DATA": self.data, "OUT": out or self.path / "out", "GIVEN": self._given}
        line = line.replace("DEMO", Dataset(self._given / "data")[0].id)
        for name, path in places.items():
            line = line.replace(name, str(path))
        return line.split()

    def mime(self, line, out=None):
        command = [sys.executable, "-m", "mime_collect.cli", *self.arguments(line, out)]
        return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def disk(tmp_path, given):
    (tmp_path / "disk").mkdir()
    disk = Disk(tmp_path / "disk", given)
    disk.mount("size=256m")
    disk.start_afresh()
    yield disk
    subprocess.run(["umount", "--lazy", disk.path], check=True)


def assert_one_line(result, *causes):
    assert result.returncode == 1, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert any(cause in result.stdout + result.stderr for cause in causes), result.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_loses_nothing_and_the_command_works_once_there_is_room(disk, name):
    line = COMMANDS[name]
    for pages in (0, 1, 2, 4, 16, 64, 256, 1024):
        disk.start_afresh()
        before = disk.files()
        disk.leave_free(pages * PAGE_BYTES)
        result = disk.mime(line)
        if result.returncode == 0:
            break
        assert_one_line(result, "No space left", "is full")
        after = disk.files()
        if name not in ("delete", "forget"):
            assert {path for path in before if after.get(path) != before[path]} == set()
            assert not verify(Dataset(disk.data))[1]
        new = after.keys() - before.keys()
        assert [path for path in new if disk.data not in path.parents] == []
        assert [path for path in new if not after[path] and path.parent.name != "register"] == []
        assert list(disk.path.rglob(".*")) == []
        disk.leave_free(None)
        run(*disk.arguments(line))
        assert not verify(Dataset(disk.data))[1]
    assert pages > 0
    assert not verify(Dataset(disk.data))[1]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_read_only_disk_is_named(disk, name):
    disk.mount("remount,ro")
    assert_one_line(disk.mime(COMMANDS[name]), "Read-only", "that you may write in")


@pytest.mark.parametrize(
    "line",
    [
        *READING.values(),
        *(f"{command} DATA" for command in ("list", "status", "verify", "check", "roster list")),
        "merge DATA --dataset OUT/merged",
        "clone train DATA -o OUT/model --epochs 1",
    ],
)
def test_a_read_only_dataset_can_be_used(disk, tmp_path, line):
    disk.mount("remount,ro")
    result = disk.mime(line, out=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("options", ["ro", 0, 3 * PAGE_BYTES])
def test_the_loader_gives_the_same_items_without_room_for_its_cache(disk, given, options):
    disk.mount("remount,ro") if options == "ro" else disk.leave_free(options)
    here, sound = (FrameDataset(Dataset(p), size=(24, 32)) for p in (disk.data, given / "data"))
    for key in ("head/color", "head/depth"):
        assert all(here[i][key].equal(sound[i][key]) for i in range(len(sound)))
    assert list(disk.path.rglob(".*")) == []


@pytest.mark.parametrize(
    ("screen", "button"),
    [("agree", "ok"), ("arrange", "ok"), ("keep", "ok"), ("keep", "back")],
)
def test_the_station_names_a_full_disk_and_goes_on_once_there_is_room(disk, screen, button):
    dataset = Dataset.create(disk.path / "study")
    dataset.roster.add("ana", trained=True)
    bench = Bench(dataset)
    bench.until(screen)
    takes = {path.name for path in dataset.path.rglob("*.h5")}
    disk.leave_free(0)
    bench.robot.turn("left", 1)  # to the yes, where there is one
    assert bench.press(button) == "error"
    assert "No space left" in bench.screen.sentence
    assert takes == {path.name for path in dataset.path.rglob("*.h5")}
    assert list(dataset.path.rglob(".*")) == []
    disk.leave_free(None)
    assert bench.demo().complete
    assert len(dataset.begun()) == 1
    assert not verify(dataset)[1]


@pytest.mark.parametrize("screen", ["replay", "worked"])
def test_a_disk_that_fills_around_a_replay_costs_no_guided_take(disk, screen):
    dataset = Dataset.create(disk.path / "study")
    bench = Replaying(dataset, screen=screen)
    disk.leave_free(0)
    bench.press()
    assert "No space left" in bench.until("error").sentence
    disk.leave_free(None)
    bench.until("worked")
    bench.press()
    (guided, replay), trained_on = bench.finished()
    assert (guided, trained_on) == ("robot-1", [replay])
    assert not verify(dataset)[1]


@pytest.mark.parametrize("pages", [0, 1, 2, 16, "read-only"])
def test_mime_run_names_a_full_or_read_only_disk_and_scores_only_what_is_stored(disk, pages):
    dataset = Dataset.create(disk.path / "study")
    run("simulate", dataset.path, "--task=push", "--width=64")
    disk.mount("remount,ro") if pages == "read-only" else disk.leave_free(pages * PAGE_BYTES)
    with running(listen(turning, 0, name="net")) as url:
        line = f"run {url} --dataset {dataset.path} --task push --episodes 1 --simulated"
        assert_one_line(disk.mime(line), "No space left", "is full", "Read-only", "may write in")
        assert not scores(dataset)
        disk.mount("remount,rw")
        disk.leave_free(None)
        run(*line.split())
    assert [(score.judged, score.unjudged) for score in scores(dataset)] == [(1, 0)]
    assert not verify(dataset)[1]
