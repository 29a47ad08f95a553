"""Leads a participant through one take, and follows it until it is stored and checked."""

from __future__ import annotations

from math import inf

import numpy as np

from mime_collect.baxter.kinematics import fingertips
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.take import Take
from mime_collect.errors import MimeError
from mime_collect.quality.assessment import Assessor
from mime_collect.station.clear_pose import ClearPose
from mime_collect.station.dialog import Dialog, Flow, SignedOut
from mime_collect.station.recorder_port import RecorderPort
from mime_collect.station.screen import Screen
from mime_collect.storage import trash
from mime_collect.storage.layout import FINDINGS_SUFFIX

_SHORTEST_S = 1.0  # a press sooner than this is a double press
_STATUS_LAG_S = 1.0
_STORING_TIMEOUT_S = 300.0
_CHECKING_TIMEOUT_S = 30.0  # findings only advise, so a demo is kept without them
_ABSENT_WARNING_S, _ABSENT_S = 25.0, 40.0
_MOVED_RAD = 0.05
_WORKED_M, _HELD_CLEAR_S = 0.15, 1.0
_ASKING_S = 6.0
SAVING = Screen("saving", "Still saving", "One moment.", "If this stays, call the staff.")
_DISCARD = Screen(
    "discard",
    "Still recording",
    "Discard this take?",
    "If you press nothing, it goes on.",
    "Go on",
    "Discard it",
    tone="recording",
)


class Activity:
    """What a participant does during a take. Call `update` in every cycle."""

    def __init__(self, dialog: Dialog, clear: ClearPose | None) -> None:
        self._dialog, self._clear = dialog, clear
        self._seen_at = self._moved_at = dialog.now
        self._joints = dialog.robot.joints
        self._start = fingertips(self._joints)
        self.has_worked = False  # a hand has left the clear pose, and not just barely
        self.advice = ""  # how to get back there
        self.absent_s = 0.0  # with no press, squeezed cuff, moving arm or movement in the image

    def update(self) -> None:
        dialog, joints = self._dialog, self._dialog.robot.joints
        self.advice = self._clear.advice() if self._clear else ""
        if np.abs(joints - self._joints).max() > _MOVED_RAD:
            self._seen_at = self._moved_at = dialog.now
            self._joints, away_m = joints, np.linalg.norm(fingertips(joints) - self._start, axis=1)
            self.has_worked |= bool(self.advice) and away_m.max() > _WORKED_M
        if self.advice:
            self._moved_at = dialog.now
        if dialog.press or any(dialog.robot.cuffs.values()):
            self._seen_at = dialog.now
        self.absent_s = min(dialog.now - self._seen_at, dialog.recorder.still_s)
        dialog.active_at = dialog.now - self.absent_s

    @property
    def is_over(self) -> bool:
        """The task of someone who has walked away may well be done, so that take is kept too."""
        held_clear = self.has_worked and self._dialog.now - self._moved_at > _HELD_CLEAR_S
        return held_clear or self.absent_s > _ABSENT_S

    def shown_on(self, screen: Screen) -> Screen:
        if self.absent_s > _ABSENT_WARNING_S:
            left_s = round(_ABSENT_S - self.absent_s)
            return screen._replace(note=f"Still there? If nothing moves, this ends in {left_s} s.")
        if self.has_worked and self.advice:
            return screen._replace(note=f"Done? {self.advice}")
        if self.has_worked:
            return screen._replace(sentence="✓ The hands are clear.", note="Hold still to finish.")
        return screen


class FinishedTake:
    """A take that the recorder stores and checks while the participant goes on.

    Only what is on the disk decides its fate, so a recorder that is slow to answer loses nothing.
    """

    def __init__(self, dataset: Dataset, demo_id: str, name: str, now: float) -> None:
        self._dataset, self.demo_id, self.name = dataset, demo_id, name
        self._finished_at, self._stored_at = now, inf
        self._has_findings = False
        self.take: Take | None = None  # once it is stored
        self.loss = ""  # why it cannot be kept
        self.advice = ""  # its first two serious findings, in words
        self.is_overruled = False  # the participant keeps it despite them
        self.is_settled = False  # nothing more is awaited
        self.is_overdue = False

    def update(self, now: float, assessor: Assessor) -> None:
        if self.is_settled:
            return
        layout, known = self._dataset.layout, (self.take, self._has_findings)
        path = layout.take(self.demo_id, self.name)
        is_journalled = layout.journal(self.demo_id, self.name).exists()  # which goes last
        if self.take is None and path.exists():
            self.take, self._stored_at = Take(path, layout=layout), now
            self.loss = self.take.interruption
        elif self.take is None and not is_journalled:
            layout.check_present()
            self.loss = "nothing was recorded, so call the staff"
        self._has_findings = path.with_suffix(FINDINGS_SUFFIX).exists()
        if known != (self.take, self._has_findings):
            findings = assessor.findings(self._dataset[self.demo_id], awaited=self.name)
            serious = [f.message for f in findings if f.serious and f.take == self.name]
            self.advice = " ".join(serious[:2])
        is_checked = self._has_findings or now > self._stored_at + _CHECKING_TIMEOUT_S
        self.is_settled = bool(self.loss or (self.take and is_checked))
        self.is_overdue = not self.take and now > self._finished_at + _STORING_TIMEOUT_S

    @property
    def is_in_doubt(self) -> bool:
        return bool(self.loss or (self.advice and not self.is_overruled))


