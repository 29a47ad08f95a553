"""Checks that each camera is where its calibration says, as late as it says, and on the right arm."""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

import cv2
import numpy as np

from mime_collect.arrays import Floats, Image, resize_to_fit
from mime_collect.baxter.joints import ARM
from mime_collect.baxter.mount import HANDS
from mime_collect.baxter.table import Table
from mime_collect.calibration import lag
from mime_collect.calibration.depth import LEAST_PLANE_POINTS, NEARLY_LEVEL, main_plane
from mime_collect.calibration.fitting import transform_points
from mime_collect.calibration.observations import (
    depth_views,
    labelled_side,
    link_poses_at,
    spread_rows,
)
from mime_collect.calibration.refusals import SWAPPED_CURE
from mime_collect.dataset.camera import Camera, camera_words
from mime_collect.dataset.stream import Stream
from mime_collect.dataset.take import Take
from mime_collect.errors import DamagedError
from mime_collect.quality.check import Check, Context, robot_take, severity, stamped_take
from mime_collect.quality.scene import view_turn_deg
from mime_collect.storage.records import SERIOUS, Finding

_LEAST_TURN_DEG, _LEAST_HEIGHT_M = 0.5, 0.012
_STATED_TURN_DEG, _STATED_HEIGHT_M = 1.2, 0.025  # a rig file's figures come from a ruler
_STRAY_TILT_RAD = np.radians(1)  # a plane that tilts so much more than the others is an object's
_DAMPING = 0.03  # keeps noise from passing for a turn that the views hardly show

_NOTICED_LAG_S, _SERIOUS_LAG_S = 0.1, 0.25
_FLOW_HZ = 15  # enough for the band in which lags are measured, at half the cost of every frame
_MOST_BURSTS = 4
_LEAST_DIP = 0.15  # of a burst's misfit at its best lag; with less, the images ignore the joints
_WHOLE_VIEW_PX = 0.1  # a step, for three quarters of the image
_CLEAR_LEAD = 0.3  # in misfit; arms that move alike come within this of each other
_STILLNESS_FRAMES, _CHANGED_LEVEL = 8, 15  # of 255, in any pixel of a thumbnail


def stale_calibration(context: Context) -> Iterator[Finding]:
    take = context.take
    for name, camera in take.cameras.items():
        fault = _table_misplaced(take, camera) or _view_turned(take, camera)
        if fault:
            level = severity(take.recorded.calibration_of(name) is not None)
            message = f"The {camera_words(name)} {fault}. Ask the staff to run mime calibrate."
            stream = f"{name}/color" if camera.color else f"{name}/depth"
            yield Finding("calibration-stale", level, stream, 0, take.duration_s, message)


def _table_misplaced(take: Take, camera: Camera) -> str:
    """Depth must show the table where it was measured, as nearly as the calibration's error allows."""
    table, mount = take.table, camera.depth_mount
    if table is None or mount is None:
        return ""
    calibrated = take.recorded.calibration_of(camera.name)
    clouds, errors = [], []
    surface = (take.calibration and take.calibration.surface) or (0, 0, table.height_m)
    for seconds, points in depth_views(take, camera, mount.link, 5 if mount.link in HANDS else 3):
        lens = link_poses_at(take, mount.link, np.array([seconds]))[0] @ mount.matrix
        clouds.append(transform_points(lens, points))
        if error := _table_error(table, surface, lens, clouds[-1]):
            errors.append(error)
    if not errors and _misses_table(clouds, mount.link in HANDS):
        return "does not see the table where its mount says"
    if len(errors) < 2:
        return ""
    # Something flat may hide the table in most of them, so the best height counts.
    height_m = min((error.height_m for error in errors), key=abs)
    turn_deg, distance_m = _lens_turn_deg(errors), np.median([e.distance_m for e in errors])
    most_deg, most_m = _STATED_TURN_DEG, _STATED_HEIGHT_M
    if calibrated:
        error_m = calibrated.error_mm / 1000
        if calibrated.lens is None:
            error_m *= 1.5  # releases that refined no lens told only how well the views agreed
        most_deg = max(_LEAST_TURN_DEG, np.degrees(1.5 * error_m / distance_m))
        most_m = max(_LEAST_HEIGHT_M, 2 * error_m)
    if turn_deg > most_deg:
        return f"has turned by {turn_deg:.1f}°, or the table is tilted"
    if abs(height_m) > most_m:
        way = "high" if height_m > 0 else "low"
        return f"sees the table {abs(height_m) * 1000:.0f} mm too {way}"
    return ""


