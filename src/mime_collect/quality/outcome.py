"""Checks on what was done to the objects, with the take by hand as the measure. Colour suffices."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import cv2
import numpy as np

from mime_collect.arrays import Mask, ranges
from mime_collect.baxter.joints import ARM, SIDES
from mime_collect.dataset.take import Take
from mime_collect.quality.finding import MINOR, SERIOUS, Finding, severity
from mime_collect.quality.glimpses import SIZE, Glimpses, differences, unmatched
from mime_collect.quality.hands import grasps, holding

_OBJECT_PX = 6
_TIME_TO_ACT_S = 1.0
_SLACKS_PX = (0, 1, 2, 3, 4, 6, 8, 11)
_NUDGED_PX, _BEYOND_CHANCE_PX = 2, 6
_SAME_PLACE = np.ones((9, 9), np.uint8)
_LIMB_PX = 150
_ARM_MOVED_RAD = 0.2


class _Change(NamedTuple):
    """What a take did to the table, as far as its last picture shows."""

    where: Mask
    distance_px: int  # about how far whatever went furthest went

    @classmethod
    def of(cls, seen: Glimpses) -> _Change:
        masks = []
        for slack_px in _SLACKS_PX:
            masks.append(differences(seen.start, seen.end.rgb, slack_px) & ~seen.end.limbs)
            if masks[-1].sum() < _OBJECT_PX:
                break
        return cls(masks[0], _SLACKS_PX[len(masks) - 1])


def _around(mask: Mask) -> Mask:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), _SAME_PLACE) > 0)


def nothing_happens(take: Take, seen: Glimpses) -> Iterator[Finding]:
    if take.duration_s < _TIME_TO_ACT_S:
        return  # its length is the fault, if anything is
    moments = (*seen.meanwhile, seen.end)
    if all(differences(seen.start, moment.rgb, 1).sum() < 5 * _OBJECT_PX for moment in moments):
        message = "Nothing happens in the picture. Do the task where the camera can see it."
        name = seen.frames.stream.name
        yield Finding("nothing-happens", SERIOUS, name, 0, take.duration_s, message)


def against_the_human(take: Take, robot: Glimpses, human: Glimpses) -> Iterator[Finding]:
    shown, done = _Change.of(human), _Change.of(robot)
    name, span = robot.frames.stream.name, (0, take.duration_s)
    # What is picked up and put back ends a little way off by chance, and that is no outcome.
    handled = any(holding(take, grasp).any() for grasp in grasps(take))
    meant = shown.distance_px >= (_BEYOND_CHANCE_PX if handled else _NUDGED_PX)
    measurable = meant and (shown.where & ~robot.end.limbs).sum() >= 0.5 * shown.where.sum()
    untouched = (done.where & _around(shown.where)).sum() < _OBJECT_PX
    ends_apart = differences(human.end.rgb, robot.end.rgb, _BEYOND_CHANCE_PX)
    ends_apart &= ~(robot.end.limbs | human.end.limbs)
    if _took_another(robot, human):
        message = "The robot moved another object than your hand did. Use the same one."
        yield Finding("different-object", SERIOUS, name, *span, message)
    elif measurable and untouched:
        message = "The object that you moved by hand is still where it began. Do the whole task."
        level = severity(not handled and shown.distance_px > _NUDGED_PX)
        yield Finding("object-unmoved", level, name, *span, message)
    elif ends_apart.sum() >= _OBJECT_PX or (
        measurable and 2 * done.distance_px < shown.distance_px
    ):
        message = "The objects do not end as in the take by hand. Do the task the same way."
        yield Finding("different-outcome", MINOR, name, *span, message)
    yield from _different_arm(take, human, name)


def _took_another(robot: Glimpses, human: Glimpses) -> bool:
    """Whether each took something from its place, and the other's was left in plain sight."""
    by_robot, by_hand = (
        unmatched(seen.start, seen.end.rgb, _NUDGED_PX) & ~seen.end.limbs for seen in (robot, human)
    )
    left = by_hand & ~_around(by_robot | robot.end.limbs)
    taken = by_robot & ~_around(by_hand | human.end.limbs)
    return all(
        part.sum() >= max(2 * _OBJECT_PX, 0.4 * whole.sum())
        for part, whole in ((left, by_hand), (taken, by_robot))
    )


def _different_arm(take: Take, human: Glimpses, stream: str) -> Iterator[Finding]:
    """A person's arm counts as the robot's on whose side it comes into the picture."""
    guided = {side for side in SIDES if ranges(take.joints[:, ARM[side]]).max() > _ARM_MOVED_RAD}
    rim = np.ones(SIZE[::-1], bool)
    rim[2:-2, 2:-2] = False
    reaching = [moment.limbs for moment in human.meanwhile if moment.limbs.sum() > _LIMB_PX]
    entries = sum((limbs & rim).sum(axis=0) for limbs in reaching) + np.zeros(SIZE[0])
    halves = [half.sum() for half in np.split(entries, 2)]
    pose = next(iter(take.cameras.values())).pose[0]
    if pose[1, 0] > 0:  # a camera that faces the robot
        halves.reverse()
    shown = {side for side, amount in zip(SIDES, halves) if amount > 0.1 * sum(halves)}
    if guided and shown and not guided & shown:
        (used,), (other,) = guided, shown
        message = f"You guided the {used} arm, but your own hand came from the robot's {other}."
        yield Finding("different-arm", MINOR, stream, 0, take.duration_s, message)
