"""Checks on the arms and grippers of a robot take."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from mime_collect.arrays import Floats, extent, longest_run_s, ranges, resize_to_fit, runs
from mime_collect.baxter.joints import ARM, JOINT_NAMES, LOWER_RAD, SIDES, UPPER_RAD
from mime_collect.dataset.take import Take
from mime_collect.quality.check import Check, Context, robot_take, severity
from mime_collect.quality.grasping import FINGERS_MOVED
from mime_collect.scene.changes import NOTICEABLE, color_change
from mime_collect.storage.records import MINOR, SERIOUS, Finding
from mime_collect.sync.alignment import MAX_GAP_S

_STILL_RAD = 0.05
_GAP_S, _SERIOUS_GAP_S = 0.1, 0.25
_FASTEST_RAD_S = 6.0  # half as much again as the wrists' rated speed
_JUMP_MARGIN_RAD = 0.12
_AT_LIMIT_RAD, _PAST_LIMIT_RAD = 0.01, 0.05
_STUCK_S, _STUCK_RAD_S = 0.5, 0.02
_ABRUPT_RAD_S, _HAND_MOVED_M = 0.3, 0.03
_KEPT_IDLE_S, _IDLE_S = 0.5, 1.3  # what stays around the work; what is worth cutting beyond that
_SWAY_RAD = 0.15
_PARTS = {"s": "shoulder", "e": "elbow", "w": "wrist"}


def _samples(take: Take) -> tuple[Floats, Floats]:
    """The robot's joint samples, in seconds of the take."""
    seconds, angles = take.recorded.joint_samples()
    return seconds - take.origin_s, angles


def _joint_words(index: int) -> str:
    side, joint = JOINT_NAMES[index].split("_")
    return f"{side} {_PARTS[joint[0]]} ({joint})"


def joint_gap(context: Context) -> Iterator[Finding]:
    take = context.take
    times, angles = _samples(take)
    measured = {side: np.isfinite(angles[:, arm]).all(axis=1) for side, arm in ARM.items()}
    if not any(known.any() for known in measured.values()):
        message = "Joint angles are missing. Ask the staff to run mime doctor."
        yield Finding("joint-gap", SERIOUS, "joints", 0, take.duration_s, message)
        return
    for side, known in measured.items():
        if known.any():
            yield from _gaps_of_arm(take, times[known])
        else:  # another lab's file may well be of one arm, but a Baxter reports both
            by_design = not take.streams["joints"].description.topic
            message = f"The {side} arm was not recorded."
            check = "one-arm" if by_design else "joint-gap"
            yield Finding(check, severity(not by_design), "joints", 0, take.duration_s, message)


def _gaps_of_arm(take: Take, times: Floats) -> Iterator[Finding]:
    period_s = take.streams["joints"].period_s
    # The first images are older than the first joints by the camera's latency, which is no gap.
    reference = take.recorded.reference
    edges = np.concatenate([[reference.latency_s if reference else 0.0], times, [take.duration_s]])
    lengths = np.diff(edges)
    gaps = np.flatnonzero((lengths >= _GAP_S) & (lengths > 2.5 * period_s))
    gaps = gaps[((gaps > 0) & (gaps < len(times))) | (lengths[gaps] > MAX_GAP_S)]
    if len(gaps):
        longest = float(lengths[gaps].max())
        message = f"Joint angles stopped for {longest:.1f} s. Call the staff."
        span = float(edges[gaps[0]]), float(edges[gaps[-1] + 1])
        yield Finding("joint-gap", severity(longest >= _SERIOUS_GAP_S), "joints", *span, message)


def gripper_gap(context: Context) -> Iterator[Finding]:
    """A gripper that reported, and then fell silent."""
    take = context.take
    for side, positions in zip(SIDES, take.grippers.T):
        silent = np.isnan(positions)
        silent_s = longest_run_s(take.times, silent)
        if silent_s >= _GAP_S and not silent.all():
            message = f"The {side} gripper stopped reporting for {silent_s:.1f} s. Call the staff."
            level = severity(silent_s >= _SERIOUS_GAP_S)
            yield Finding("gripper-gap", level, "grippers", *extent(take.times, silent), message)


def joint_jump(context: Context) -> Iterator[Finding]:
    take = context.take
    times, angles = _samples(take)
    steps = np.abs(np.diff(angles, axis=0))
    jumped = steps > _JUMP_MARGIN_RAD + _FASTEST_RAD_S * np.diff(times)[:, None]
    if jumped.any():
        joint = int(np.where(jumped, steps, 0).max(axis=0).argmax())
        message = f"The {_joint_words(joint)} jumped by {steps[jumped].max():.1f} rad. Move the arm smoothly."
        span = extent(times[1:], jumped.any(axis=1))
        yield Finding("joint-jump", SERIOUS, "joints", *span, message)


def joint_limit(context: Context) -> Iterator[Finding]:
    take = context.take
    times, angles = _samples(take)
    beyond = np.maximum(angles - UPPER_RAD, LOWER_RAD - angles)
    for joint, moved in enumerate(ranges(angles) > _STILL_RAD):
        past, touching = beyond[:, joint] > _PAST_LIMIT_RAD, beyond[:, joint] > -_AT_LIMIT_RAD
        is_past = past.sum() > 2  # a spike is a jump
        if is_past or (moved and longest_run_s(times, touching) > 0.25):
            message = (
                f"The {_joint_words(joint)} reached the end of its range. Turn it back, "
                "and go another way."
            )
            span = extent(times, touching)
            yield Finding("joint-limit", severity(is_past), "joints", *span, message)


