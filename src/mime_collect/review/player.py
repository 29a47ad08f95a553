"""Shows one demo: its images, plots and robot, all on one cursor."""

from __future__ import annotations

import time
from collections import defaultdict
from functools import partial
from typing import Callable, NamedTuple, Tuple

import numpy as np
from PyQt5.QtCore import Qt, QTimer, pyqtSignal
from PyQt5.QtWidgets import QWidget

from mime_collect.dataset.demo import Demo
from mime_collect.dataset.take import Take
from mime_collect.people.decisions import Step
from mime_collect.review import theme
from mime_collect.review.commands import Command
from mime_collect.review.demo_images import DAMAGED, DECODERS, LoadedDemo, PaneImage, Size, tick_at
from mime_collect.review.pane import Pane, ScenePane
from mime_collect.review.panels import NotesPanel
from mime_collect.review.queue import QueueEntry
from mime_collect.review.timeline import Timeline, TimelineMarks
from mime_collect.review.worker import Worker
from mime_collect.storage.layout import take_kind
from mime_collect.storage.records import Finding
from mime_collect.sync import alignment

Slot = Tuple[str, str]  # a take's kind, and a stream

_CAPTIONS = {"human": "By hand", "robot": "With robot"}
_SPEEDS = (0.5, 1, 2, 4, 8)
_FRAME_MS = 33
LONGEST_SKIP_S = 0.5  # of any take, between two images: a slow machine plays slowly instead


class ImageRequest(NamedTuple):
    demo: Demo
    takes: dict[str, str]  # which one of each kind to show
    fraction: float
    sizes: dict[Slot, Size]


class DecodedImages(NamedTuple):
    request: ImageRequest
    loaded: LoadedDemo
    images: dict[Slot, PaneImage]


def _decode(request: ImageRequest, loaded: LoadedDemo | None) -> DecodedImages:
    loaded = loaded or LoadedDemo(request.demo)
    jobs = {}
    for kind, name in request.takes.items():
        for stream in loaded.streams(name):
            size = request.sizes.get((kind, stream), (640, 480))
            jobs[kind, stream] = DECODERS.submit(loaded.image, name, stream, request.fraction, size)
    return DecodedImages(request, loaded, {slot: job.result() for slot, job in jobs.items()})


def _first_takes(demo: Demo) -> dict[str, str]:
    names = demo.take_names
    return {kind: next((n for n in names if take_kind(n) == kind), "") for kind in _CAPTIONS}


def _captions(demo: Demo, shown: DecodedImages) -> dict[str, str]:
    """They say who moves the arms at this moment, and of the robot alone, how it went."""
    name = shown.request.takes["robot"]
    take = shown.loaded.takes.get(name)
    if take is None or not (outcome := demo.outcome(name)):
        return _CAPTIONS
    if take.guided[: tick_at(take, shown.request.fraction) + 1].any():
        return {**_CAPTIONS, "robot": "A person has taken over"}
    return {**_CAPTIONS, "robot": f"{'Policy' if demo.policy else 'Hands-off'}: {outcome}"}


