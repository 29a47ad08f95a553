import shutil

import pytest

from mime_collect import Dataset
from mime_collect.baxter.mount import Mount
from mime_collect.baxter.table import Table
from mime_collect.dataset.calibration import (
    Calibration,
    Calibrations,
    CameraCalibration,
    current_calibration,
    only_others_are_calibrated,
)
from mime_collect.errors import DamagedError
from mime_collect.storage.records import read_record
from mime_collect.storage.stations import this_station
from tests.support.takes import add_demo, flip_byte

MOUNT = Mount(link="head", xyz=(0.1, 0.0, 0.2), quaternion=(0.0, 0.0, 0.0, 1.0))
TABLE = Table(height_m=-0.2, x_m=(0.4, 1.2), y_m=(-0.6, 0.6))


def calibration(name, recorded_ns, since_ns=None, until_ns=None, station="a"):
    cameras = {
        "head": CameraCalibration(mount=MOUNT, depth_mount=None, latency_s=0.05, error_mm=1.5)
    }
    since_ns = recorded_ns if since_ns is None else since_ns
    return Calibration(
        id=f"20270101-000000-0000000{name}",
        created=name,
        station=station,
        simulated=False,
        recording="",
        recorded_ns=recorded_ns,
        since_ns=since_ns,
        until_ns=until_ns,
        cameras=cameras,
        table=TABLE,
    )


def test_a_calibration_reads_back_and_its_damage_shows(tmp_path):
    path = calibration("1", 10).save(Dataset.create(tmp_path).layout)
    assert read_record(path, Calibration) == calibration("1", 10)
    flip_byte(path, 150)
    with pytest.raises(DamagedError, match=r"1\.json"):
        read_record(path, Calibration)


def test_the_latest_recording_that_covers_a_moment_applies(tmp_path):
    layout = Dataset.create(tmp_path).layout

    def ids():
        found = [Calibrations(layout).at("a", at_ns) for at_ns in (5, 15, 25, 35)]
        return [each and each.created for each in found]

    calibration("1", 10).save(layout)
    calibration("2", 30).save(layout)
    calibration("3", 0, station="b").save(layout)
    assert ids() == [None, "1", "1", "2"]
    calibration("4", 10, since_ns=0).save(layout)  # an old recording, solved again
    assert ids() == ["4", "4", "4", "2"]
    calibration("5", 10, until_ns=20).save(layout)
    assert ids() == [None, "5", None, "2"]
    assert Calibrations(layout).at("a", 35, simulated=True) is None


def test_a_copied_calibration_applies_to_an_earlier_take(tmp_path):
    ours, theirs = Dataset.create(tmp_path / "ours"), Dataset.create(tmp_path / "theirs")
    take = add_demo(ours, video=False, host=this_station()).robot[0]
    assert take.calibration is None
    later = calibration("1", 2**62, since_ns=0, station=this_station())
    later.save(theirs.layout)
    shutil.copytree(theirs.path / "calibrations", ours.path / "calibrations")
    assert ours[0].take(take.name).calibration == later
    assert current_calibration(ours.layout) == later


def test_another_computer_of_the_same_host_name_shares_no_calibration(dataset, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/machine-id").write_text("another")
    calibration("1", 0, station=this_station(tmp_path)).save(dataset.layout)
    assert add_demo(dataset, video=False, host=this_station()).robot[0].calibration is None
    assert only_others_are_calibrated(dataset.layout)
