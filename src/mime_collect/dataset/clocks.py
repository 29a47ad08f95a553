"""Puts stamps from several clocks on one: that of the recorder, which timed their arrival."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np
from numpy.typing import NDArray

Nanos = NDArray[np.int64]
MAX_LATENCY_NS = 1_000_000_000
_CLOCK_STEP_NS = 500_000_000


class Stamps(NamedTuple):
    header_ns: Nanos
    arrival_ns: Nanos


def smallest_delay_ns(streams: Sequence[Stamps]) -> int | None:
    """Arrival minus stamp at its least, before any step of the clock. None without stamps."""
    delays = [run[1] for stamps in streams for run in _steady_runs(stamps)[:1]]
    return min(delays, default=None)


def camera_offset_ns(delay_ns: int, robot_offset_ns: int | None) -> int:
    """What to add to the stamps of a camera whose smallest delay is `delay_ns`."""
    for offset_ns in (0, robot_offset_ns):
        if offset_ns is not None and 0 <= delay_ns - offset_ns <= MAX_LATENCY_NS:
            return offset_ns
    return delay_ns


def corrected_ns(stamps: Stamps, offset_ns: int) -> Nanos:
    """When each message was measured. One without a stamp of its own is timed by arrival."""
    runs = _steady_runs(stamps)
    if not runs:
        return stamps.arrival_ns
    latency_ns = runs[0][1] - offset_ns
    times = stamps.arrival_ns - latency_ns
    for rows, delay_ns in runs:
        # After a step, the new offset is whatever keeps the latency as it was.
        times[rows] = stamps.header_ns[rows] + delay_ns - latency_ns
    return times


def _steady_runs(stamps: Stamps) -> list[tuple[NDArray[np.intp], int]]:
    """The rows with fresh stamps, split where the clock stepped, each with its smallest delay."""
    header_ns, arrival_ns = stamps
    rows = np.flatnonzero((header_ns != 0) & (np.diff(header_ns, prepend=0) != 0))
    stuck = len(rows) == 1 and np.count_nonzero(header_ns) > 1
    if not len(rows) or stuck:
        return []
    stamp_steps, arrival_steps = np.diff(header_ns[rows]), np.diff(arrival_ns[rows])
    stepped = (stamp_steps < -_CLOCK_STEP_NS) | (stamp_steps - arrival_steps > _CLOCK_STEP_NS)
    runs = np.split(rows, np.flatnonzero(stepped) + 1)
    return [(run, int((arrival_ns[run] - header_ns[run]).min())) for run in runs]
