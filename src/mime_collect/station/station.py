"""The station: who is here, and what they do next."""

from __future__ import annotations

import logging
import re
import textwrap
import time
from contextlib import suppress
from functools import partial

from mime_collect.baxter.status import RobotStatus
from mime_collect.capture.rig import Rig
from mime_collect.dataset.calibration import only_others_are_calibrated
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.errors import MimeError
from mime_collect.motion.execution import Driver
from mime_collect.people.people import Participant
from mime_collect.station.assignment import Assignment, DemoLister, StudyDemos, next_assignment
from mime_collect.station.demo_run import DemoRun
from mime_collect.station.dialog import CYCLE_S, Dialog, Flow, SignedOut
from mime_collect.station.images import least_used_part
from mime_collect.station.inputs import Press
from mime_collect.station.lessons import Lessons, brief, example_of
from mime_collect.station.recorder_port import RecorderPort, RecorderStatus
from mime_collect.station.screen import Place, Screen
from mime_collect.station.take_recorder import TakeRecorder
from mime_collect.storage.layout import KEPT_RECORD
from mime_collect.storage.records import KeptRecord
from mime_collect.storage.stations import is_this_station, this_station

_log = logging.getLogger(__name__)
_ROSTER_REFRESH_S = 0.5
_CLOSING_S = 10.0  # roslaunch kills a node after 15
_PAGE_CHARACTERS = 240  # what the screen shows in type that can be read


class _LateNews(Exception):  # noqa: N818  (it is no error)
    """A take of the scene on the table has come into doubt, whatever the screen shows."""


def _turned(dialog: Dialog, screen: Screen) -> int:
    """Which choice is selected, after this cycle's turn of the wheel."""
    return (screen.selected + (dialog.press.clicks if dialog.press else 0)) % len(screen.choices)


def _affirm(dialog: Dialog, key: str, question: str, yes: str) -> Flow[bool]:
    """A yes takes a turn of the wheel, so no number of presses gives one."""
    sentence = "Turn the wheel to your answer."
    screen = Screen(key, question, sentence, "", "Answer", "Cancel", choices=("No", yes))
    while not (button := (yield from dialog.wait(screen._replace(diagram="navigator/wheel")))):
        screen = screen._replace(selected=_turned(dialog, screen))
    return button == "ok" and screen.selected == 1


def _pages(text: str) -> list[str]:
    """Broken between sentences, where they are short enough."""
    pages: list[str] = []
    for sentence in re.split(r"(?<=[.!?])\s+|(?<=。)", text):
        for part in textwrap.wrap(sentence, _PAGE_CHARACTERS):
            if pages and len(pages[-1]) + len(part) < _PAGE_CHARACTERS:
                pages[-1] += f" {part}"
            else:
                pages.append(part)
    return pages