class TakeRecorder:
    def __init__(self, dialog: Dialog, recorder: RecorderPort) -> None:
        self._dialog = dialog
        self._recorder = recorder
        self._own = ("", "")  # the demo and name of the last take that this station started
        self._started_at = self._stopped_at = -inf
        self.is_busy = False  # with a take

    def stop_orphan(self) -> None:
        """End a take that an earlier run of the station left recording, or whose stop was lost."""
        status = self._dialog.recorder
        is_left = status.for_station and status.take and not (self.is_busy or status.is_stopping)
        if is_left and self._has_reported_since(self._stopped_at):
            self._stop("" if (status.demo, status.take) == self._own else "the station restarted")

    def _has_reported_since(self, moment: float) -> bool:
        return self._dialog.now - self._dialog.recorder.age_s > moment + _STATUS_LAG_S

    def _stop(self, interruption: str) -> None:
        self._stopped_at = self._dialog.now
        self._recorder.stop(interruption)

    def record(
        self,
        dataset: Dataset,
        demo_id: str,
        screen: Screen,
        clear: ClearPose | None,
        practice: bool = False,
    ) -> Flow[FinishedTake | None]:
        """A take by hand has no `clear` pose to end in. None if it went to the trash."""
        watch = self.watch(screen._replace(back="Cancel"), clear)
        return self.record_during(watch, dataset, demo_id, "robot" if clear else "human", practice)

    def await_stop(self) -> Flow[None]:
        while self._dialog.recorder.is_stopping:
            yield from self._dialog.wait(SAVING)

    def record_during(
        self,
        flow: Flow[tuple[bool, str]],
        dataset: Dataset,
        demo_id: str,
        kind: str,
        practice: bool = False,
    ) -> Flow[FinishedTake | None]:
        """`flow` ends with whether the take is to be kept, and why it was interrupted if it was."""
        dialog = self._dialog
        self.is_busy = True
        try:
            yield from self.await_stop()
            name = self._recorder.start(demo_id, kind, practice)
            self._started_at = dialog.now
            self._own = (demo_id, name)
            try:
                keep, interruption = yield from flow
            except (SignedOut, MimeError, OSError):  # they are off the roster, or the disk is gone
                self._stop("its participant was signed out")
                trash.discard_take(dataset.layout, demo_id, name)
                raise
            self._stop(interruption)
            if keep:
                return FinishedTake(dataset, demo_id, name, dialog.now)
            if interruption:
                yield from explain(dialog, interruption)
            trash.discard_take(dataset.layout, demo_id, name)
            return None
        finally:
            self.is_busy = False

    @property
    def loss(self) -> str:
        """Why the recorder has left the take that it was asked for; empty if it has not."""
        status = self._dialog.recorder
        if self._has_reported_since(self._started_at) and (status.demo, status.take) != self._own:
            return status.interruption or "the recorder restarted"
        return ""

    def watch(self, screen: Screen, clear: ClearPose | None) -> Flow[tuple[bool, str]]:
        """A person's work, for `record_during`."""
        dialog, started, asked_at = self._dialog, self._dialog.now, -inf
        screen, activity = screen._replace(ok="Finish", tone="recording"), Activity(dialog, clear)
        while not activity.is_over:
            is_asking = dialog.now < asked_at + _ASKING_S
            shown = _DISCARD if is_asking else activity.shown_on(screen)
            timer = shown._replace(timer_s=int(dialog.now - started))
            button = yield from dialog.show(timer, _SHORTEST_S)
            if interruption := dialog.fault.cause if dialog.fault else self.loss:
                return False, interruption
            if button == ("back" if is_asking else "ok"):
                return not is_asking, ""
            if button:
                asked_at = -inf if is_asking else dialog.now
            activity.update()
        return True, ""


def explain(dialog: Dialog, interruption: str) -> Flow[None]:
    """Say why a take ended early. A fault is told only for as long as it lasts."""
    by_fault = bool(dialog.fault)
    screen = Screen("interrupted", "The take was interrupted", "", ok="Try again", tone="error")
    while True:
        if fault := dialog.fault:
            # A remedy has a screen of its own, since it needs a press on the torso.
            cause, note = fault.cause, "Press OK to go on." if fault.remedy else fault.cure
        elif by_fault:
            cause, note = "All is well again", "Please record it anew."
        else:
            cause, note = interruption[0].upper() + interruption[1:].rstrip("."), ""
        if (yield from dialog.wait(screen._replace(sentence=f"{cause}.", note=note))):
            return
