"""From a recording of the board to a calibration of the whole rig."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np

from mime_collect.arrays import Floats
from mime_collect.baxter.mount import HANDS, Link, Mount
from mime_collect.calibration import depth, lag, links, refusals, touches
from mime_collect.calibration.accuracy import arm_error_mm, cloud_error_mm
from mime_collect.calibration.fitting import RefusedError, transform_points
from mime_collect.calibration.hand_eye import central_pose, rough_mount, unpaused
from mime_collect.calibration.observations import RobotMotion, board_views, depth_views
from mime_collect.calibration.rig_fit import FittedCamera, RigFit
from mime_collect.calibration.views import BoardViews
from mime_collect.dataset.calibration import Calibration, CameraCalibration
from mime_collect.dataset.camera import Camera, camera_words
from mime_collect.dataset.take import Take
from mime_collect.runtime.progress import progress
from mime_collect.storage.records import new_id, now_iso

_log = logging.getLogger(__name__)
_LAG_BURSTS = 30
_HIDDEN_PER_LEFT = 1.5  # the arms' errors that a fit absorbs, by those it leaves, on drawn rigs
_KNOWN_LATENCY_S = 0.02
_FIXED_DEPTH_ROWS = 25  # what all of a fixed camera's depth is worth, since its errors stay put


@dataclass
class _PlacedCamera:
    camera: Camera
    link: Link
    fitted: FittedCamera
    latency_s: float | None = None  # by optical flow, for a camera on no hand
    depth_frames: list[tuple[float, Floats]] = field(default_factory=list)


def solve(take: Take) -> Calibration:
    """For the take's station, from its start on. Raises `RefusedError` rather than give a poor one."""
    robot = RobotMotion(take)
    if len(robot.seconds) < 2:
        raise RefusedError("The recording has no joint angles.", "Run `mime doctor`.")
    cameras = progress(_color_cameras(take), "Finding the board", unit="camera")
    views = {camera.name: _views(take, camera) for camera in cameras}
    # The hands place the board, which then places the other cameras and tells which depth is table.
    fit, placed = _place_board(take, robot, views)
    for name in views:
        if name not in placed:
            placed[name] = _place_fixed_camera(take.cameras[name], robot, views[name], fit)
        _add_depth(take, placed[name])
    for _ in progress(range(4), "Fitting", unit="round"):
        fit.solve(rounds=1)
    _check(fit, placed)
    values, start_ns = fit.values, take.description.start_ns
    board, clouds = fit.board(values), [c for each in placed.values() for c in _clouds(each)]
    left_mm = [arm_error_mm(each.fitted) for each in placed.values() if each.link in HANDS]
    hidden_mm = _HIDDEN_PER_LEFT * min(left_mm, default=0.0)
    return Calibration(
        id=new_id(),
        created=now_iso(),
        station=take.description.host,
        simulated=take.description.simulated,
        recording=take.path.name,
        recorded_ns=start_ns,
        since_ns=start_ns,
        until_ns=None,
        cameras={name: _calibration_of(placed[name], robot, hidden_mm) for name in views},
        robot_model=robot.model.model_copy(
            update={"joint_offsets_rad": tuple(values["joints"].tolist())}
        ),
        table=depth.measure_table(board, clouds, take.table),
        surface=depth.Plane(board[:3, 3], board[:3, 2]).surface,
    )


def _color_cameras(take: Take) -> list[Camera]:
    expected = take.description.expected
    for name, camera in take.cameras.items():
        if camera.color is None and f"{name}/color" in expected:
            raise RefusedError(f"The {camera_words(name)} sent no images.", "Run `mime doctor`.")
        if camera.color is None:
            _log.warning("the %s has no colour, so it cannot see the board", camera_words(name))
        elif camera.lens is None:
            raise refusals.no_lens(name)
    return [camera for camera in take.cameras.values() if camera.color]


def _views(take: Take, camera: Camera) -> BoardViews:
    assert camera.color
    assert camera.lens
    views = board_views(take, camera.color.stream, camera.lens)
    refusals.check_views(camera.name, len(views.track.seconds), refusals.LEAST_FIXED_VIEWS)
    return views


def _place_board(
    take: Take, robot: RobotMotion, views: dict[str, BoardViews]
) -> tuple[RigFit, dict[str, _PlacedCamera]]:
    """A first fit: of the cameras on the hands, or with none, of the touches."""
    fit, placed = None, {}
    for name, own in views.items():
        if carried := links.carrying_hand(take.cameras[name], own.track, robot):
            link, latency_s = carried
            hands = robot.link_poses(link, own.track.seconds - latency_s)
            rows = unpaused(hands)
            hands, moving = hands[rows], own.select(rows)
            mount = rough_mount(hands, moving.track.poses)
            fit = fit or RigFit(central_pose(hands @ mount @ moving.track.poses))
            fitted = FittedCamera(fit, name, partial(robot.link_poses, link), moving, latency_s)
            fitted.add_moving_views(mount)
            placed[name] = _PlacedCamera(take.cameras[name], link, fitted)
    fit = fit or touches.fit_touches(take, robot)
    fit.solve(rounds=3)
    return fit, placed


