"""Stored calibrations: where and how late each camera of a station sees, and where its table is.

A calibration is written once, into the dataset's `calibrations` folder. No take names it, so it
merges by copying and can apply to takes that are older than it. The register keeps a copy, so that
if the file is lost, its takes are known and get no other.
"""

from __future__ import annotations

import logging
import time
from functools import lru_cache
from pathlib import Path
from typing import Dict, List, Optional, Tuple

import numpy as np

from mime_collect.baxter.joints import SIDES
from mime_collect.baxter.mount import Mount
from mime_collect.baxter.robot_model import STOCK_ROBOT, TYPICAL_ROBOT, RobotModel
from mime_collect.baxter.table import Table
from mime_collect.dataset.lens import Lens
from mime_collect.errors import DamagedError
from mime_collect.storage.layout import CALIBRATION_FILE, Layout, files_named
from mime_collect.storage.records import Record, read_record, write_record
from mime_collect.storage.register import use_current_format
from mime_collect.storage.stations import this_station
from mime_collect.storage.take_schema import TakeDescription

_log = logging.getLogger(__name__)
_MOST_REFINEMENT = 0.1  # of an image's width


class CameraCalibration(Record):
    mount: Mount  # of the colour camera
    depth_mount: Optional[Mount]  # equal to `mount` where depth is registered; None if unknown
    latency_s: Optional[float]  # how long after its exposure a frame is timed, by the joints' clock
    error_mm: float  # of its cloud on the work area; without `lens`, only how well its views agreed
    lens: Optional[Lens] = None  # of colour, if it was refined
    depth_factor: float = 1.0  # a true depth is the camera's times this

    def refined(self, reported: Lens | None) -> Lens | None:
        """The lens to use for an image whose driver reports this one.

        A driver that has since been set to another view, such as a crop, is believed instead.
        """
        if self.lens is None or reported is None:
            return reported
        refined = self.lens.resized(reported.width, reported.height)
        apart = np.abs(refined.matrix - reported.matrix).max() / reported.width
        return refined if apart < _MOST_REFINEMENT else reported


class Calibration(Record):
    id: str
    created: str
    station: str  # where it was recorded, as a take's `host` names it
    simulated: bool
    recording: str  # the name of the take file beside it that it was solved from
    recorded_ns: int
    since_ns: int  # it applies to takes that start from then,
    until_ns: Optional[int]  # and before then
    cameras: Dict[str, CameraCalibration]
    table: Table
    # The table is seldom quite level. Its top is where z = a x + b y + c, for these a, b and c.
    surface: Optional[Tuple[float, float, float]] = None
    robot_model: RobotModel = STOCK_ROBOT  # that it was solved with, and its fitted joint offsets
    replaces: List[str] = []  # the ids of earlier solutions of its recording

    def spans(self, at_ns: int) -> bool:
        return self.since_ns <= at_ns and (self.until_ns is None or at_ns < self.until_ns)

    @property
    def rig(self) -> tuple[str, bool]:
        """One computer may drive both a real rig and a simulated one."""
        return self.station, self.simulated

    def save(self, layout: Layout) -> Path:
        use_current_format(layout)
        path = layout.calibrations / f"{self.id}.json"
        write_record(path, self)
        Calibrations(layout).register(layout)
        return path


def robot_model_under(calibration: Calibration | None, own: RobotModel | None) -> RobotModel:
    """The model for a robot that describes itself as `own`, if it does.

    A calibration's mounts and table hold only with the arms that it was solved with. Tools may change.
    """
    if calibration is None or own is None:
        return calibration.robot_model if calibration else own or TYPICAL_ROBOT
    solved, tools = calibration.robot_model, {s: own.arm(s).tool_length_m for s in SIDES}
    arms = {s: solved.arm(s).model_copy(update={"tool_length_m": tools[s]}) for s in SIDES}
    return solved.model_copy(update=arms)


@lru_cache(maxsize=4096)  # every take that is opened asks
def _read_once(path: Path, size_bytes: int) -> Calibration:
    return read_record(path, Calibration)