def stuck_joints(context: Context) -> Iterator[Finding]:
    """Angles that keep coming but stand still, while something else shows that the arm moves."""
    take = context.take
    times = take.times
    later = np.minimum(np.searchsorted(times, times + _STUCK_S), len(times) - 1)
    for side, arm in ARM.items():
        angles = take.joints[:, arm]
        still = np.abs(angles[later] - angles).max(axis=1) < _STUCK_RAD_S * _STUCK_S
        spans = [(first, later[last]) for first, last in runs(still)]
        first, last = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
        lasts = times[last] - times[first] >= _STUCK_S
        stands = ranges(angles[first : last + 1]).max() < _STILL_RAD / 2
        if lasts and stands and _moves_all_the_same(take, side, first, last):
            message = (
                f"The {side} arm's angles stuck for {times[last] - times[first]:.1f} s. "
                "Ask the staff to run mime doctor."
            )
            # Encoders that still flicker are probably alive, and something passed the camera.
            level = severity(not ranges(angles[first + 1 : last + 1]).any())
            yield Finding("stuck-joints", level, "joints", times[first], times[last], message)


def _moves_all_the_same(take: Take, side: str, first: int, last: int) -> bool:
    hand = take.endpoints[first : last + 1, SIDES.index(side), :3]
    if ranges(hand).max() > _HAND_MOVED_M:
        return True
    # A real arm's encoders flicker, and it cannot stop from one sample to the next.
    angles, within = take.joints[:, ARM[side]], np.s_[first + 1 : last + 1]
    before = max(first - 1, 0)
    slowed_rad = np.abs(angles[first + 1] - angles[before]).max()
    was_fast = slowed_rad > _ABRUPT_RAD_S * (take.times[first + 1] - take.times[before]) / 2
    if was_fast and not ranges(angles[within]).any():
        return True
    all_frozen = not ranges(take.joints[within]).any()
    for name, camera in take.cameras.items():
        on_this_hand = camera.mount.link == f"{side}_hand" if camera.mount else side in name
        if camera.color is not None and (on_this_hand or all_frozen):
            images = camera.color[np.linspace(first + 1, last, 3).astype(int)]
            start, *others = (resize_to_fit(rgb, (160, 120)) for rgb in images)
            changed = max((color_change(start, other) > NOTICEABLE).mean() for other in others)
            if changed > (0.05 if all_frozen else 0.5):
                return True
    return False


def no_motion(context: Context) -> Iterator[Finding]:
    take = context.take
    if ranges(_samples(take)[1]).max() < _STILL_RAD:
        message = "The arms did not move. Squeeze a cuff and guide the arm."
        yield Finding("no-motion", SERIOUS, "joints", 0, take.duration_s, message)


def work_span(take: Take) -> tuple[float, float] | None:
    """From a little before the arms or fingers first move until a little after they last do."""
    valid = take.arms_valid[:, take.arms_valid.any(axis=0)].all(axis=1)
    times, held = take.times[valid], take.times[take.guided.any(axis=1)]
    # Pressing an arm's navigator sways it, so an arm that nobody holds must move further to count.
    unheld = (times < held[0]) | (times > held[-1]) if len(held) else np.zeros(len(times), bool)
    least = np.full((len(times), len(JOINT_NAMES) + len(SIDES)), float(FINGERS_MOVED))
    least[:, : len(JOINT_NAMES)] = np.where(unheld, _SWAY_RAD, _STILL_RAD / 2)[:, None]
    state = np.hstack([take.joints, take.grippers])[valid]
    left, arriving = (
        times[(np.abs(state - end) > least).any(axis=1)] for end in (state[:1], state[-1:])
    )
    if not len(left) or not len(arriving):
        return None
    first_s, last_s = sorted((float(left[0]), float(arriving[-1])))
    return max(first_s - _KEPT_IDLE_S, 0.0), min(last_s + _KEPT_IDLE_S, take.duration_s)


def idle_ends(context: Context) -> Iterator[Finding]:
    take = context.take
    start_s, end_s = work_span(take) or (0.0, take.duration_s)
    lead, tail = start_s > _IDLE_S, take.duration_s - end_s > _IDLE_S
    if lead or tail:
        keep = (start_s if lead else 0.0, end_s if tail else take.duration_s)
        message = (
            f"Nothing happens for {take.duration_s - (keep[1] - keep[0]):.1f} s at the ends. "
            "It can be trimmed."
        )
        span = (0.0 if lead else keep[1], take.duration_s if tail else keep[0])
        yield Finding("idle-ends", MINOR, "joints", *span, message, keep)


CHECKS = (
    Check(joint_gap, ["joint-gap", "one-arm"], robot_take),
    Check(gripper_gap, ["gripper-gap"], robot_take),
    Check(stuck_joints, ["stuck-joints"], robot_take),
    Check(joint_jump, ["joint-jump"], robot_take),
    Check(joint_limit, ["joint-limit"], robot_take),
    Check(no_motion, ["no-motion"], robot_take),
    Check(idle_ends, ["idle-ends"], robot_take),
)
