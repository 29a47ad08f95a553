"""Checks that compare the reference camera's view at two moments."""

from __future__ import annotations

from typing import Iterator

import cv2
import numpy as np

from mime_collect.arrays import Image, Mask
from mime_collect.dataset.camera import camera_words
from mime_collect.dataset.take import Take
from mime_collect.quality import outcome
from mime_collect.quality.finding import MINOR, SERIOUS, Finding, severity
from mime_collect.quality.glimpses import Glimpses, differences, limbs, small
from mime_collect.quality.pictures import gray

_MOVED_SHARE = 0.008  # of the picture's width
_MIN_TRACKED = 15
_RESTORING_PX, _FAR_OFF_PX = 4, 8  # of a glimpse: about 3 and 6 cm
_MISPLACED_PX = 6


def _detail(luminance: Image) -> Image:
    """Clipped, so that the grain of a table outweighs the few bold objects on it."""
    smooth = cv2.blur(luminance.astype(np.float32), (3, 3))
    return np.asarray(np.clip(cv2.Laplacian(smooth, cv2.CV_32F), -3, 3))


def camera_shift(before: Image, after: Image) -> float:
    """How far the whole view has moved, as a share of its width; 0 if that cannot be told."""
    if before.shape != after.shape:
        return 0.0
    first, second = (gray(image, 320) for image in (before, after))
    corners = cv2.goodFeaturesToTrack(first, 150, 0.001, first.shape[1] / 40)
    if corners is None or len(corners) < _MIN_TRACKED:
        return 0.0
    detail, target = _detail(first), _detail(second)
    guess = corners + np.array(cv2.phaseCorrelate(detail.copy(), target.copy())[0], np.float32)
    tracked, _, _ = cv2.calcOpticalFlowPyrLK(
        first, second, corners, guess, maxLevel=1, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    motion, agreeing = cv2.estimateAffinePartial2D(corners, tracked, ransacReprojThreshold=1.5)
    if motion is None:
        return 0.0
    points = corners[agreeing.ravel() > 0, 0]
    # Corners that agree but lie close together are one moving thing, not the camera.
    if (
        len(points) < max(_MIN_TRACKED, len(corners) / 3)
        or (np.ptp(points, axis=0) < 0.4 * np.array(first.shape[::-1])).any()
    ):
        return 0.0
    # In a plain room, corners slide along edges. A true shift brings the whole pictures together.
    shifted = cv2.warpAffine(detail, motion, first.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    if np.vdot(shifted, target) <= np.vdot(detail, target):
        return 0.0
    moved = np.linalg.norm(points @ motion[:, :2].T + motion[:, 2] - points, axis=1)
    return float(np.median(moved) / first.shape[1])


def misplaced(before: Image, after: Image, slack_px: int = _RESTORING_PX) -> Mask:
    """Where two pictures of the table differ; nowhere if it is restored as well as people manage."""
    before, after = small(before), small(after)
    marked = differences(before, after, slack_px) & ~limbs(before, after)
    return marked if marked.sum() >= _MISPLACED_PX else np.zeros_like(marked)


def scene_and_camera(take: Take, human: Take | None, earlier: Take | None) -> Iterator[Finding]:
    """Holds a robot take against its `human` take, and a demo's first take against an `earlier` one."""
    if take.reference_color is None:
        return
    seen = Glimpses(take.reference_color)
    name, span = seen.frames.stream.name, (0, take.duration_s)
    camera, cure = camera_words(name), "Ask the staff to check its mount."
    steady = camera_shift(seen.first, seen.last) <= _MOVED_SHARE
    if not steady:
        yield Finding(
            "camera-moved", MINOR, name, *span, f"The {camera} moved during the take. {cure}"
        )
    if take.kind == "human":
        yield from outcome.nothing_happens(take, seen)
    if human and human.reference_color:
        by_hand = Glimpses(human.reference_color)
        if camera_shift(by_hand.first, seen.first) > _MOVED_SHARE:
            message = f"The {camera} moved after the take by hand. {cure}"
            yield Finding("camera-moved", SERIOUS, name, *span, message)
        elif misplaced(by_hand.start, seen.start).any():
            message = (
                "The objects do not start as in the take by hand. Put them back as in the picture."
            )
            level = severity(misplaced(by_hand.start, seen.start, _FAR_OFF_PX).any())
            yield Finding("scene-changed", level, name, *span, message)
        elif steady:
            yield from outcome.against_the_human(take, seen, by_hand)
        return
    before = earlier.reference_color if earlier else None
    if before and camera_shift(before[0], seen.first) > _MOVED_SHARE:
        message = f"The {camera} has moved since the last demo. {cure}"
        yield Finding("camera-moved", MINOR, name, *span, message)
