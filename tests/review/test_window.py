import random
import string
import time

import numpy as np
import pytest
from PyQt5.QtCore import QEvent, Qt
from PyQt5.QtGui import QKeyEvent
from PyQt5.QtWidgets import QApplication, QLabel
from typer.testing import CliRunner

from mime_collect import MimeError
from mime_collect.cli import review as commands
from mime_collect.people.agreement import agreement
from mime_collect.quality.checking import store_findings
from mime_collect.quality.reviewer import Reviewer
from mime_collect.review import window
from mime_collect.review.demo_images import LoadedDemo
from mime_collect.review.queue import Filters, Session, Snapshot
from mime_collect.storage.records import Finding, FindingsRecord
from tests.support.station import Bench
from tests.support.takes import add_demo, add_take, flip_byte

ENTER, ESCAPE = Qt.Key_Return, Qt.Key_Escape


def statuses(dataset):
    return [demo.status for demo in dataset]


def queued(desk):
    return [entry.demo.id for entry in desk.session.queue]


def row_text(desk, row):
    return desk.view.sidebar.list.model().index(row, 0).data()


def test_accept_reject_skip_and_undo(open_reviewer, dataset, demos):
    dataset.layout.settings.write_text("rejection_reasons: [Too slow, It spilt]\n")
    dataset.reload_settings()
    desk = open_reviewer()
    desk.accept()
    desk.keys("s", "r2 arms bumped", ENTER)
    assert statuses(dataset) == ["accepted", "pending", "rejected"]
    assert (dataset[2].reason, desk.demo.id) == ("2 arms bumped", demos[1].id)
    desk.keys("r", ESCAPE, "r2", ENTER)
    assert (dataset[1].reason, desk.view.title.text()) == ("It spilt", "Nothing to review")
    desk.keys("u", "u", "u")
    assert (statuses(dataset), desk.demo.id) == (["pending"] * 3, demos[0].id)
    desk.keys("u")
    assert "nothing to undo" in desk.message


@pytest.mark.parametrize("opener", "rldnbe12345/")
def test_random_typing_in_a_dialog_changes_no_other_demo(open_reviewer, dataset, opener):
    for _ in range(3):
        add_demo(dataset)
    desk, rng = open_reviewer(), random.Random(opener)
    desk.accept()  # so that there is something to undo, too
    asked_of = desk.demo.id
    others = {demo.id: demo.line for demo in dataset if demo.id != asked_of}
    keys = [*string.ascii_letters, *string.digits, *"  /+-aaru", Qt.Key_Tab, Qt.Key_Backspace]
    keys += [Qt.Key_Up, Qt.Key_Down]
    for ending in (ESCAPE, ENTER, ENTER):
        desk.window.run(lambda: desk.session.go_to(asked_of))
        desk.settle()
        desk.keys(opener)
        assert desk.window.is_asking
        desk.burst(*rng.choices(keys, k=rng.randrange(12)), ending)
        desk.burst(*rng.choices([*keys, ENTER, ESCAPE], k=25), "a", ESCAPE)
    assert {demo.id: demo.line for demo in dataset if demo.id != asked_of} == others


def test_typing_for_a_dialog_that_did_not_open_does_nothing(open_reviewer, dataset):
    demo = dataset.begin_demo("pour", "ana")
    add_take(dataset.layout, demo.id, "human")  # which has no steps to rename
    desk = open_reviewer()
    desk.keys("eapproach")
    assert dataset[0].history == []
    assert "Pause" in desk.message


def test_an_answer_goes_to_the_demo_that_it_was_asked_of(open_reviewer, dataset, demos):
    desk = open_reviewer()
    desk.keys("rit fe")
    desk.click_row(desk.view.sidebar.list, 2)
    desk.click(desk.chips()["accept"])
    desk.session.move(1)
    desk.keys("ll", ENTER)
    assert (statuses(dataset), dataset[0].reason) == (["rejected", "pending", "pending"], "it fell")


