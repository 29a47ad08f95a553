"""A take has the right calibration or none, through every command that moves one."""

import numpy as np
import pytest

from mime_collect import Dataset
from mime_collect.baxter.joints import HOME_RAD
from mime_collect.baxter.robot_model import STOCK_ROBOT, TYPICAL_ROBOT
from mime_collect.baxter.status import RobotStatus
from mime_collect.calibration import recordings
from mime_collect.calibration.live import RigGeometry, live_points
from mime_collect.calibration.recordings import Scope, solve_and_store
from mime_collect.capture.recorder import Recorder
from mime_collect.capture.rig import Rig
from mime_collect.capture.take_builder import TakeBuilder
from mime_collect.dataset.calibration import Calibrations, CameraCalibration
from mime_collect.dataset.lens import Lens
from mime_collect.dataset.take import Take
from mime_collect.exchange.merging import merge
from mime_collect.quality.checking import check_demos
from mime_collect.storage.records import new_id, now_iso
from mime_collect.study.status import sentences, status_of
from mime_collect.study.verify import verify
from tests.baxter.test_robot_model import WELDED
from tests.dataset.test_calibration import MOUNT, calibration
from tests.exchange.importers.test_bag import import_bag
from tests.exchange.importers.test_bag_geometry import info
from tests.support.exports import export
from tests.support.messages import deliver, session, write_bag
from tests.support.takes import add_demo, picture

RIG = Rig(cameras={"head": {"color": "/head/color", "depth": "/head/depth"}})
HEIGHT, WIDTH = picture(0).shape[:2]
CAMERA = CameraCalibration(
    mount=MOUNT.model_copy(update={"link": "left_hand"}),
    depth_mount=None,
    latency_s=0.08,
    error_mm=2.5,
    lens=Lens(WIDTH, HEIGHT, 51.0, 51.5, 32.0, 23.0, (0.1, 0.0, 0.0, 0.0, 0.0)),
    depth_factor=1.03,
)
BENT = WELDED.model_copy(update={"joint_offsets_rad": (0.01,) * 14})


def bring(dataset, folder, fx=50.0, seconds=1.0):
    lens = info([fx, 0, 31.5, 0, 50.0, 23.5, 0, 0, 1], width=WIDTH, height=HEIGHT)
    path = write_bag(folder / "in.bag", [("/head/camera_info", lens, 0.0), *session(seconds)])
    return import_bag(path, dataset, RIG, "pour", "ana")


@pytest.fixture
def calibrated(dataset, tmp_path):
    """Of the bags that `bring` makes."""
    station = bring(Dataset.create(tmp_path / "first"), tmp_path).robot[0].description.host
    solved = calibration("1", 0, station=station).replace(
        cameras={"head": CAMERA}, robot_model=BENT
    )
    solved.save(dataset.layout)
    return solved


def applying(layout, station="a"):
    found = (Calibrations(layout).at(station, at_ns) for at_ns in (15, 25, 35))
    return [each and each.created for each in found]


def test_a_calibration_gives_the_lens_the_depth_scale_and_the_arms(dataset, calibrated, tmp_path):
    take = bring(dataset, tmp_path).robot[0]
    camera = take.cameras["head"]
    assert camera.lens == camera.depth_lens == CAMERA.lens
    assert camera.reported_lens.fx == 50
    assert camera.depth_scale == pytest.approx(0.00103)
    assert take.robot_model == BENT


def test_rectified_depth_does_not_take_the_refined_lens_of_raw_colour(dataset):
    calibration("1", 0).replace(cameras={"head": CAMERA}).save(dataset.layout)
    builder, matrix = TakeBuilder("robot", host="a"), CAMERA.lens.matrix
    images = [picture(0), np.full((HEIGHT, WIDTH), 900, np.uint16)]
    builder.add_images(["head/color", "head/depth"], [(0.0, images)])
    builder.add_intrinsics("head/info", (WIDTH, HEIGHT), matrix, [0.12, 0, 0, 0, 0])
    builder.add_intrinsics("head/depth_info", (WIDTH, HEIGHT), matrix)
    path = dataset.layout.take(dataset.begin_demo("pour", "ana").id, "robot-1")
    builder.save(path)
    camera = Take(path, layout=dataset.layout).cameras["head"]
    assert (camera.lens, camera.depth_lens.distortion) == (CAMERA.lens, ())


def test_live_depth_lies_where_the_takes_does(dataset, calibrated, tmp_path):
    take, recorder = bring(dataset, tmp_path).robot[0], Recorder(RIG)
    lens = info(width=WIDTH, height=HEIGHT)
    deliver(recorder, [("/head/camera_info", lens, 0.0), *session(1 / 30)])
    camera, geometry = take.cameras["head"], RigGeometry(None, {"head": CAMERA.mount}, calibrated)
    robot = RobotStatus(joints=HOME_RAD, head_pan=0.0)
    pose = CAMERA.mount.pose(HOME_RAD, 0.0, take.robot_model)
    expected = camera.depth_lens.points(camera.depth.stream[0], camera.depth_scale, pose)
    found = live_points(recorder.receivers, "head", geometry, robot)
    assert np.allclose(found, expected[np.isfinite(expected[..., 0])], atol=1e-5)


