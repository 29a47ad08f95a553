"""Checks that compare the reference camera's view at two moments: has it moved, or have the objects?

The take by hand is the measure for what the robot did to the objects. Depth helps, and
colour suffices.
"""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from mime_collect.arrays import Floats, Image, Indices, resize_to_fit
from mime_collect.dataset.camera import camera_words
from mime_collect.dataset.frames import Frames
from mime_collect.dataset.lens import Lens
from mime_collect.dataset.take import Take
from mime_collect.quality.check import Check, Context, severity
from mime_collect.quality.grasping import grasps, holding
from mime_collect.quality.images import gray
from mime_collect.scene.changes import Changes
from mime_collect.scene.masks import grown
from mime_collect.scene.view import TableView
from mime_collect.storage.records import MINOR, SERIOUS, Finding

_TEXTURE_WIDTH, _WINDOW = 320, (21, 21)
_LEAST_LIKENESS = 0.8
_LEAST_POINTS = 12
_AGREEING_PX = 1.0
_USUAL_FOCAL = 0.82  # of the image's width, as a Kinect's
_TURNED_DEG = 0.55
_FAR_OFF_M = 0.06
_TIME_TO_ACT_S = 1.0
_MEANWHILE_FRAMES = 10
_NUDGED_M, _BEYOND_CHANCE_M, _SAME_PLACE_M = 0.01, 0.05, 0.03
_ELSEWHERE_M = 0.08
_OF_A_REPLAY = {
    "scene-changed": "The objects did not start as in the guided take.",
    "different-object": "The robot moved another object than in the guided take.",
    "object-unmoved": "The object is still where it began.",
    "different-outcome": "The objects do not end as in the guided take.",
    "outcome-hidden": "The object cannot be seen at the end.",
}
NEED_A_VIEW = ("camera-moved", "nothing-happens", *_OF_A_REPLAY)  # all that is found here


def _texture(gray: Image) -> Image:
    """What stays of an image under other light."""
    thumbnail = resize_to_fit(gray, (_TEXTURE_WIDTH, len(gray))).astype(np.float32)
    detail = cv2.GaussianBlur(thumbnail, (0, 0), 1) - cv2.GaussianBlur(thumbnail, (0, 0), 6)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 10)) + 1
    return np.asarray(np.clip(128 + 50 * detail / contrast, 0, 255), np.uint8)


def _matches(first: Image, second: Image) -> Floats:
    """(N, 2, 2): pixels of both that look alike. Arms and objects that have moved do not."""
    corners = cv2.goodFeaturesToTrack(first, 300, 0.01, 10)
    if corners is None:
        return np.empty((0, 2, 2))
    tracked = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), winSize=_WINDOW)[0]
    pairs = np.hstack([corners, tracked]).astype(float)

    def likeness(one: Floats, other: Floats) -> float:
        patch = cv2.getRectSubPix(first, _WINDOW, tuple(one))
        found = cv2.getRectSubPix(second, _WINDOW, tuple(other))
        return float(cv2.matchTemplate(patch, found, cv2.TM_CCOEFF_NORMED).item())

    inside = ((pairs >= 0) & (pairs < first.shape[::-1])).all(axis=(1, 2))
    alike = [pair for pair in pairs[inside] if likeness(*pair) > _LEAST_LIKENESS]
    return np.reshape(alike, (-1, 2, 2))


def view_turn_deg(before: Image, after: Image, lens: Lens | None = None) -> float:
    """Between two grey images through `lens`; 0 unless a turn clearly explains them better."""
    if before.shape != after.shape:
        return 0.0
    first, second = _texture(before), _texture(after)
    pixels, (height, width) = _matches(first, second), first.shape
    usual = Lens(width, height, _USUAL_FOCAL * width, _USUAL_FOCAL * width, width / 2, height / 2)
    lens = lens.resized(width, height) if lens else usual
    if len(pixels) < _LEAST_POINTS:
        return 0.0
    rays = np.pad(lens.rays(pixels), ((0, 0), (0, 0), (0, 1)), constant_values=1)
    old, new = np.moveaxis(rays / np.linalg.norm(rays, axis=2, keepdims=True), 1, 0)

    def agreeing(turn: Rotation) -> Indices:
        return np.flatnonzero(
            np.linalg.norm(turn.apply(old) - new, axis=1) * lens.fx < _AGREEING_PX
        )

    fewest = max(_LEAST_POINTS, 2 * len(agreeing(Rotation.identity())))
    if len(old) < fewest:
        return 0.0
    trials = np.random.default_rng(0).integers(len(old), size=(40, 3))
    distinct = [rows for rows in trials if len(set(rows)) > 1]
    most = max((agreeing(Rotation.align_vectors(new[r], old[r])[0]) for r in distinct), key=len)
    # Points that agree but lie close together are one object that moved, not the camera.
    if len(most) < fewest or np.ptp(pixels[most, 0], axis=0).max() < 0.4 * lens.width:
        return 0.0
    return float(np.degrees(Rotation.align_vectors(new[most], old[most])[0].magnitude()))