def test_a_held_key_or_a_double_click_gives_one_verdict(open_reviewer, qtbot, dataset, demos):
    desk = open_reviewer()
    for _ in demos:
        desk.watch()
        desk.keys("s")
    desk.keys("a")
    held = QKeyEvent(QEvent.KeyPress, Qt.Key_A, Qt.NoModifier, "a", True)
    QApplication.sendEvent(desk.window, held)
    desk.click(desk.chips()["accept"])
    qtbot.mouseDClick(desk.chips()["accept"], Qt.LeftButton)
    qtbot.mouseRelease(desk.chips()["accept"], Qt.LeftButton)
    assert statuses(dataset) == ["accepted", "accepted", "pending"]


def test_quick_presses_and_a_jump_to_the_end_accept_nothing(open_reviewer, dataset, demos):
    desk = open_reviewer()
    desk.player.speed = 0  # so that no time passes, however slow this machine is
    desk.burst("a", "a", "a")
    desk.keys(Qt.Key_End)
    desk.until(lambda: desk.player.timeline.fraction == 1)
    desk.keys("a")
    assert statuses(dataset) == ["pending"] * 3
    assert "robot-1 has not played" in desk.message
    assert desk.player.playing
    assert desk.player.fraction < 1
    desk.watch()
    desk.player.speed = 0
    desk.burst("a", "a", "a")
    assert statuses(dataset) == ["accepted", "pending", "pending"]


def test_a_second_robot_take_plays_next_and_a_slow_machine_skips_nothing(
    open_reviewer, monkeypatch, dataset
):
    demo, lengths_s = add_demo(dataset, seconds=1), {"human-1": 4, "robot-1": 1, "robot-2": 3}
    add_take(dataset.layout, demo.id, "human", seconds=4)
    add_take(dataset.layout, demo.id, seconds=3)
    shown, image = {name: [] for name in lengths_s}, LoadedDemo.image

    def slowly(loaded, name, stream, fraction, size):
        time.sleep(0.04)
        shown[name].append(fraction * lengths_s[name])
        return image(loaded, name, stream, fraction, size)

    monkeypatch.setattr(LoadedDemo, "image", slowly)
    desk = open_reviewer()
    desk.keys("++")
    desk.until(lambda: desk.player.active == "robot-2")
    desk.player.speed = 0
    desk.keys("a")
    assert "robot-2 has not played" in desk.message
    desk.accept()
    assert statuses(dataset) == ["accepted"]
    for name, length_s in lengths_s.items():
        assert np.diff([0, *sorted(shown[name]), length_s]).max() <= 0.501


def test_a_take_behind_an_enlarged_image_is_not_seen(open_reviewer, dataset, demos):
    desk = open_reviewer()
    desk.player.speed = 0
    desk.keys("f")
    desk.player.speed = 100
    desk.until(lambda: desk.player.active == "human-1")
    assert desk.mosaic.enlarged is None


def test_a_dispute_goes_to_a_third_reviewer_where_there_is_one(dataset, demos):
    def queue_of(name, status="pending"):
        session = Session(Reviewer(dataset, name), Filters(status=status))
        return [entry.demo.id for entry in session.queue]

    disputed, other, waiting = (demo.id for demo in demos)
    Reviewer(dataset, "Bo").accept(demos[0])
    Reviewer(dataset, "Cy").reject(demos[0], "it spilt")
    Reviewer(dataset, "Ana").accept(add_demo(dataset, participant="Bo"))  # it is her own demo
    assert queue_of("Cy") == [disputed, other, waiting]
    open_already = Session(Reviewer(dataset, "Cy"))
    Reviewer(dataset, "Di").accept(demos[1])
    open_already.move(-1)
    open_already.adopt(Snapshot(open_already.reviewer, open_already.snapshot))
    assert [entry.demo.id for entry in open_already.queue] == [waiting]
    assert queue_of("Bo") == queue_of("Cy") == [waiting]
    assert queue_of("Di") == [disputed, waiting]
    assert queue_of("Cy", "disputed") == queue_of("Di", "disputed") == [disputed]


def test_every_chip_does_what_its_key_does(open_reviewer, monkeypatch, dataset, demos):
    desk = open_reviewer()
    desk.click_row(desk.view.sidebar.list, 1)
    desk.click(desk.chips()["reject"])
    desk.click_row(desk.window.picker.choices, 2)
    assert dataset[1].reason == dataset.settings.rejection_reasons[2]
    for view in (desk.view, desk.grid):
        QApplication.processEvents()
        labelled, ran = [command for command in view.commands if command.label], []
        assert set(desk.chips()) == {command.label for command in labelled}
        with monkeypatch.context() as patch:
            patch.setattr(desk.window, "run", ran.append)
            for command in labelled:
                desk.click(desk.chips()[command.label])
                desk.keys(command.shortcuts[0][0])
        assert ran[::2] == ran[1::2] == [command.run for command in labelled]
        desk.keys("v")
    assert desk.window.minimumSizeHint().width() <= 1366


