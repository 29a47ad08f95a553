"""How far a calibrated camera's points on the table are likely to be from their true places."""

from __future__ import annotations

import math

import numpy as np

from mime_collect.arrays import Floats
from mime_collect.baxter.joints import ARM
from mime_collect.baxter.kinematics import arm_frames, solve_ik
from mime_collect.baxter.mount import HANDS, Link
from mime_collect.calibration.board import MARKS_M
from mime_collect.calibration.fitting import Values, rms_mm, transform_points
from mime_collect.calibration.observations import RobotMotion
from mime_collect.calibration.rig_fit import FittedCamera

WORK_AREA_M = np.array([0.25, 0.45])  # each way from the board, along the base's x and y
_HAND_POSES = 24


def arm_error_mm(camera: FittedCamera) -> float:
    """How far along the table a hand's views still misplace the board. Depth tells the height."""
    values = camera.fit.values
    misplaced = camera.misplacements(values)[camera.inliers(values)]
    return rms_mm((transform_points(misplaced, MARKS_M) - MARKS_M)[..., :2])


def cloud_error_mm(camera: FittedCamera, link: Link, robot: RobotMotion, hidden_mm: float) -> float:
    """The root mean square over the work area.

    It joins the fit's own doubt, the errors left in the arm and in depth, and `hidden_mm`: the arms'
    errors that the fit took for something else, and so passed on to every camera.
    """
    values, depths = camera.fit.values, camera.depths
    parts_mm = [_doubt_mm(camera, link, robot), hidden_mm]
    if link in HANDS:
        parts_mm.append(arm_error_mm(camera))
    if depths is not None:
        lenses = camera.link_poses(values, depths.seconds) @ camera.depth_mount(values)
        places = transform_points(lenses, depths.points[:, None])[:, 0]
        worked = (np.abs(places - camera.fit.board(values)[:3, 3])[:, :2] < WORK_AREA_M).all(axis=1)
        parts_mm.append(rms_mm((camera.depth_errors(values, depths) * depths.points.T).T[worked]))
    return math.hypot(*parts_mm)


def _doubt_mm(camera: FittedCamera, link: Link, robot: RobotMotion) -> float:
    """How far the work area's points move as the unknowns vary by what the fit cannot exclude.

    Without depth, a point is where its pixel's ray meets the table.
    """
    fit, fitted = camera.fit, camera.fit.values
    has_depth = camera.depths is not None
    seconds = camera.views.track.seconds
    joints, pans = robot.angles(np.quantile(seconds, np.linspace(0, 1, _HAND_POSES)))
    board = fit.board(fitted)
    if link in HANDS:
        joints = _over_work_area(joints, HANDS[link], board)

    def lens_poses(values: Values) -> Floats:
        mount = camera.depth_mount(values) if has_depth else camera.mount(values)
        return robot.posed(link, joints, pans, values["joints"]) @ mount

    grid = np.mgrid[-1:1:9j, -1:1:13j, 0:1].reshape(3, -1).T * [*WORK_AREA_M, 0] + board[:3, 3]
    points, lens = transform_points(np.linalg.inv(lens_poses(fitted)), grid), camera.views.lens
    pixels = lens.project(points)
    visible = ((pixels > 0) & (pixels < lens[:2])).all(axis=2)
    rows, seen = np.nonzero(visible)[0], points[visible]

    def places(values: Values) -> Floats:
        lenses = lens_poses(values)[rows]
        rays = (lenses[:, :3, :3] @ camera.depth_points(values, seen)[..., None])[..., 0]
        if not has_depth:
            table = np.linalg.inv(fit.board(values))[2]
            rays *= (lenses[:, :, 3] @ table / -(rays @ table[:3]))[:, None]
        return np.asarray(lenses[:, :3, 3] + rays)

    return float(1000 * np.sqrt(3 * fit.variances(places).mean()))


def _over_work_area(joints: Floats, side: str, board: Floats) -> Floats:
    """The same poses of a hand, moved about its own half of the work area."""
    tips = arm_frames(side, joints[:, ARM[side]])[:, -1]
    shares = np.random.default_rng(0).uniform([-0.8, 0], 0.8, (len(joints), 2))
    tips[:, :2, 3] = board[:2, 3] + shares * WORK_AREA_M * [1, 1 if side == "left" else -1]
    moved = joints.copy()
    moved[:, ARM[side]] = solve_ik(side, tips, joints[:, ARM[side]])
    return moved