class Station:
    """Call `cycle` at 50 Hz or so, and once for each press."""

    def __init__(self, dataset: Dataset, rig: Rig, driver: Driver, recorder: RecorderPort) -> None:
        self._dataset = dataset
        self._roster = dataset.roster
        self._name = this_station()
        self._dialog = Dialog(driver, rig, dataset.layout)
        self._recorder = TakeRecorder(self._dialog, recorder)
        self._lister = DemoLister(dataset)
        self._signed_in = ""  # their id
        self._last_chosen = ""
        self._briefed = ""  # the task that they were last shown
        self._look_at_roster_at = 0.0
        self._on_table: DemoRun | None = None  # the demo whose scene is still there
        self._saving: list[DemoRun] = []  # kept, and waiting for their takes
        self._flow = self._run()

    def cycle(
        self, now: float, robot: RobotStatus, recorder: RecorderStatus, press: Press | None = None
    ) -> Screen:
        self._dialog.hear(now, robot, recorder, press)
        self._recorder.stop_orphan()
        try:
            if self._signed_in and now >= self._look_at_roster_at:
                self._look_at_roster_at = now + _ROSTER_REFRESH_S
                self._person()
            self._follow_takes()
        except (SignedOut, MimeError, OSError, _LateNews) as reason:
            return self._flow.throw(reason)  # whatever step they are at
        return next(self._flow)

    def close(self) -> None:
        """Leave the robot at rest, and give the demos that were just kept the time to be stored."""
        self._dialog.guard.close(self._dialog.robot)
        self._on_table, deadline = None, time.monotonic() + _CLOSING_S
        while self._saving and time.monotonic() < deadline:
            self._follow_takes()
            time.sleep(CYCLE_S)

    def _follow_takes(self) -> None:
        """Finish the demos whose takes are in, and raise what the participant must hear of."""
        for gone in [run for run in self._saving if run is not self._on_table]:
            self._finish_once_stored(gone)
        if run := self._on_table:
            run.update()
            if run.has_news and not (self._dialog.moving or self._recorder.is_busy):
                raise _LateNews
            is_sound = all(take.is_settled and not take.is_in_doubt for take in run.takes)
            if run in self._saving and is_sound:
                self._on_table = None
                self._stop_saving(run)
                run.finish()

    def _finish_once_stored(self, run: DemoRun) -> None:
        """Its scene has gone, so findings are for the reviewer. Nothing here ends the next take."""
        try:
            run.update()
            if any(take.loss for take in run.takes):
                self._stop_saving(run)  # it is offered again, as unfinished
            elif all(take.take for take in run.takes):
                self._stop_saving(run)
                run.finish()
        except (MimeError, OSError) as error:
            _log.error("a demo is left unfinished: %s", error)
            self._stop_saving(run)

    def _stop_saving(self, run: DemoRun) -> None:
        if run.demo and run in self._saving:
            self._saving.remove(run)
            self._lister.touch(run.demo.id)

    def _person(self) -> Participant:
        """Whoever is signed in. One who has been removed or forgotten is signed out."""
        people = self._roster.people()
        person = people.person(self._signed_in)
        if not person.on_roster or person.id in people.hidden:
            raise SignedOut
        return person

    def _run(self) -> Flow[None]:
        while True:
            self._signed_in, self._on_table, self._dialog.place = "", None, Place()
            with suppress(SignedOut):
                try:
                    yield from self._shift()
                except (MimeError, OSError) as error:
                    self._signed_in, self._on_table = "", None
                    yield from self._tell_error(error)

    def _sign_in(self) -> Flow[str]:
        """The id of whoever picks a name and confirms it. Two of one name wait for the staff."""
        name = self._last_chosen = yield from self._choose_name()
        question, yes = f"Are you {name}?", f"Yes, I am {name}"
        if not (yield from _affirm(self._dialog, "sign-in", question, yes)):
            raise SignedOut
        ids = [person.id for person in self._roster.people().roster if person.name == name]
        if len(ids) > 1:
            raise MimeError("Two people have this name. Ask the staff to look at mime status.")
        if not ids:
            raise SignedOut
        return ids[0]

    def _tell_error(self, error: Exception) -> Flow[None]:
        _log.error("%s", error)
        if self._dataset.layout.is_present:
            cause = (isinstance(error, OSError) and error.strerror) or str(error)
            title, note = "Something went wrong", "Call the staff."
            screen = Screen("error", title, cause, note, "Start again", tone="error")
            yield from self._dialog.ask(screen)
        while not self._dataset.layout.is_present:
            cure = "Ask the staff to connect its disk. Nothing can be recorded until then."
            screen = Screen("fault:no-disk", "The dataset has gone", cure, tone="error")
            yield from self._dialog.show(screen)

    def _choose_name(self) -> Flow[str]:
        dialog = self._dialog
        names: list[str] = []
        chosen, refresh_at, notice = self._last_chosen, dialog.now, ""
        while True:
            if dialog.now >= refresh_at:
                names = list({person.name: None for person in self._roster.people().roster})
                unplaced = only_others_are_calibrated(self._dataset.layout, dialog.robot.simulated)
                notice = "Staff: this station needs mime calibrate." if unplaced else ""
                refresh_at = dialog.now + _ROSTER_REFRESH_S
            if not names:
                sentence = "Ask the staff to add you: mime roster add"
                yield from dialog.show(Screen("no-roster", "Nobody is on the roster", sentence))
                continue
            selected = names.index(chosen) if chosen in names else 0
            screen = Screen(
                "name",
                "Who are you?",
                "Turn the wheel to your name.",
                f"{dialog.fault.cause}." if dialog.fault else notice,
                "That's me",
                choices=tuple(names),
                selected=selected,
                diagram="navigator/wheel",
            )
            if (yield from dialog.show(screen)):
                return names[selected]
            chosen = names[_turned(dialog, screen)]

    def _shift(self) -> Flow[None]:
        self._signed_in = yield from self._sign_in()
        yield from self._ask_consent()
        if not self._person().trained:
            lessons = Lessons(self._dialog, self._recorder, self._dataset, self._signed_in)
            if not (yield from lessons.run()):
                return
            self._roster.record(self._signed_in, "trained", self._name)
        self._briefed = ""
        while True:
            with suppress(_LateNews):
                if (run := self._on_table) and run.has_news:
                    yield from self._carry_out(run)
                elif not (yield from self._next_demo()):
                    return

    def _next_demo(self) -> Flow[bool]:
        """False if there is none."""
        yield from self._ask_consent()
        study = yield from self._list_demos()
        if resumed := (yield from self._unfinished_demo(study)):
            self._on_table = resumed
            yield from self._carry_out(resumed)
        elif assignment := self._next_assignment(study):
            yield from self._work_on(assignment, study)
        else:
            sentence = "There is no more work for you. Thank you!"
            screen = Screen("done", "All done", sentence, ok="Finish", tone="good")
            yield from self._dialog.ask(screen)
            return False
        return True

    def _carry_out(self, run: DemoRun) -> Flow[bool]:
        """A demo that was kept stays kept if they leave while a late finding is shown."""
        self._stop_saving(run)
        try:
            kept = yield from run.run()
        finally:
            if run.is_kept:
                self._saving.append(run)
        self._follow_takes()
        return kept

    def _ask_consent(self) -> Flow[None]:
        """Unless they have agreed to today's words. They can agree only after the last page."""
        self._dataset.reload_settings()
        dialog, words, person = self._dialog, self._dataset.settings.consent, self._person()
        dialog.place = Place(person.name)
        if person.consented(words):
            return
        pages, shown, title = _pages(words), 1, "May we record you?"
        while 0 < shown <= len(pages):
            note = f"Page {shown} of {len(pages)}" if len(pages) > 1 else ""
            back = "No" if shown == 1 else "Back"
            screen = Screen("consent", title, pages[shown - 1], note, "Read on", back)
            shown += 1 if (yield from dialog.ask(screen)) == "ok" else -1
        if not (shown and (yield from _affirm(dialog, "agree", title, f"I, {person.name}, agree"))):
            raise SignedOut
        self._roster.record_consent(person.id, words, by=self._name)

    def _list_demos(self) -> Flow[StudyDemos]:
        """Those that are still being saved count as finished."""
        while not (study := self._lister.latest()):
            yield from self._dialog.show(Screen("looking", "One moment", "Finding your next task."))
        for run in self._saving:
            if any(take.is_overdue for take in run.takes):
                self._stop_saving(run)
                raise MimeError("A take is safe, but not stored. Staff: run mime recover")
            if run.demo:
                study.add(run.demo.with_files({KEPT_RECORD: KeptRecord(takes=[], at="")}))
        return study

    def _unfinished_demo(self, study: StudyDemos) -> Flow[DemoRun | None]:
        """One that they left at this station, and wish to go on with."""
        for demo in study.of_person(self._person().id):
            if not demo.finished and demo.status == "pending" and is_this_station(demo.station):
                assignment = Assignment(
                    demo.task, "Resumed", demo.prompt, demo.objects, study.get(demo.replaces)
                )
                run = self._demo_run(assignment, study)
                self._lister.touch(demo.id)
                if (yield from run.resume(demo)):
                    return run
                study.drop(demo.id)
        return None

    def _next_assignment(self, study: StudyDemos) -> Assignment | None:
        dataset, people = self._dataset, len(self._roster.people().roster)
        return next_assignment(study, dataset.tasks, dataset.settings, self._person(), people)

    def _work_on(self, assignment: Assignment, study: StudyDemos) -> Flow[None]:
        """Until a demo is kept or the task is skipped. Going back from the demo leads to the task."""
        task = self._dataset.tasks[assignment.task]
        example = partial(example_of, assignment.task, task, study)
        is_new = assignment.is_new and assignment.task != self._briefed
        introduce = is_new and bool(task.success or example())
        while True:
            self._dialog.place = Place(self._person().name, assignment.task)
            if introduce and not (yield from brief(self._dialog, task, example())):
                self._roster.skip(self._signed_in, assignment.task)
                return
            self._briefed = assignment.task
            if (yield from self._carry_out(self._demo_run(assignment, study))):
                return
            introduce = True

    def _demo_run(self, assignment: Assignment, study: StudyDemos) -> DemoRun:
        task = assignment.task

        def begin(run: DemoRun) -> Demo:
            self._on_table = run
            demo = self._dataset.begin_demo(
                task,
                self._person().id,
                replaces=assignment.redo_of,
                station=self._name,
                split=next(self._dataset.new_splits(task, study.of_task(task))),
                objects=assignment.objects,
                prompt=assignment.prompt,
            )
            self._lister.touch(demo.id)
            return demo

        part = least_used_part(study.of_task(task), self._name)
        return DemoRun(
            self._dialog, self._recorder, self._dataset, assignment, study.assessor, begin, part
        )