def _place_fixed_camera(
    camera: Camera, robot: RobotMotion, views: BoardViews, fit: RigFit
) -> _PlacedCamera:
    assert camera.color
    link = links.fixed_link(camera, views.track, robot, fit.board(fit.values))
    bursts = islice(lag.bursts(camera.color.stream, robot.seconds, robot.joints), _LAG_BURSTS)
    latency_s = lag.precise_lag_s(list(bursts), robot.seconds, robot.joints)
    fitted = FittedCamera(fit, camera.name, partial(robot.link_poses, link), views, latency_s or 0)
    fitted.add_fixed_views()
    return _PlacedCamera(camera, link, fitted, latency_s)


def _add_depth(take: Take, placed: _PlacedCamera) -> None:
    camera, fitted, on_hand = placed.camera, placed.fitted, placed.link in HANDS
    if camera.depth is None:
        return
    values, stated = fitted.fit.values, depth.stated_offset(camera)
    offset = np.eye(4) if stated is None else stated
    count, across = (30, 64) if on_hand else (8, 160)
    frames = list(depth_views(take, camera, placed.link, count, fitted.latency_s(values), across))
    mount = fitted.mount(values) @ offset
    lenses = fitted.link_poses(values, np.array([seconds for seconds, _ in frames])) @ mount
    if on_hand and frames:
        rows = unpaused(lenses)
        frames, lenses = [frames[row] for row in rows], lenses[rows]
    depths = depth.table_depths(frames, np.linalg.inv(fitted.fit.board(values)) @ lenses)
    if depths is None or (stated is None and not on_hand):
        name = camera_words(camera.name)
        _log.warning("the depth of the %s could not be held against the board", name)
        return
    # A hand's tilting shows where a lens of its own is. Each frame gives a plane: three numbers.
    fitted.add_depths(
        depths,
        offset,
        shares_lens=camera.depth_shares_lens,
        movable=on_hand and not camera.depth_shares_lens,
        independent_rows=3 * len(np.unique(depths.seconds)) if on_hand else _FIXED_DEPTH_ROWS,
    )
    placed.depth_frames = frames


def _check(fit: RigFit, placed: dict[str, _PlacedCamera]) -> None:
    """Causes come before the symptoms that they would also give."""
    values = fit.values
    for name, each in placed.items():
        refusals.check_steady(name, each.fitted.misplacements(values))
    for name, each in placed.items():
        refusals.check_lens(name, each.fitted.views.lens, each.fitted.lens(values))
    for name, each in placed.items():
        if each.link in HANDS:
            refusals.check_outliers(name, each.fitted.inliers(values))
    refusals.check_joints(values["joints"])
    refusals.check_board(fit.board(values), 1 + float(values["print"][0]))


def _clouds(placed: _PlacedCamera) -> list[tuple[Floats, Floats]]:
    """For each depth frame, the lens's position and its points in the base frame."""
    fitted, values, clouds = placed.fitted, placed.fitted.fit.values, []
    for seconds, points in placed.depth_frames:
        lens = fitted.link_poses(values, np.array([seconds]))[0] @ fitted.depth_mount(values)
        clouds.append((lens[:3, 3], transform_points(lens, fitted.depth_points(values, points))))
    return clouds


def _calibration_of(
    placed: _PlacedCamera, robot: RobotMotion, hidden_mm: float
) -> CameraCalibration:
    fitted, link, values = placed.fitted, placed.link, placed.fitted.fit.values
    error_mm = cloud_error_mm(fitted, link, robot, hidden_mm)
    refusals.check_error(placed.camera.name, error_mm, values["joints"])
    mount, depth_mount = fitted.mount(values), None
    if fitted.depths is not None:
        depth_mount = Mount.from_matrix(link, fitted.depth_mount(values))
    elif (offset := depth.stated_offset(placed.camera)) is not None:
        depth_mount = Mount.from_matrix(link, mount @ offset)
    latency_s = placed.latency_s
    doubt_s = fitted.fit.variances(lambda values: np.array([fitted.latency_s(values)]))[0] ** 0.5
    if link in HANDS and doubt_s < _KNOWN_LATENCY_S:  # views of a hand at rest do not show it
        latency_s = fitted.latency_s(values)
    return CameraCalibration(
        mount=Mount.from_matrix(link, mount),
        depth_mount=depth_mount,
        latency_s=latency_s,
        error_mm=error_mm,
        lens=fitted.lens(values),
        depth_factor=fitted.depth_factor(values),
    )