def _misses_table(clouds: Sequence[Floats], on_hand: bool) -> bool:
    """For clouds that show no table. A hand may point past it, but then at a level floor."""
    if on_hand:
        planes = [main_plane(cloud, least_up=0) for cloud in clouds]
        return bool(planes) and all(plane and plane.normal[2] < NEARLY_LEVEL for plane in planes)
    return any(len(cloud) >= LEAST_PLANE_POINTS for cloud in clouds)


class _TableError(NamedTuple):
    """Of the table in one frame. Vectors are in the lens's frame."""

    up: Floats  # its normal, by the calibration
    tilt: Floats  # the rotation vector from that to the normal that is seen
    height_m: float  # above its place
    distance_m: float


def _table_error(
    table: Table, surface: Sequence[float], lens: Floats, placed: Floats
) -> _TableError | None:
    lowest, highest = np.transpose([table.x_m, table.y_m, table.height_m + np.array([-0.2, 0.2])])
    plane = main_plane(placed[((placed > lowest) & (placed < highest)).all(axis=1)])
    if plane is None:
        return None
    a, b, c = np.subtract(plane.surface, surface)
    height_m = a * plane.centre[0] + b * plane.centre[1] + c
    up, seen = np.array([[-surface[0], -surface[1], 1], plane.normal]) @ lens[:3, :3]
    return _TableError(up, np.cross(up, seen), height_m, math.dist(plane.centre, lens[:3, 3]))


def _lens_turn_deg(errors: Sequence[_TableError]) -> float:
    """The one turn of the lens that best explains all the tilts.

    A view shows no turn about the table's normal, but a hand's next view has another normal.
    """
    ups, tilts = np.array([error[:2] for error in errors]).transpose(1, 0, 2)
    usual = np.median(tilts, axis=0)
    strays = np.linalg.norm(tilts - usual, axis=1)
    of_table = strays <= max(_STRAY_TILT_RAD, np.linalg.norm(usual), np.median(strays))
    shown = np.eye(3) - ups[of_table].T @ ups[of_table] / of_table.sum()
    turn = np.linalg.solve(shown + _DAMPING * np.eye(3), tilts[of_table].mean(axis=0))
    return float(np.degrees(np.linalg.norm(turn)) * (1 + _DAMPING))


def _view_turned(take: Take, camera: Camera) -> str:
    """A fixed camera must see the room as it did then. This shows a turn that leaves the table level."""
    calibration, calibrated = take.calibration, take.recorded.calibration_of(camera.name)
    layout = take.recorded.layout
    if not (layout and calibration and calibrated and camera.color and camera.lens):
        return ""
    if calibrated.mount.link in HANDS:
        return ""
    recording = layout.calibrations / calibration.recording
    try:
        then, pan_rad = _room_when_calibrated(recording, camera.name)
    except (DamagedError, FileNotFoundError):
        return ""  # an export leaves it out, and `mime verify` tells of damage
    # A pan turns the view too, and shifts it a little more since the camera is off the axis.
    panned_rad = abs(take.head_pan[0] - pan_rad) if calibrated.mount.link == "head" else 0
    turn_deg = view_turn_deg(then, camera.color.stream.gray(0), camera.lens)
    if turn_deg > _LEAST_TURN_DEG + 1.3 * np.degrees(panned_rad):
        return f"has turned by {turn_deg:.1f}°, or the table has moved"
    return ""