def test_trim_label_and_the_switch_between_takes(open_reviewer, dataset, demos):
    add_take(dataset.layout, demos[0].id, seconds=2)
    desk = open_reviewer()
    desk.seek(1)
    desk.keys("i")
    desk.seek(3)
    desk.keys(Qt.Key_Right, "o", "lsti", ENTER, "t")
    assert (dataset[0].task, dataset[0].trim("robot-1")) == ("stir", pytest.approx((1.0, 3.1)))
    assert (desk.player.active, desk.player.take.duration_s) == ("robot-2", 2)
    desk.keys("u", "u")
    assert (dataset[0].task, dataset[0].trim("robot-1")) == ("pour", pytest.approx((1.0, 4.0)))
    desk.keys("t", "t", "x")
    assert dataset[0].robot[0].trim is None


def test_the_instruction_and_the_criterion_are_shown_as_text(open_reviewer, dataset):
    dataset.layout.tasks.write_text("tasks: {pour: {success: <b>Nothing</b> spills}}\n")
    add_demo(dataset, participant="<img src=x>")
    labels = open_reviewer().window.findChildren(QLabel)
    shown = " ".join(label.text() for label in labels if label.isVisible())
    for words in ("<img src=x>", "Pour from one container", "Success: <b>Nothing</b> spills"):
        assert words in shown
    assert all(label.textFormat() == Qt.PlainText for label in labels)


def test_the_most_suspect_come_first_and_filters_narrow(open_reviewer, dataset):
    unchecked, clean, idle, dark = (add_demo(dataset, seconds=3).id for _ in range(4))
    add_demo(dataset, participant="BO")
    for demo_id, roughness, found in (
        (clean, 9, []),
        (idle, 2, [Finding("idle-ends", "minor", "", 2, 3, "Idle.", (0, 2), "robot-1")]),
        (dark, 3, [Finding("dark-image", "serious", "", 1.5, 2, "Dark.", take="robot-1")]),
        *((add_demo(dataset, participant="Bo").id, 5, []) for _ in range(2)),
    ):
        path = dataset[demo_id].path / "robot-1.findings.json"
        store_findings(path, FindingsRecord(findings=found, measures={"roughness": roughness}))
    desk = open_reviewer()
    assert queued(desk) == [dark, idle, unchecked, clean]
    assert [row_text(desk, row).split("\n")[1] for row in (2, 3)] == ["not checked", "no findings"]
    desk.click_row(desk.player.notes, 0)
    assert desk.player.seconds == pytest.approx(1.5)
    assert not desk.player.playing
    desk.keys("5smooth", ENTER)
    assert queued(desk) == [clean, dark, idle, unchecked]
    desk.keys("4idle", ENTER, "g")
    assert dataset[idle].trim("robot-1") == (0, 2)
    desk.accept()
    desk.keys("4", ENTER, "3acc", ENTER)
    assert queued(desk) == [idle]


def test_search_finds_ids_and_words_whatever_the_status(open_reviewer, dataset, demos):
    cy = Reviewer(dataset, "Cy")
    cy.reject(demos[1], "The Red cup fell")
    cy.describe(demos[2], "Pour into the red bowl")
    desk = open_reviewer()
    for words, found in (("RED", [1, 2]), ("cup red", [1]), (demos[1].id[-8:], [1]), ("", [0, 2])):
        desk.keys("/", Qt.Key_Delete, words, ENTER)
        assert queued(desk) == [demos[index].id for index in found]