def test_live_depth_without_a_calibration_uses_the_robots_own_arms():
    recorder, geometry = Recorder(RIG), RigGeometry(None, {"head": CAMERA.mount}, None)
    lens = info(width=WIDTH, height=HEIGHT)
    deliver(recorder, [("/head/camera_info", lens, 0.0), *session(1 / 30)])
    in_lens_frame = []
    for model in (TYPICAL_ROBOT, STOCK_ROBOT):  # whose arms are a centimetre apart
        robot = RobotStatus(joints=HOME_RAD, head_pan=0.0, model=model)
        points = live_points(recorder.receivers, "head", geometry, robot)
        pose = CAMERA.mount.pose(HOME_RAD, 0.0, model)
        in_lens_frame.append((points - pose[:3, 3]) @ pose[:3, :3])
    assert np.allclose(*in_lens_frame, atol=1e-5)


def test_a_calibration_of_an_earlier_release_keeps_the_stock_arms(dataset):
    path = calibration("1", 0, station="a").save(dataset.layout)
    assert "robot_model" not in path.read_text()
    assert add_demo(dataset, video=False, host="a").robot[0].robot_model == STOCK_ROBOT


def test_an_import_is_checked_with_the_calibration(dataset, calibrated, tmp_path):
    demo = bring(dataset, tmp_path)
    assert demo.stored_findings == check_demos(dataset, [demo], again=True)[0].stored_findings
    assert demo.stored_findings != Dataset(tmp_path / "first")[0].stored_findings


def test_a_take_left_without_is_named_by_import_and_status(dataset, calibrated, tmp_path, caplog):
    station = bring(dataset, tmp_path, fx=50.01).robot[0].description.host
    assert f"applies to some takes of {station}" in caplog.text
    words = "\n".join(sentences(status_of(dataset)).values())
    assert f"of {station}: none; demos with no calibration: 1" in words
    assert f"of {calibrated.station}: {calibrated.id}, " in words
    assert "days old, error 2.5 mm" in words


@pytest.mark.parametrize("beside", [False, True])
def test_an_exported_bag_is_corrected_once(dataset, calibrated, tmp_path, beside):
    first = bring(dataset, tmp_path).robot[0].cameras["head"]
    export(dataset, tmp_path / "out.bag", "bag", list(dataset))
    again = Dataset.create(tmp_path / "again")
    if beside:
        calibrated.save(again.layout)
    take = import_bag(tmp_path / "out.bag", again, None, "pour", "ana").robot[0]
    second = take.cameras["head"]
    assert bool(take.calibration) == beside
    assert np.abs(second.color.stream.times_ns - first.color.stream.times_ns).max() < 1e4
    assert second.lens == first.lens
    assert np.isfinite(first.points(9)).any()
    assert np.allclose(second.points(9), first.points(9), atol=0.001, equal_nan=True)


def test_an_earlier_calibration_never_comes_back(dataset):
    calibration("1", 10).save(dataset.layout)
    calibration("2", 20, until_ns=30).save(dataset.layout)
    assert applying(dataset.layout) == ["1", "2", None]


@pytest.mark.parametrize("emptied", [False, True])
def test_a_lost_calibration_leaves_its_takes_with_none_and_is_named(dataset, tmp_path, emptied):
    calibration("1", 10).save(dataset.layout)
    calibration("3", 10, station="b").save(dataset.layout)
    path = calibration("2", 20).save(dataset.layout)
    path.write_text("") if emptied else path.unlink()
    merge(dataset, merged := Dataset.create(tmp_path / "merged"))
    for one in (dataset, merged):
        assert applying(one.layout) == ["1", None, None]
        assert applying(one.layout, "b") == ["3"] * 3
        assert any(f"{path.name} is lost or damaged" in line for line in verify(one)[1])


def test_an_unreadable_file_of_unknown_station_voids_only_what_follows_it(dataset):
    calibration("1", 10).save(dataset.layout)
    (dataset.layout.calibrations / "20280101-000000-00000000.json").touch()
    assert np.isfinite(add_demo(dataset, video=False, host="a").robot[0].joints).all()
    assert applying(dataset.layout) == ["1"] * 3
    assert Calibrations(dataset.layout).at("a", 2**62) is None
    assert any("20280101" in line for line in verify(dataset)[1])


def test_solving_again_takes_a_calibration_from_a_wrong_station(dataset, monkeypatch):
    recording = dataset.layout.calibrations / f"{new_id()}.h5"
    recording.parent.mkdir()
    builder = TakeBuilder("robot", host="a")
    builder.add_arms(np.arange(3) / 100, np.zeros((3, 14)))
    builder.save(recording)
    solved = calibration("1", 10).replace(recording=recording.name)
    monkeypatch.setattr(
        recordings, "solve", lambda _: solved.replace(id=new_id(), created=now_iso())
    )
    for given, expected in (("b", "b"), ("", "a"), ("c", "ac"), ("bd", "abd"), ("", "a")):
        solve_and_store(dataset.layout, recording, Scope(tuple(given)))
        assert sorted(each.station for each in Calibrations(dataset.layout).standing) == [*expected]


def test_two_releases_merge_with_their_poses(dataset, calibrated, tmp_path):
    demos = [bring(dataset, tmp_path, seconds=seconds) for seconds in (1.0, 0.8)]
    for number, demo in enumerate(demos):  # each is the station's first in its release
        export(dataset, tmp_path / f"release-{number}", "native", [demo])
    merge(Dataset(tmp_path / "release-1"), merged := Dataset(tmp_path / "release-0"))
    takes = [demo.robot[0] for demo in merged]
    assert [np.isfinite(take.cameras["head"].pose[9]).all() for take in takes] == [True, True]
    assert len({take.description.host for take in takes}) == 1
