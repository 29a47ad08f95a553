"""The synchronized view, as pure functions of sorted times in seconds."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mime_collect.arrays import Floats, Indices, Mask, interp_rows

MAX_GAP_S = 0.5
_LOOK_AHEAD = 4


def period_s(times: Floats, sequence: NDArray[np.int64], default_s: float) -> float:
    """A stream's own period. Its counter tells a slow camera from one that drops frames."""
    waits, counted = np.diff(times), np.diff(sequence)
    is_plausible = (counted >= 1) & (counted <= 1 + waits * 1000)
    intervals = waits / np.where(is_plausible, counted, 1)
    intervals = intervals[intervals > 0]
    if len(intervals) < 3:
        return min(default_s, float(intervals.min())) if len(intervals) else default_s
    median = float(np.median(intervals))
    # Jitter skews the median, which a long gap would multiply.
    usual = intervals[(intervals > median / 2) & (intervals < median * 1.5)]
    return float(usual.mean()) if len(usual) else median


def due_times(times: Floats, period: float) -> Floats:
    """When each frame was due: a frame can be late, and those after it show by how much."""
    due = times.copy()
    for ahead in range(1, _LOOK_AHEAD + 1):
        due[:-ahead] = np.minimum(due[:-ahead], times[ahead:] - ahead * period)
    return due


def missing_after(times: Floats, period: float) -> NDArray[np.int64]:
    """How many frames are missing between each frame and the next."""
    slots = np.minimum(np.diff(due_times(times, period)), np.diff(times)) / period
    return np.asarray(np.maximum(np.rint(slots) - 1, 0), np.int64)


def make_ticks(
    frames: Floats, own_period: float, nominal_period: float, start: float, stop: float
) -> tuple[Floats, Mask]:
    """The frames' times with their gaps filled at the nominal rate, and which ticks are frames."""
    if not len(frames):
        ticks = start + np.arange(int((stop - start) / nominal_period) + 1) * nominal_period
        return ticks, np.zeros(len(ticks), bool)
    parts = [frames]
    for before in np.flatnonzero(missing_after(frames, own_period)):
        first, last = frames[before], frames[before + 1]
        count = max(round((last - first) / nominal_period), 2)
        parts.append(np.linspace(first, last, count + 1)[1:-1])
    for edge, end, direction in ((frames[0], start, -1), (frames[-1], stop, 1)):
        gap = (end - edge) * direction
        if gap > MAX_GAP_S:
            steps = np.arange(1, int(gap / nominal_period) + 1)
            parts.append(edge + direction * steps * nominal_period)
    ticks = np.concatenate(parts)
    order = np.argsort(ticks, kind="stable")
    return ticks[order], order < len(frames)


def nearest(times: Floats, ticks: Floats) -> Indices:
    """For each tick, the index of the nearest time."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, ticks)


def interpolate(times: Floats, values: Floats, ticks: Floats) -> Floats:
    """(T, D) values at the ticks, each column from its finite samples; NaN across a long gap."""
    result = np.full((len(ticks), values.shape[1]), np.nan)
    finite = np.isfinite(values)
    for column in np.flatnonzero(finite.any(axis=0)):
        rows = finite[:, column]
        if column == 0 or not np.array_equal(rows, finite[:, column - 1]):
            known = times[rows]
            covered = _covered(known, ticks)
        result[covered, column] = np.interp(ticks[covered], known, values[rows, column])
    return result


def _covered(times: Floats, ticks: Floats) -> Mask:
    before = np.maximum(np.searchsorted(times, ticks, side="right") - 1, 0)
    after = np.minimum(np.searchsorted(times, ticks), len(times) - 1)
    span = np.maximum(times[after], ticks) - np.minimum(times[before], ticks)
    covered: Mask = span <= MAX_GAP_S
    return covered


def bridge(times: Floats, values: Floats, ticks: Floats) -> Floats:
    """Like `interpolate`, across any gap and past the ends. Only a column with no value is NaN."""
    result = np.full((len(ticks), values.shape[1]), np.nan)
    for column, known in enumerate(np.isfinite(values).T):
        if known.any():
            result[:, column] = np.interp(ticks, times[known], values[known, column])
    return result


def without_flips(poses: Floats) -> Floats:
    """Rows of a position and a quaternion, each quaternion with the sign nearer to the one before."""
    flips = np.sum(poses[:, 3:] * np.roll(poses[:, 3:], 1, axis=0), axis=1) < 0
    flips[:1] = False
    signs = np.cumprod(np.where(flips, -1, 1))
    return np.hstack([poses[:, :3], poses[:, 3:] * signs[:, None]])


def interpolate_poses(times: Floats, poses: Floats, ticks: Floats) -> Floats:
    """Like `interpolate`, for rows of a position and a quaternion."""
    known = np.isfinite(poses).all(axis=1)
    result = interpolate(times[known], without_flips(poses[known]), ticks)
    norms = np.linalg.norm(result[:, 3:], axis=1, keepdims=True)
    result[:, 3:] /= np.where(norms > 0, norms, np.nan)
    return result


def resample(series: Floats, length: int) -> Floats:
    """(T, D) rows stretched evenly to (length, D)."""
    return interp_rows(np.linspace(0, 1, len(series)), series, np.linspace(0, 1, length))
