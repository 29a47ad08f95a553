"""Checks that a camera's pictures move when the joints do, and with the right arm."""

from __future__ import annotations

from itertools import islice
from typing import Iterator, NamedTuple

import cv2
import numpy as np

from mime_collect.arrays import Floats
from mime_collect.baxter.joints import ARM
from mime_collect.baxter.mount import HANDS
from mime_collect.calibration import lag
from mime_collect.calibration.refusals import SWAPPED_CURE
from mime_collect.calibration.viewpoints import expected_link, joint_samples, spread_rows
from mime_collect.dataset.camera import camera_words
from mime_collect.dataset.stream import Stream
from mime_collect.dataset.take import Take
from mime_collect.quality.check import Check, robot_take, stamped_take
from mime_collect.quality.finding import SERIOUS, Finding, severity
from mime_collect.quality.glimpses import small

_NOTICED_LAG_S, _SERIOUS_LAG_S = 0.1, 0.25
_FLOW_HZ = 15  # enough for the band in which lags are measured, at half the cost of every frame
_MOST_BURSTS = 4
_LEAST_DIP = 0.15  # of a burst's misfit at its best lag; with less, the pictures ignore the joints
_WHOLE_VIEW_PX = 0.1  # a step, for three quarters of the picture
_CLEAR_LEAD = 0.3  # in misfit; arms that move alike come within this of each other
_STILLNESS_LOOKS, _CHANGED_LEVEL = 8, 15  # of 255, in any pixel of a small picture


class _Following(NamedTuple):
    """How one camera's pictures go with the joints."""

    lag_s: float | None = None
    other_arm_lead: float = 0.0  # how much better the other arm than its own explains them


def pictures_against_joints(take: Take) -> Iterator[Finding]:
    """Each camera's lag, and whether a wrist camera is on the other arm. Stamps can tell neither."""
    joint_seconds, joints = joint_samples(take)
    if len(joints) < 2:
        return
    followed: dict[str, _Following] = {}
    wrists = []
    for name, camera in take.cameras.items():
        if camera.color is not None:
            stream, side = camera.color.stream, HANDS.get(expected_link(name, camera.mount))
            followed[stream.name] = _follow(stream, side, joint_seconds, joints)
            if side:
                wrists.append(stream.name)
    swapped = _swapped({name: followed[name].other_arm_lead for name in wrists})
    for name in swapped:
        message = f"The {camera_words(name)} is on the other arm. Staff: {SWAPPED_CURE}"
        yield Finding("swapped-cameras", SERIOUS, name, 0, take.duration_s, message)
    for name, (lag_s, _) in followed.items():
        if name not in swapped and lag_s is not None and abs(lag_s) > _NOTICED_LAG_S:
            message = (
                f"The {camera_words(name)}'s pictures are {abs(lag_s) * 1000:.0f} ms "
                f"{'behind' if lag_s > 0 else 'ahead of'} the arms. Ask the staff to run mime calibrate."
            )
            level = severity(abs(lag_s) > _SERIOUS_LAG_S)
            yield Finding("skew", level, name, 0, take.duration_s, message)


def _swapped(leads: dict[str, float]) -> list[str]:
    """The surest first. Cameras swap in pairs, so one clear case also settles one that is in doubt."""
    if not any(lead > _CLEAR_LEAD for lead in leads.values()):
        return []
    suspects = (name for name, lead in leads.items() if lead > -_CLEAR_LEAD)
    return sorted(suspects, key=lambda name: -leads[name])


def _follow(stream: Stream, side: str | None, joint_seconds: Floats, joints: Floats) -> _Following:
    """`side` is the arm that should carry the camera. It reads on only while in doubt."""
    if side and _is_still(stream):
        return _Following()
    misfits: list[Floats] = []
    leads: list[float] = []
    for burst in islice(lag.bursts(stream, joint_seconds, joints, _FLOW_HZ), _MOST_BURSTS):
        if side is None:
            misfits.append(burst.misfits(joint_seconds, joints))
        else:
            by_arm = {
                name: burst.misfits(joint_seconds, joints[:, arm]) for name, arm in ARM.items()
            }
            own, (other,) = by_arm.pop(side), by_arm.values()
            misfits.append(min(own, other, key=np.min))
            if _is_carried(burst):
                leads.append(float(own.min() - other.min()))
        likeliest_s = lag.LAGS_S[np.sum(misfits, axis=0).argmin()]
        sees_nothing = np.median(misfits[-1]) - misfits[-1].min() < _LEAST_DIP
        if sum(leads) <= 0 and (sees_nothing or abs(likeliest_s) < _NOTICED_LAG_S):
            break
    # Chance adds up as the root of the bursts' number.
    lead = sum(leads) / np.sqrt(len(leads)) if leads else 0.0
    return _Following(lag.best_lag_s(misfits), lead)


def _is_still(stream: Stream) -> bool:
    """As on an idle arm, where a few keyframes spare the decoding of a whole burst."""
    looks = (small(stream.gray(row)) for row in spread_rows(stream, _STILLNESS_LOOKS))
    first = next(looks)
    return all(cv2.absdiff(first, later).max() < _CHANGED_LEVEL for later in looks)


def _is_carried(burst: lag.Burst) -> bool:
    """A camera at rest may watch the other arm, but then only part of its picture moves."""
    cells_px = np.linalg.norm(burst.flow, axis=2).mean(axis=0)
    return bool(np.quantile(cells_px, 0.25) > _WHOLE_VIEW_PX)


def _filmed_robot(take: Take) -> bool:
    return robot_take(take) and stamped_take(take)


CHECKS = (
    Check(
        pictures_against_joints,
        _filmed_robot,
        {"swapped-cameras": ("calibration-stale",), "skew": ("calibration-stale",)},
    ),
)