@lru_cache(maxsize=4)
def _room_when_calibrated(recording: Path, camera: str) -> tuple[Image, float]:
    """An image from which the waving arms have mostly gone, and the head's pan."""
    take = Take(recording)
    stream = take.streams[f"{camera}/color"]
    images = np.sort([stream.gray(row) for row in spread_rows(stream, 5)], axis=0)
    return images[len(images) // 2], float(np.median(take.head_pan))


class _Agreement(NamedTuple):
    """How one camera's images go with the joints."""

    lag_s: float | None = None
    other_arm_lead: float = 0.0  # how much better the other arm than its own explains them


def images_against_joints(context: Context) -> Iterator[Finding]:
    """Each camera's lag, and whether a wrist camera is on the other arm. Stamps can tell neither."""
    take = context.take
    joint_seconds, joints = take.recorded.joint_samples(complete=True)
    if len(joints) < 2:
        return
    agreements: dict[str, _Agreement] = {}
    wrists = []
    for name, camera in take.cameras.items():
        if camera.color is not None:
            stream = camera.color.stream
            side = HANDS.get(camera.mount.link) if camera.mount else labelled_side(name)
            agreements[stream.name] = _agreement(stream, side, joint_seconds, joints)
            if side:
                wrists.append(stream.name)
    swapped = _swapped({name: agreements[name].other_arm_lead for name in wrists})
    for name in swapped:
        message = f"The {camera_words(name)} is on the other arm. Staff: {SWAPPED_CURE}"
        yield Finding("swapped-cameras", SERIOUS, name, 0, take.duration_s, message)
    for name, (lag_s, _) in agreements.items():
        if name not in swapped and lag_s is not None and abs(lag_s) > _NOTICED_LAG_S:
            message = (
                f"The {camera_words(name)}'s images are {abs(lag_s) * 1000:.0f} ms "
                f"{'behind' if lag_s > 0 else 'ahead of'} the arms. Ask the staff to run mime calibrate."
            )
            level = severity(abs(lag_s) > _SERIOUS_LAG_S)
            yield Finding("skew", level, name, 0, take.duration_s, message)


def _swapped(leads: dict[str, float]) -> list[str]:
    """The surest first. Cameras swap in pairs, so they count together, unless one is beyond doubt."""
    if sum(leads.values()) <= _CLEAR_LEAD and max(leads.values(), default=0) <= 2 * _CLEAR_LEAD:
        return []
    suspects = (name for name, lead in leads.items() if lead > -_CLEAR_LEAD)
    return sorted(suspects, key=lambda name: -leads[name])


def _agreement(
    stream: Stream, side: str | None, joint_seconds: Floats, joints: Floats
) -> _Agreement:
    """`side` is the arm that should carry the camera. It reads on only while in doubt."""
    if side and _is_still(stream):
        return _Agreement()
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
                # Frames that come unevenly, as on a busy computer, let chance favour either arm.
                steps_s = np.diff(burst.seconds)
                unevenness = steps_s.std() / steps_s.mean()
                leads.append(float((own.min() - other.min()) / (1 + unevenness)))
        likeliest_s = lag.LAGS_S[np.sum(misfits, axis=0).argmin()]
        sees_nothing = np.median(misfits[-1]) - misfits[-1].min() < _LEAST_DIP
        if sum(leads) <= 0 and (sees_nothing or abs(likeliest_s) < _NOTICED_LAG_S):
            break
    # Chance adds up as the root of the bursts' number.
    lead = sum(leads) / np.sqrt(len(leads)) if leads else 0.0
    return _Agreement(lag.best_lag_s(misfits), lead)


def _is_still(stream: Stream) -> bool:
    """As on an idle arm, where a few keyframes spare the decoding of a whole burst."""
    rows = spread_rows(stream, _STILLNESS_FRAMES)
    thumbnails = (resize_to_fit(stream.gray(row), (160, 120)) for row in rows)
    first = next(thumbnails)
    return all(cv2.absdiff(first, later).max() < _CHANGED_LEVEL for later in thumbnails)


def _is_carried(burst: lag.Burst) -> bool:
    """A camera at rest may watch the other arm, but then only part of its image moves."""
    cells_px = np.linalg.norm(burst.flow, axis=2).mean(axis=0)
    return bool(np.quantile(cells_px, 0.25) > _WHOLE_VIEW_PX)


def _stamped_robot_take(take: Take) -> bool:
    return robot_take(take) and stamped_take(take)


CHECKS = (
    Check(images_against_joints, ["swapped-cameras", "skew"], _stamped_robot_take),
    Check(stale_calibration, ["calibration-stale"], stamped_take),
)
