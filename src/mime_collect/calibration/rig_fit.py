"""One fit of everything that the views of the board and the depth of the table depend on.

The robot's unknowns are its joints' offsets, and the board's are its pose and the print's scale.
Each camera adds its mount, latency and lens, and with depth a depth factor.
"""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from mime_collect.arrays import Floats, Mask
from mime_collect.baxter.joints import JOINT_NAMES
from mime_collect.calibration.board import MARKS_M, SQUARES_M
from mime_collect.calibration.fitting import (
    Fit,
    Prior,
    Term,
    Values,
    se3_from_vector,
    transform_points,
)
from mime_collect.calibration.hand_eye import central_pose
from mime_collect.calibration.views import LENS_PRIOR, BoardViews, corrected_lens, rays_to
from mime_collect.dataset.lens import Lens

# From times and the joints' offsets to the (N, 4, 4) poses of a link in the base frame.
LinkPoses = Callable[[Floats, Floats], Floats]

_ANY_POSE = Prior([0.3] * 6)
_JOINT_OFFSETS = Prior([np.radians(0.3)] * len(JOINT_NAMES), adaptive=True)
_PRINT_SCALE, _DEPTH_FACTOR, _LATENCY = Prior([0.007]), Prior([0.02]), Prior([0.3])

_LEAST_POSE_SPREAD = np.repeat([3e-4, 1e-4], 3)  # radians, then metres
_LEAST_SPREAD_PX = 0.05
_LEAST_DEPTH_SPREAD = 0.001  # of the depth
_LEAST_TOUCH_SPREAD_M, _LEVEL_RAD = 0.001, np.radians(0.25)
_INDEPENDENT_S = 1.5  # an arm's errors last about so long


class TableDepths(NamedTuple):
    """Depth readings of the table, each in the frame of the depth lens as its driver describes it."""

    seconds: Floats  # (N,) on the camera's time
    points: Floats  # (N, 3)


class RigFit(Fit):
    def __init__(self, rough_board: Floats) -> None:
        super().__init__()
        self._rough_board = rough_board
        self.add_unknown("board", _ANY_POSE)
        self.add_unknown("print", _PRINT_SCALE)
        self.add_unknown("joints", _JOINT_OFFSETS)

    def board(self, values: Values) -> Floats:
        """(4, 4) in the base frame."""
        return self._rough_board @ se3_from_vector(values["board"])

    def add_touches(self, touched: Callable[[Floats], Floats]) -> None:
        """`touched` gives the fingertips on each mark, from the joints' offsets.

        Four touches tell the board's tilt poorly, so they come with the belief that it is level.
        """

        def misses_m(values: Values) -> Floats:
            marks = transform_points(self.board(values), MARKS_M * (1 + values["print"]))
            return np.asarray(touched(values["joints"]) - marks).reshape(-1, 1)

        self.terms += [
            Term(misses_m, ["board", "print", "joints"], _LEAST_TOUCH_SPREAD_M, np.inf),
            Term(lambda values: self.board(values)[:2, 2:3], ["board"], _LEVEL_RAD, np.inf),
        ]