def _has_turned(before: Image, after: Image) -> bool:
    return view_turn_deg(gray(before, _TEXTURE_WIDTH), gray(after, _TEXTURE_WIDTH)) > _TURNED_DEG


def scene_and_camera(context: Context) -> Iterator[Finding]:
    """Holds a robot take against its `human` take, and a demo's first take against an `earlier` one."""
    take, human, earlier = context
    if (frames := take.reference_color) is None:
        return
    name, span, first = frames.stream.name, (0, take.duration_s), frames[0]
    camera, cure = camera_words(name), "Ask the staff to check its mount."
    steady = not _has_turned(first, frames[-1])
    if not steady:
        message = f"The {camera} moved during the take. {cure}"
        yield Finding("camera-moved", MINOR, name, *span, message)
    if take.kind == "human" and take.duration_s >= _TIME_TO_ACT_S and not _shows_motion(frames):
        message = "Nothing happens in the image. Do the task where the camera can see it."
        yield Finding("nothing-happens", SERIOUS, name, *span, message)
    if human and human.reference_color:
        if _has_turned(human.reference_color[0], first):
            after = "the guided take" if take.hands_off else "the take by hand"
            message = f"The {camera} moved after {after}. {cure}"
            yield Finding("camera-moved", SERIOUS, name, *span, message)
        elif fault := _against_the_human(take, human, steady):
            message = _OF_A_REPLAY[fault.check] if take.hands_off else fault.message
            yield Finding(fault.check, severity(fault.serious), name, *span, message)
        return
    before = earlier.reference_color if earlier else None
    if before and _has_turned(before[0], first):
        message = f"The {camera} has moved since the last demo. {cure}"
        yield Finding("camera-moved", MINOR, name, *span, message)


def _shows_motion(frames: Frames) -> bool:
    stream, start = frames.stream, TableView(frames[0])
    rows = np.linspace(0, len(stream) - 1, _MEANWHILE_FRAMES + 2)[1:].astype(int)
    keys = np.flatnonzero(stream.messages["key"])
    if len(keys) > _MEANWHILE_FRAMES:  # they cost a fifth as much to decode
        rows[:-1] = keys[np.searchsorted(keys, rows[:-1], "right") - 1]
    return any(Changes(start, TableView(stream[row])).has_motion for row in np.unique(rows))


class _Fault(NamedTuple):
    check: str
    serious: bool
    message: str


def _against_the_human(take: Take, human: Take, steady: bool) -> _Fault | None:
    by_hand, by_robot = human.view(0), take.view(0)
    starts = Changes(by_hand, by_robot)
    if starts.moved().any():
        message = "The objects do not start as in the take by hand. Put them back as in the image."
        return _Fault("scene-changed", bool(starts.moved(_FAR_OFF_M).any()), message)
    if not steady or by_hand.small.shape != by_robot.small.shape:
        return None
    handled = any(holding(take, grasp).any() for grasp in grasps(take))
    return _outcome((by_hand, human.view(-1)), (by_robot, take.view(-1)), handled)


def _outcome(
    human: Sequence[TableView], robot: Sequence[TableView], handled: bool
) -> _Fault | None:
    """From the first and last view of each take."""
    shown, done, ends = Changes(*human), Changes(*robot), Changes(human[1], robot[1])
    vacated, near_px = shown.gone(0), _SAME_PLACE_M / shown.pixel_m
    shown_m, done_m = shown.furthest_m(), done.furthest_m()
    # What is picked up and put back ends a little way off by chance, and that is no outcome.
    meant = shown_m >= (_BEYOND_CHANCE_M if handled else _NUDGED_M) and vacated.any()
    seen = meant and done.hidden[vacated].mean() < 0.5
    if seen and not (done.moved(0) & grown(vacated, near_px)).any():
        if (done.gone(_NUDGED_M) & ~grown(shown.hidden | shown.moved(0), near_px)).any():
            message = "The robot moved another object than your hand did. Use the same one."
            return _Fault("different-object", True, message)
        message = "The object that you moved by hand is still where it began. Do the whole task."
        return _Fault("object-unmoved", shown_m > _NUDGED_M, message)
    apart_m = ends.furthest_m()
    fell_short = seen and apart_m >= _SAME_PLACE_M and 2 * done_m <= shown_m
    if fell_short or apart_m >= _BEYOND_CHANCE_M:
        message = "The objects do not end as in the take by hand. Do the task the same way."
        return _Fault("different-outcome", bool(fell_short or apart_m >= _ELSEWHERE_M), message)
    if meant and not seen:
        message = "The object cannot be seen at the end. Move the arm clear before you finish."
        return _Fault("outcome-hidden", False, message)
    return None


CHECKS = (Check(scene_and_camera, NEED_A_VIEW),)