class Mosaic(QWidget):
    """Each take's reference camera and the 3D view, with the other streams in a strip below.

    A click on any pane enlarges it, and another shows them all again.
    """

    view_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.large, self.scene = {kind: Pane() for kind in _CAPTIONS}, ScenePane()
        self.by_slot: dict[Slot, Pane] = {}
        self.enlarged: Pane | None = None
        self._small: list[Pane] = []
        self._top, self._strip = QWidget(), QWidget()
        self._strip_row = theme.row(self._strip)
        theme.row(self._top, *((pane, 1) for pane in (*self.large.values(), self.scene)))
        theme.column(self, (self._top, 2), (self._strip, 1))
        for pane in (*self.large.values(), self.scene):
            self._connected(pane)

    @property
    def panes(self) -> list[Pane]:
        """Those in use, the robot's first."""
        small = [pane for pane in self._small if pane in self.by_slot.values()]
        return [self.large["robot"], self.large["human"], self.scene, *small]

    def sizes(self) -> dict[Slot, Size]:
        return {slot: pane.wanted_size for slot, pane in self.by_slot.items()}

    def shows(self, kind: str) -> bool:
        """Whether this kind of take is in sight."""
        panes = (pane for (of, _), pane in self.by_slot.items() if of == kind)
        return self.enlarged is None or self.enlarged in panes

    def enlarge(self, pane: Pane | None) -> None:
        if self.enlarged:
            self.enlarged.reset_view()
        self.enlarged = pane
        self._arrange()

    def enlarge_next(self) -> None:
        turns = [None, *(pane for pane in self.panes if pane.image.rgb is not None)]
        turn = turns.index(self.enlarged) if self.enlarged in turns else 0
        self.enlarge(turns[(turn + 1) % len(turns)])

    def show_all(self) -> None:
        """Every image, whole."""
        for pane in self.panes:
            pane.reset_view()
        self.enlarge(None)
        self.view_changed.emit()

    def show_images(
        self, images: dict[Slot, PaneImage], absent: dict[str, str], captions: dict[str, str]
    ) -> None:
        """`absent` says, for each kind of take, what to show if it has no image."""
        rest, self.by_slot = dict(images), {}
        for kind, pane in self.large.items():
            slot = next((slot for slot in rest if slot[0] == kind), None)
            if slot:
                self.by_slot[slot] = pane
            image = rest.pop(slot) if slot else PaneImage(None, absent[kind])
            pane.show_image(captions[kind], image)
        while len(self._small) < len(rest):
            self._small.append(self._connected(Pane()))
            self._strip_row.addWidget(self._small[-1], 1)
        for pane, ((kind, stream), image) in zip(self._small, rest.items()):
            words = stream.replace("_", " ").replace("/color", "").replace("/", " ")
            pane.show_image(f"{words}, by hand" if kind == "human" else words, image)
            self.by_slot[kind, stream] = pane
        self._arrange()

    def _connected(self, pane: Pane) -> Pane:
        pane.clicked.connect(lambda: self.enlarge(None if self.enlarged else pane))
        pane.view_changed.connect(self.view_changed)
        return pane

    def _arrange(self) -> None:
        shown = [self.enlarged] if self.enlarged else self.panes
        for pane in (*self.large.values(), self.scene, *self._small):
            pane.setVisible(pane in shown)
        for row in (self._top, self._strip):
            row.setVisible(any(pane.parent() is row for pane in shown))


class PlayingWidget(QWidget):
    """What the player and the grid share: a speed, a frame timer, and a thread that decodes."""

    def __init__(self, advance: Callable[[], None]) -> None:
        """`advance` is called once a frame."""
        super().__init__()
        self.speed: float = 2
        self.playing = True
        self.speed_commands = [
            Command("-", "slower", partial(self._change_speed, -1), True),
            Command("+ =", "faster", partial(self._change_speed, 1), True),
        ]
        self._ticked_at = 0.0
        self._decoder = Worker("decoder")
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(advance)
        self._timer.start(_FRAME_MS)

    @property
    def state_text(self) -> str:
        return f"{'▶' if self.playing else '❚❚'} {self.speed:g}x"

    def stop(self) -> None:
        self._timer.stop()
        self._decoder.close()

    def _change_speed(self, by: int) -> None:
        self.speed = _SPEEDS[int(np.clip(_SPEEDS.index(self.speed) + by, 0, len(_SPEEDS) - 1))]