class FittedCamera:
    """A camera's part in a fit. It starts from a rough mount and latency."""

    def __init__(
        self, fit: RigFit, name: str, link: LinkPoses, views: BoardViews, latency_s: float
    ) -> None:
        self.fit, self.name, self.views = fit, name, views
        self._link, self._rough_latency_s = link, latency_s
        self._rough_mount, self._depth_offset = np.eye(4), np.eye(4)
        self.depths: TableDepths | None = None  # if they are part of the fit
        self._shares_lens = True
        self._unknowns = ["board", "print", "joints"]
        self._add_unknowns(mount=_ANY_POSE, latency=_LATENCY, lens=LENS_PRIOR)

    def _add_unknowns(self, **priors: Prior) -> None:
        for part, prior in priors.items():
            self._unknowns = [*self._unknowns, f"{self.name}/{part}"]
            self.fit.add_unknown(self._unknowns[-1], prior)

    def mount(self, values: Values) -> Floats:
        return self._rough_mount @ se3_from_vector(values[f"{self.name}/mount"])

    def latency_s(self, values: Values) -> float:
        return self._rough_latency_s + float(values[f"{self.name}/latency"][0])

    def lens(self, values: Values) -> Lens:
        return corrected_lens(self.views.lens, values[f"{self.name}/lens"])

    def depth_mount(self, values: Values) -> Floats:
        step = values.get(f"{self.name}/depth_mount", np.zeros(6))
        return self.mount(values) @ self._depth_offset @ se3_from_vector(step)

    def depth_factor(self, values: Values) -> float:
        return 1 + float(np.sum(values.get(f"{self.name}/depth_factor", 0)))

    def link_poses(self, values: Values, seconds: Floats) -> Floats:
        """When the frames with these times were taken."""
        times, rows = np.unique(seconds, return_inverse=True)
        return np.asarray(self._link(times - self.latency_s(values), values["joints"])[rows])

    def _view_poses(self, values: Values) -> Floats:
        """A larger print lies as many times as far away."""
        poses = self.views.through(self.lens(values))[0].copy()
        poses[:, :3, 3] *= 1 + values["print"]
        return poses

    def misplacements(self, values: Values) -> Floats:
        """(N, 4, 4): the board by each view, in the frame of the fitted board."""
        lenses = self.link_poses(values, self.views.track.seconds) @ self.mount(values)
        return np.asarray(np.linalg.inv(self.fit.board(values)) @ lenses @ self._view_poses(values))

    def add_moving_views(self, rough_mount: Floats) -> None:
        """The arm's errors move a whole view, so its pose and its shape are weighed apart."""
        self._rough_mount = rough_mount

        def pose_errors(values: Values) -> Floats:
            errors = self.misplacements(values)
            turns = Rotation.from_matrix(errors[:, :3, :3]).as_rotvec()
            return np.hstack([turns, errors[:, :3, 3]])

        def shape_errors(values: Values) -> Floats:
            return self.views.through(self.lens(values))[1]

        stretches = len(np.unique(self.views.track.seconds // _INDEPENDENT_S))
        self._poses = Term(pose_errors, self._unknowns, _LEAST_POSE_SPREAD, stretches)
        self.fit.terms.append(self._poses)
        if len(self.views.pixels):
            squares = stretches * len(SQUARES_M) / 2
            self.fit.terms.append(
                Term(shape_errors, [f"{self.name}/lens"], _LEAST_SPREAD_PX, squares)
            )

    def inliers(self, values: Values) -> Mask:
        """Of a moving camera's views."""
        return self._poses.weights(values)[1]

    def add_fixed_views(self) -> None:
        """They all show the same, errors included, so together they count as one."""
        start, seconds = self.fit.values, self.views.track.seconds
        lenses = self.fit.board(start) @ np.linalg.inv(self._view_poses(start))
        self._rough_mount = central_pose(np.linalg.inv(self.link_poses(start, seconds)) @ lenses)

        def misses_px(values: Values) -> Floats:
            lens, lenses = self.lens(values), self.link_poses(values, seconds) @ self.mount(values)
            boards = np.linalg.inv(lenses) @ self.fit.board(values)
            squares = transform_points(boards, SQUARES_M * (1 + values["print"]))[self.views.seen]
            return np.asarray((lens.rays(self.views.pixels) - rays_to(squares)) * lens.fx)

        self.fit.terms.append(Term(misses_px, self._unknowns, _LEAST_SPREAD_PX, len(SQUARES_M)))

    def add_depths(
        self,
        depths: TableDepths,
        offset: Floats,
        shares_lens: bool,
        movable: bool,
        independent_rows: float,
    ) -> None:
        """`offset` is the depth lens in the colour lens's frame, and is fitted too if `movable`."""
        self.depths = depths
        self._shares_lens = shares_lens
        self._depth_offset = offset
        self._add_unknowns(depth_factor=_DEPTH_FACTOR)
        if movable:
            self._add_unknowns(depth_mount=Prior([0.05] * 6))

        def shares(values: Values) -> Floats:
            return self.depth_errors(values, depths)[:, None]

        self.fit.terms.append(Term(shares, self._unknowns, _LEAST_DEPTH_SPREAD, independent_rows))

    def depth_points(self, values: Values, reported: Floats) -> Floats:
        """(N, 3) points as the driver's figures place them, corrected, in the depth lens's frame."""
        if self._shares_lens:
            rays = self.lens(values).rays(self.views.lens.project(reported))
            reported = np.column_stack([rays, np.ones(len(rays))]) * reported[:, 2:]
        return reported * self.depth_factor(values)

    def depth_errors(self, values: Values, depths: TableDepths) -> Floats:
        """(N,): how far each reading goes past the board's plane, as a share of its length."""
        lenses = self.link_poses(values, depths.seconds) @ self.depth_mount(values)
        heights = np.linalg.inv(self.fit.board(values))[2] @ lenses
        drops_m = -np.sum(heights[:, :3] * self.depth_points(values, depths.points), axis=1)
        return np.asarray(drops_m / heights[:, 3] - 1)