def test_the_commands_take_a_demo_to_begin_at_and_several_ids(monkeypatch, dataset, demos):
    def mime(*arguments):
        words = [arguments[0], str(dataset.path), *arguments[1:], "--reviewer", "Bo"]
        return CliRunner().invoke(commands.app, words, catch_exceptions=False)

    own, opened = add_demo(dataset, participant="Bo"), []
    with pytest.raises(MimeError, match=own.id):
        mime("verdict", demos[0].id, own.id, "accept")
    assert statuses(dataset) == ["pending"] * 4
    mime("verdict", demos[0].id, demos[2].id, "accept")
    assert statuses(dataset) == ["accepted", "pending", "accepted", "pending"]
    monkeypatch.setattr(window, "run_window", opened.append)
    monkeypatch.setattr(commands.signal, "signal", lambda *_: None)
    mime("review", "--demo", demos[2].id)
    assert [entry.demo.id for entry in opened[0].queue] == [demos[2].id, demos[1].id]
    with pytest.raises(MimeError, match="no demo"):
        mime("review", "--demo", "nonesuch")


def test_a_click_on_a_note_that_is_no_finding_does_nothing(open_reviewer, demos):
    desk = open_reviewer()
    with desk.qtbot.assertNotEmitted(desk.player.notes.chosen):
        desk.click_row(desk.player.notes, 0)
    assert desk.message == ""


def test_a_second_reviewer_sees_nothing_of_the_first_verdict(open_reviewer, dataset):
    dataset.layout.settings.write_text("second_review_share: 100%\n")
    for _ in range(2):
        Reviewer(dataset, "Cy").reject(add_demo(dataset), "it spilt")
    desk = open_reviewer()
    notes = [desk.player.notes.item(row).text() for row in range(desk.player.notes.count())]
    shown = " ".join([*notes, row_text(desk, 0), desk.view.details.text()])
    assert "pending" in shown
    assert "reject" not in shown
    assert "Cy" not in shown
    desk.keys("r", ENTER)
    desk.accept()
    assert statuses(dataset) == ["rejected", "pending"]
    assert "disagrees" in desk.message
    assert agreement(demo.history for demo in dataset)[:2] == (2, 1)


def test_new_demos_show_up_and_a_verdict_made_meanwhile_is_not_overwritten(open_reviewer, dataset):
    desk = open_reviewer()
    demo = add_demo(dataset)
    desk.until(lambda: desk.player.loaded)
    Reviewer(dataset, "Cy").reject(demo, "no")
    desk.until(lambda: desk.session.snapshot.entries[demo.id].demo.status == "rejected")
    desk.accept()
    assert (dataset[0].status, len(dataset[0].history)) == ("pending", 2)
    assert "disagrees" in desk.message


@pytest.mark.parametrize("damage", ["header", "truncated", "frame"])
def test_a_damaged_take_shows_as_damaged_and_the_window_carries_on(open_reviewer, dataset, damage):
    take = add_demo(dataset).robot[0]
    add_demo(dataset)
    content = take.path.read_bytes()
    if damage == "truncated":
        take.path.write_bytes(content[: len(content) // 2])
    else:
        packet = content.index(take.streams["head/color"].packets(0, 1)[0])
        flip_byte(take.path, 100 if damage == "header" else packet)
    desk = open_reviewer()
    assert desk.mosaic.large["robot"].image.warning == "damaged"
    desk.keys("a")
    assert "damaged" in desk.message
    desk.keys("r7", ENTER)
    desk.accept()
    assert statuses(dataset) == ["rejected", "accepted"]


def test_an_unforeseen_error_is_told_and_the_next_demo_shows(
    open_reviewer, monkeypatch, dataset, demos
):
    image = LoadedDemo.image

    def flawed(loaded, name, *rest):
        if demos[0].id in str(loaded.takes[name].path):
            raise ZeroDivisionError("a flaw")
        return image(loaded, name, *rest)

    monkeypatch.setattr(LoadedDemo, "image", flawed)
    desk = open_reviewer()
    assert "ZeroDivisionError: a flaw" in desk.message
    desk.keys("a", "s")
    desk.until(lambda: desk.player.loaded)
    desk.accept()
    assert statuses(dataset) == ["pending", "accepted", "pending"]


def test_a_rejection_comes_back_at_the_station_as_a_redo(open_reviewer, dataset):
    dataset.roster.add("Ana", trained=True)
    bench = Bench(dataset)
    original = bench.demo()
    bench.press("show")
    open_reviewer().keys("rthe cup fell", ENTER)
    assert "the cup fell" in bench.until("arrange").sentence
    assert bench.demo().replaces == original.id