class Player(PlayingWidget):
    """The cursor runs over the active take. The other kind of take keeps pace in proportion."""

    images_shown = pyqtSignal(object)
    changed = pyqtSignal()
    failed = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__(self._advance)
        self.entry: QueueEntry | None = None
        self.loaded: LoadedDemo | None = None  # set while the entry's images are on screen
        self.active = ""
        self._takes: dict[str, str] = {}  # the one of each kind that is on screen
        # By demo and take: the fraction that has been on screen, from its start and with no skip.
        self._seen: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.fraction = 0.0
        self._upcoming: Demo | None = None
        self._prefetched: DecodedImages | None = None  # the upcoming demo's first images
        self.mosaic, self.timeline, self.notes = Mosaic(), Timeline(), NotesPanel()
        below = QWidget()
        theme.row(below, (self.timeline, 5), (self.notes, 2))
        theme.column(self, (self.mosaic, 15), (below, 7))
        self._prefetcher = Worker("prefetcher")
        self._decoder.finished.connect(self._show_decoded)
        self._decoder.failed.connect(self._show_failure)
        self._prefetcher.finished.connect(self._keep_prefetched)  # a failure recurs when shown
        self.mosaic.scene.failed.connect(self.failed)
        self.mosaic.view_changed.connect(lambda: self.seek(self.fraction))
        self.timeline.seek_requested.connect(self.seek)
        self.notes.chosen.connect(self._go_to)

    def stop(self) -> None:
        super().stop()
        self._prefetcher.close()
        self.mosaic.scene.stop()

    @property
    def take(self) -> Take | None:
        return self.loaded.takes.get(self.active) if self.loaded else None

    @property
    def seconds(self) -> float:
        return self.fraction * self.take.duration_s if self.take is not None else 0.0

    @property
    def marked_steps(self) -> list[Step]:
        return self.entry.demo.untrimmed_steps(self.active) if self.entry else []

    @property
    def proposed_steps(self) -> list[Step]:
        return self.loaded.proposed_steps.get(self.active, []) if self.loaded else []

    def show_entry(self, entry: QueueEntry | None, upcoming: QueueEntry | None) -> None:
        before, self.entry = self.entry, entry
        self._upcoming = upcoming.demo if upcoming else None
        if entry is before and entry:
            return
        self.notes.show_entry(entry)
        if entry is None:
            self.loaded = None
            self._blank("")
        elif before is None or entry.demo.id != before.demo.id:
            self._takes = _first_takes(entry.demo)
            self.active = self._takes["robot"] or self._takes["human"]
            self.loaded, self.fraction, self.playing = None, 0.0, True
            if self._prefetched and self._prefetched.request.demo is entry.demo:
                self._show_decoded(self._prefetched)
            else:
                self.seek(0.0)
            if self.mosaic.enlarged:  # so that no demo is judged by one of its images unawares
                self.mosaic.enlarge(None)
            for pane in self.mosaic.panes:
                pane.reset_view()
        self._redraw()

    def next_take(self) -> None:
        names = self.entry.demo.take_names if self.entry else []
        if names:
            self._activate(names[(names.index(self.active) + 1) % len(names)])
            self.seek(self.fraction)

    def play_unseen(self) -> str:
        """Play on from what has been seen of the demo, and name that take. Empty if all was seen."""
        assert self.loaded
        seen = self._seen[self.loaded.demo.id]
        unseen = [name for name in self.loaded.takes if seen[name] < 1]
        # A robot take first, since the one by hand plays beside it.
        name = min(unseen, key=lambda name: take_kind(name) != "robot", default="")
        if name:
            self._activate(name)
            if not self.mosaic.shows(take_kind(name)):
                self.mosaic.enlarge(None)
            self.playing = True
            self.seek(seen[name])
        return name

    def toggle(self) -> None:
        self.playing = not self.playing
        self.seek(0.0 if self.playing and self.fraction >= 1 else self.fraction)

    def step(self, ticks: int = 0, seconds: float = 0.0) -> None:
        self.playing = False
        if self.take is not None and self.take.duration_s:
            times = self.take.times
            tick = alignment.nearest(times, np.array([self.seconds + seconds]))[0] + ticks
            reached_s = float(times[np.clip(tick, 0, len(times) - 1)])
            self.seek(min(reached_s / self.take.duration_s, 1.0))

    def seek(self, fraction: float) -> None:
        self.fraction = fraction
        if self.entry:
            request = ImageRequest(self.entry.demo, self._takes, fraction, self.mosaic.sizes())
            self._decoder.submit(partial(_decode, request, self.loaded), self.entry.demo.id)
        self.changed.emit()

    def _activate(self, take: str) -> None:
        self.active = take
        self._takes = {**self._takes, take_kind(take): take}

    def _skip_limits(self, takes: dict[str, str]) -> dict[str, float]:
        """For each take in sight, the farthest fraction that follows on from what has been seen."""
        assert self.loaded
        seen = self._seen[self.loaded.demo.id]
        return {
            name: seen[name] + LONGEST_SKIP_S / max(take.duration_s, 1e-3)
            for name, take in self.loaded.takes.items()
            if name in takes.values() and self.mosaic.shows(take_kind(name))
        }

    def _go_to(self, finding: Finding) -> None:
        if self.loaded and finding.take in self.loaded.takes:
            self._activate(finding.take)
            self.step(seconds=finding.start_s - self.seconds)

    def _advance(self) -> None:
        now = time.monotonic()
        elapsed, self._ticked_at = min(now - self._ticked_at, 0.5), now
        if self.playing and self.take is not None and self.isVisible():
            fraction = self.fraction + elapsed * self.speed / max(self.take.duration_s, 1e-3)
            limits = self._skip_limits(self._takes).values()
            fraction = min(fraction, 1.0, *(limit for limit in limits if limit >= self.fraction))
            self.playing = fraction < 1
            self.seek(fraction)

    def _show_decoded(self, decoded: DecodedImages) -> None:
        request, loaded = decoded.request, decoded.loaded
        if self.entry is None or request.demo.id != self.entry.demo.id:
            return
        if self.loaded is None and self._upcoming:
            first = ImageRequest(self._upcoming, _first_takes(self._upcoming), 0, request.sizes)
            self._prefetcher.submit(partial(_decode, first, None))
        self.loaded = loaded
        absent = {"human": "no video by hand", "robot": "no video of the robot"}
        if request.demo.policy:
            absent["human"] = "a rollout has no take by hand"
        absent.update({take_kind(name): DAMAGED for name in loaded.damage})
        self.mosaic.show_images(decoded.images, absent, _captions(self.entry.demo, decoded))
        self.mosaic.scene.show_moment(loaded, request.takes["robot"], request.fraction)
        self.timeline.fraction = request.fraction
        self._note_seen(request)
        self._redraw()
        self.images_shown.emit(decoded)

    def _note_seen(self, shown: ImageRequest) -> None:
        """When a take has just been seen to its end, the demo's next one plays."""
        seen = self._seen[shown.demo.id]
        before = seen[self.active]
        for name, limit in self._skip_limits(shown.takes).items():
            if seen[name] < shown.fraction <= limit:
                seen[name] = shown.fraction
        if before < seen[self.active] == 1:
            self.play_unseen()

    def _keep_prefetched(self, decoded: DecodedImages) -> None:
        self._prefetched = decoded

    def _show_failure(self, demo_id: str, why: str) -> None:
        if self.entry and self.entry.demo.id == demo_id:
            self.loaded = None
            self._blank("cannot be shown")
            self._redraw()
            self.failed.emit(why)

    def _blank(self, words: str) -> None:
        self.mosaic.show_images({}, dict.fromkeys(_CAPTIONS, words), _CAPTIONS)
        self.mosaic.scene.show_moment(None, "", 0)

    def _redraw(self) -> None:
        marks = TimelineMarks()
        if self.entry:
            marks = TimelineMarks(
                [finding for finding in self.entry.findings if finding.take == self.active],
                self.marked_steps or self.proposed_steps,
                not self.marked_steps,
                self.entry.demo.trim(self.active),
            )
        self.timeline.show_take(self.take, marks)
        self.changed.emit()
