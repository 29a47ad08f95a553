"""Which values count as measured: the one rule for an arm, a gripper and a pixel of depth."""

from __future__ import annotations

import numpy as np

from mime_collect.arrays import Floats, Image, Mask
from mime_collect.sync import alignment

NO_DEPTH = 65535  # a Kinect's other word for it, beside 0
_NEAR_S = 0.02
_BRIDGED_S = 0.1
_HELD_S, _HELD_PERIODS = 0.3, 3


def valid_depth(raw: Image) -> Image:
    """Depth as it was sent, with 0 for every invalid pixel."""
    return np.asarray(raw * (raw != NO_DEPTH))


def measured(times: Floats, values: Floats, ticks: Floats, period_s: float) -> Mask:
    """Whether a whole row of the (T, D) values lies at each tick, or close on both sides of it."""
    known = times[np.isfinite(values).all(axis=1)]
    if not len(known):
        return np.zeros(len(ticks), bool)
    near = np.abs(known[alignment.nearest(known, ticks)] - ticks) <= _NEAR_S
    around = np.concatenate([[-np.inf], known, [np.inf]])
    after = np.searchsorted(around, ticks)
    longest_s = min(max(_BRIDGED_S, 2 * period_s) + 1e-6, alignment.MAX_GAP_S)
    return np.asarray(near | (around[after] - around[after - 1] <= longest_s))


def held(times: Floats, values: Floats, ticks: Floats) -> Floats:
    """The last of the (T, D) values at each tick, and NaN once its source has fallen silent."""
    period_s = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    last = np.maximum(np.searchsorted(times, ticks, side="right") - 1, 0)
    fresh = np.abs(ticks - times[last]) <= max(_HELD_S, _HELD_PERIODS * period_s)
    return np.where(fresh[:, None] & np.isfinite(values[last]), values[last], np.nan)
