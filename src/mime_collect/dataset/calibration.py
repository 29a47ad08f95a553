"""Stored calibrations: where and how late each camera of a station sees, and where its table is.

A calibration is written once, into the dataset's `calibrations` folder. No take names it, so it
merges by copying and can apply to takes that are older than it.
"""

from __future__ import annotations

import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from mime_collect.baxter.mount import Mount
from mime_collect.baxter.table import Table
from mime_collect.dataset.register import use_current_format
from mime_collect.dataset.stations import this_station
from mime_collect.dataset.storage.layout import CALIBRATION_FILE, Layout, files_named
from mime_collect.dataset.storage.records import make_shared_folder, read_record, write_record
from mime_collect.dataset.storage.schema import Record
from mime_collect.dataset.storage.take_schema import TakeDescription


class CameraCalibration(NamedTuple):
    mount: Mount  # of the colour camera
    depth_mount: Mount | None  # equal to `mount` where depth is registered; None if unknown
    latency_s: float | None  # how long after its exposure a frame is timed, by the joints' clock
    error_mm: float  # on the board, in views that the fit did not see


class Calibration(NamedTuple):
    id: str
    created: str
    station: str  # where it was recorded, as a take's `host` names it
    simulated: bool
    recording: str  # the name of the take file beside it that it was solved from
    recorded_ns: int
    since_ns: int  # it applies to takes that start from then,
    until_ns: int | None  # and before then
    cameras: dict[str, CameraCalibration]
    table: Table
    # The table is seldom quite level. Its top is where z = a x + b y + c, for these a, b and c.
    surface: tuple[float, float, float] | None = None

    def spans(self, at_ns: int) -> bool:
        return self.since_ns <= at_ns and (self.until_ns is None or at_ns < self.until_ns)

    def covers(self, station: str, at_ns: int, simulated: bool) -> bool:
        return (station, simulated) == (self.station, self.simulated) and self.spans(at_ns)

    def record(self) -> Record:
        """What its file holds."""
        return {name: _plain(value) for name, value in self._asdict().items()}

    def save(self, layout: Layout) -> Path:
        use_current_format(layout)
        make_shared_folder(layout.calibrations)
        path = layout.calibrations / f"{self.id}.json"
        write_record(path, self.record())
        return path


def _plain(value: Any) -> object:
    """`value` with the names of its fields, which JSON would drop from a named tuple."""
    if isinstance(value, Table):
        return value.model_dump()
    fields = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(fields, dict):
        return {name: _plain(field) for name, field in fields.items()}
    return value


def _mount(link: Any, xyz: Any, quaternion: Any) -> Mount:
    return Mount(link, tuple(xyz), tuple(quaternion))


def _camera(mount: Any, depth_mount: Any, **rest: Any) -> CameraCalibration:
    return CameraCalibration(_mount(**mount), depth_mount and _mount(**depth_mount), **rest)


def _calibration(cameras: Any, table: Any, surface: Any = None, **rest: Any) -> Calibration:
    return Calibration(
        cameras={name: _camera(**camera) for name, camera in cameras.items()},
        table=Table(**table),
        surface=surface and tuple(surface),
        **rest,
    )


def read_calibration(path: Path) -> Calibration:
    """Raises `DamagedError` for a file that is not what was written."""
    return read_record(path, _calibration)


_read_once = lru_cache(maxsize=4096)(read_calibration)  # every take that is opened asks


def _stored(layout: Layout) -> list[Calibration]:
    files = (f for f in files_named(layout.calibrations, CALIBRATION_FILE) if f.suffix == ".json")
    return sorted(map(_read_once, files), key=lambda each: (each.created, each.id))


def solutions_of(layout: Layout, calibration: Calibration) -> list[Calibration]:
    """A stored calibration, and those from the same recording that it replaces."""
    recording = (calibration.station, calibration.recorded_ns)
    return [each for each in _stored(layout) if (each.station, each.recorded_ns) == recording]


def calibrations(layout: Layout) -> list[Calibration]:
    """A dataset's calibrations, oldest first. Of those from one recording, the last one stands."""
    standing = {(each.station, each.recorded_ns): each for each in _stored(layout)}
    return sorted(standing.values(), key=lambda each: each.recorded_ns)


def calibration_at(
    layout: Layout, station: str, at_ns: int, simulated: bool = False
) -> Calibration | None:
    """The latest calibration that covers a moment at a station."""
    covering = [each for each in calibrations(layout) if each.covers(station, at_ns, simulated)]
    return covering[-1] if covering else None


def current_calibration(layout: Layout, simulated: bool = False) -> Calibration | None:
    """The one for a take that started now, on this computer."""
    return calibration_at(layout, this_station(), time.time_ns(), simulated)


def only_others_are_calibrated(layout: Layout, simulated: bool = False) -> bool:
    """As when a station is new to a study, or its computer has been replaced or reinstalled."""
    return bool(calibrations(layout)) and current_calibration(layout, simulated) is None


def calibration_of_take(path: Path, description: TakeDescription) -> Calibration | None:
    """The one for the take at `path`, if that lies in a dataset."""
    layout = Layout(path.parent.parent.parent)
    if path.parent.parent not in (layout.demos, layout.trash):
        return None
    station, simulated = description.get("host", ""), description.get("simulated", False)
    return calibration_at(layout, station, description["start_ns"], simulated)
