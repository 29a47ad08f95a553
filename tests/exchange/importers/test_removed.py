"""A recording that was withdrawn or deleted stays out in its other forms, and no other does."""

import shutil

import pytest
import rosbag

from mime_collect.exchange.importing import import_sources
from mime_collect.runtime.parallel import Workers
from tests.exchange.importers.test_joint_csv import ROWS, text
from tests.support.exports import export
from tests.support.messages import RIG, joint_state, session, write_bag
from tests.support.recordings import JOINTS, write_echo
from tests.support.study import run
from tests.support.takes import add_demo, swing


def bring(path, dataset, participant="unknown"):
    (result,) = import_sources([path], dataset, RIG, "pour", participant, Workers(1))
    return result


@pytest.fixture
def forms(tmp_path):
    events = session(0.3)
    write_echo(tmp_path / "table.csv", events)
    write_echo(tmp_path / "late.csv", [event for event in events if event[2] > 0.1])
    return {
        "bag": write_bag(tmp_path / "a.bag", events),
        **{p.stem: p for p in tmp_path.glob("*.csv")},
    }


@pytest.mark.parametrize(("first", "again"), [("bag", "table"), ("bag", "late"), ("table", "bag")])
def test_another_form_of_a_forgotten_recording_is_refused(dataset, forms, first, again):
    assert bring(forms[first], dataset, "Quentin").added
    run("forget", "Quentin", "--dataset", dataset.path, "--yes")
    assert "withdrawn consent" in bring(forms[again], dataset).error
    assert not list(dataset.path.rglob("*.h5"))


def test_the_table_of_a_forgotten_persons_exported_bag_is_refused(dataset, tmp_path):
    pytest.importorskip("roslz4")
    export(dataset, tmp_path / "out.bag", "bag", [add_demo(dataset, participant="Quentin")])
    with rosbag.Bag(str(tmp_path / "out.bag")) as bag:
        events = [
            (JOINTS, one.message, one.timestamp.to_sec()) for one in bag.read_messages(JOINTS)
        ]
    write_echo(tmp_path / "a.csv", [(*event[:2], event[2] - events[0][2]) for event in events])
    run("forget", "Quentin", "--dataset", dataset.path, "--yes")
    assert "withdrawn consent" in bring(tmp_path / "a.csv", dataset).error


@pytest.mark.parametrize(("later_s", "offset_rad"), [(60, 0), (0, 0.01)])
def test_a_repeat_or_another_motion_at_those_times_comes_in(
    dataset, forms, tmp_path, later_s, offset_rad
):
    bring(forms["bag"], dataset, "Quentin")
    run("forget", "Quentin", "--dataset", dataset.path, "--yes")
    times = [step / 100 for step in range(30)]
    states = [joint_state(t + later_s, q + offset_rad) for t, q in zip(times, swing(times))]
    write_echo(tmp_path / "b.csv", [(JOINTS, one, t + later_s) for t, one in zip(times, states)])
    assert bring(tmp_path / "b.csv", dataset).added


@pytest.mark.parametrize(
    ("first", "again", "added"), [("bag", "table", False), ("table", "bag", True)]
)
def test_a_deleted_recording_comes_back_only_with_more_cameras(dataset, forms, first, again, added):
    run("edit", dataset.path, "delete", bring(forms[first], dataset).demo_id, "--yes")
    assert bring(forms[again], dataset).added == added


def test_a_forgotten_demo_that_a_copy_restored_does_not_stop_the_rest(dataset, forms, tmp_path):
    folder = dataset.layout.demo(bring(forms["bag"], dataset, "Quentin").demo_id)
    backup = shutil.copytree(folder, tmp_path / "backup")
    run("forget", "Quentin", "--dataset", dataset.path, "--yes")
    shutil.copytree(backup, folder)
    (tmp_path / "new.csv").write_text(text(ROWS))
    sources = [forms["bag"], tmp_path / "new.csv"]
    refused, other = import_sources(sources, dataset, RIG, "pour", "unknown", Workers(1))
    assert "withdrawn consent" in refused.error
    assert other.added