class Calibrations:
    """Those of a dataset, as it is now."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._lost: set[str] = set()  # the ids of files that are gone or unreadable
        self.solutions: list[Calibration] = []  # also those replaced, and lost ones by their copies
        folders = (layout.calibrations, layout.calibration_copies)
        files = (path for folder in folders for path in files_named(folder, CALIBRATION_FILE))
        for name in {path.name for path in files if path.suffix == ".json"}:
            for folder in folders:
                try:
                    self.solutions.append(_read_once(folder / name, (folder / name).stat().st_size))
                    break
                except (DamagedError, OSError):
                    self._lost.add(Path(name).stem)
        self.solutions.sort(key=lambda each: (each.created, each.id))
        self._unknown = self._lost - {each.id for each in self.solutions}
        replaced = {name for each in self.solutions for name in each.replaces}
        last = {(c.station, c.recorded_ns): c for c in self.solutions if c.id not in replaced}
        ordered = sorted(last.values(), key=lambda each: each.recorded_ns)
        self.standing = [
            _ended_by(each, ordered[place + 1 :])
            for place, each in enumerate(ordered)
            if each.id not in self._lost
        ]
        """Oldest first. Each ends where a later one begins, so at most one applies to a take."""
        self.lost = sorted(self._unknown | (self._lost & {each.id for each in ordered}))

    def __bool__(self) -> bool:
        return bool(self.standing or self.lost)

    def at(self, station: str, at_ns: int, simulated: bool = False) -> Calibration | None:
        for each in self.standing:
            if each.rig == (station, simulated) and each.spans(at_ns):
                # Of a file with no copy only its id is known, which is the time of its making.
                made_by = time.strftime("%Y%m%d-%H%M%S-g", time.gmtime(at_ns // 10**9))
                return None if any(each.id < one < made_by for one in self._unknown) else each
        return None

    def problems(self) -> list[str]:
        lines = []
        for name in self.lost:
            copy = self._layout.calibration_copies / f"{name}.json"
            cure = "delete it" if name in self._unknown else f"restore it from {copy}"
            lines.append(
                f"{self._layout.calibrations / copy.name} is lost or damaged, so its takes have no "
                f"calibration; {cure}, or solve its recording again"
            )
        return lines

    def register(self, layout: Layout) -> None:
        """Keep a copy of each in a dataset's register."""
        for each in self.solutions:
            if not (copy := layout.calibration_copies / f"{each.id}.json").exists():
                write_record(copy, each)


def _ended_by(calibration: Calibration, later: list[Calibration]) -> Calibration:
    """A later calibration shows that something had moved, so an earlier one never comes back."""
    ends_ns = [
        each.since_ns
        for each in later
        if each.rig == calibration.rig
        and (each.until_ns is None or each.until_ns > calibration.since_ns)
    ]
    if calibration.until_ns is not None:
        ends_ns.append(calibration.until_ns)
    return calibration.replace(until_ns=min(ends_ns, default=None))


def calibrations(layout: Layout) -> list[Calibration]:
    return Calibrations(layout).standing


def calibration_of_take(layout: Layout, about: TakeDescription) -> Calibration | None:
    """With a warning, once for each station, if other takes of the dataset would have one."""
    stored = Calibrations(layout)
    found = stored.at(about.host, about.start_ns, about.simulated)
    if stored and not found and about.host and about.cameras:
        _warn_of_none(layout.root, about.host)
    return found


@lru_cache(maxsize=None)
def _warn_of_none(root: Path, station: str) -> None:
    _log.warning(
        "no calibration in %s applies to some takes of %s; see `mime status`", root, station
    )


def current_calibration(layout: Layout, simulated: bool = False) -> Calibration | None:
    """The one for a take that started now, on this computer."""
    return Calibrations(layout).at(this_station(), time.time_ns(), simulated)


def only_others_are_calibrated(layout: Layout, simulated: bool = False) -> bool:
    """As when a station is new to a study, or its computer has been replaced or reinstalled."""
    return bool(Calibrations(layout)) and current_calibration(layout, simulated) is None
