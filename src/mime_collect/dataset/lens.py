"""From images to points in space, and back. A lens has x right, y down and z ahead, in metres."""

from __future__ import annotations

from functools import lru_cache
from typing import Callable, NamedTuple, Sequence, Tuple

import numpy as np

from mime_collect.arrays import Floats, Image, Indices
from mime_collect.sync.validity import valid_depth

# By the `distortion_model`s that ROS, Kalibr and librealsense write: the most coefficients of each.
_FISHEYE_MODELS = {"equidistant": 4, "fisheye": 4, "kannala brandt4": 4}
_MODELS = {"": 5, "plumb_bob": 5, "radtan": 5, "brown conrady": 5, "rational_polynomial": 12}
# These are pinholes if every coefficient is zero.
_MODELS.update(dict.fromkeys(("none", "inverse brown conrady", "modified brown conrady"), 0))
_SAME_SHAPE = 0.02
_UNSEEN_GREY = 128


class Lens(NamedTuple):
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Tuple[float, ...] = ()  # OpenCV's coefficients; none for a pinhole
    fisheye: bool = False

    @classmethod
    def from_info(
        cls,
        row: Floats | Sequence[float],
        model: str,
        size: tuple[int, int],
        topic: str = "",
        rectified: bool | None = None,
        warn: Callable[[str], None] = lambda _: None,
    ) -> Lens | None:
        """For the (width, height) images on `topic`, from a row of `INFO_COLUMNS`.

        None if the row is blank, unknown or contradictory, and `warn` is told which.
        `rectified` is what the rig says, if it does: no message tells whether images are undistorted.
        """
        given_size, raw, _, projection, coefficients = np.split(np.asarray(row), [2, 11, 20, 32])
        width, height = given_size.astype(int).tolist() if (given_size > 0).all() else size
        # Of K and of P: fx, fy, cx and cy.
        pinholes = [m.reshape(3, -1)[[0, 1, 0, 1], [0, 1, 2, 2]] for m in (raw, projection)]
        pinholes = [one for one in pinholes if np.isfinite(one).all() and (one[:2] > 0).all()]
        try:
            if not pinholes:
                raise ValueError("its camera_info is blank")
            if abs(width * size[1] / (height * size[0]) - 1) > _SAME_SHAPE:
                raise ValueError(
                    f"its camera_info is for {width}x{height}, and its images are {size[0]}x{size[1]}"
                )
            distortion, fisheye = ((), False) if rectified else _distortion(model, coefficients)
            if distortion and rectified is None and "_rect" in topic:  # a doubt, and no fact
                question = "give its camera `rectified: true` or `rectified: false` in the rig"
                if not np.allclose(pinholes[0], pinholes[-1]):
                    raise ValueError(f"its camera_info has two; {question}")
                warn(f"{topic} is taken to be distorted, as its camera_info says; {question}")
        except ValueError as cause:
            warn(f"{topic} has no lens, and so gives no points: {cause}")
            return None
        fx, fy, cx, cy = pinholes[-1 if rectified else 0].tolist()
        return cls(width, height, fx, fy, cx, cy, distortion, fisheye).resized(*size)

    def resized(self, width: int, height: int) -> Lens:
        """The lens of the same image, stretched to another size."""
        if (width, height) == (self.width, self.height):
            return self
        across, down = width / self.width, height / self.height
        centre = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Lens(width, height, self.fx * across, self.fy * down, *centre, *self[6:])

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def project(self, xyz: Floats) -> Floats:
        """(..., 2) pixels of (..., 3) points; NaN for one that the lens cannot see."""
        # By columns, since NumPy is slow along a last axis this short.
        x, y, z = np.moveaxis(np.asarray(xyz, float), -1, 0)
        ahead = np.where(z > 0, z, np.nan)
        with np.errstate(invalid="ignore"):
            x, y = x / ahead, y / ahead
        if self.distortion:
            # Far outside the image the polynomial folds back, and would put the point inside.
            x = np.where(x * x + y * y > _widest(self) ** 2, np.nan, x)
            x, y = self._distorted(x, y)
        return np.stack([x * self.fx + self.cx, y * self.fy + self.cy], axis=-1)

    def _distorted(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        square = x * x + y * y
        if self.fisheye:
            radius = np.maximum(np.sqrt(square), 1e-12)
            angle = np.arctan(radius)
            radial = angle * np.polyval([*self.distortion[::-1], 1], angle * angle) / radius
            return x * radial, y * radial
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = (*self.distortion, *[0.0] * 7)[:12]
        radial = np.polyval([k3, k2, k1, 1], square) / np.polyval([k6, k5, k4, 1], square)
        across = 2 * p1 * x * y + p2 * (square + 2 * x * x) + (s1 + s2 * square) * square
        down = p1 * (square + 2 * y * y) + 2 * p2 * x * y + (s3 + s4 * square) * square
        return x * radial + across, y * radial + down

    def rays(self, pixels: Floats) -> Floats:
        """For (..., 2) pixels, the (..., 2) x and y of what each one sees at z = 1."""
        import cv2  # listing a dataset does without it

        pixels = np.asarray(pixels, float)
        if not self.distortion or not pixels.size:
            return np.asarray((pixels - [self.cx, self.cy]) / [self.fx, self.fy])
        given = pixels.reshape(-1, 1, 2), self.matrix, np.array(self.distortion)
        if self.fisheye:
            return np.reshape(cv2.fisheye.undistortPoints(*given), pixels.shape)
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-4)
        rays = cv2.undistortPointsIter(*given, R=np.eye(3), P=np.eye(3), criteria=until)
        return np.reshape(rays, pixels.shape)

    def points(self, depth: Image, scale_m: float, pose: Floats, stride: int = 1) -> Image:
        """(H, W, 3) float32 points of a depth image, moved by a (4, 4) pose; NaN where depth is 0.

        With a `stride`, they are those of every such row and column.
        """
        import cv2

        z = depth[::stride, ::stride].astype(np.float32)
        with np.errstate(invalid="ignore"):
            z *= z / z  # NaN for 0, many times quicker than a mask
        points: Image = cv2.cvtColor(z, cv2.COLOR_GRAY2RGB)
        points *= _all_rays(self, stride)
        motion = np.column_stack([pose[:3, :3] * scale_m, pose[:3, 3]])
        if not np.isfinite(motion).all():
            return np.full_like(points, np.nan)
        return cv2.transform(points, motion, dst=points)

    def sparse_points(self, depth: Image, scale_m: float, across: int) -> Floats:
        """(N, 3) valid points in the lens's frame, from a grid about `across` pixels wide."""
        grid = self.points(valid_depth(depth), scale_m, np.eye(4), max(self.width // across, 1))
        return np.asarray(grid[np.isfinite(grid[..., 0])], float)


def _distortion(model: str, given: Floats) -> tuple[tuple[float, ...], bool]:
    """As many coefficients as OpenCV takes, and whether they are a fisheye's."""
    used = np.trim_zeros(np.nan_to_num(given), "b").tolist()
    fisheye = model.lower() in _FISHEYE_MODELS
    most = (_FISHEYE_MODELS if fisheye else _MODELS).get(model.lower())
    if most is None or (used and not most):
        raise ValueError(f"its distortion model {model!r} is not supported")
    if len(used) > most:
        raise ValueError(f"it has {len(used)} distortion coefficients, and {model} has {most}")
    length = 4 if fisheye else next(n for n in (0, 5, 8, 12) if n >= len(used))
    return (*used, *[0.0] * (length - len(used))), fisheye


@lru_cache(maxsize=16)
def _all_rays(lens: Lens, stride: int) -> Image:
    pixels = np.dstack(np.meshgrid(range(0, lens.width, stride), range(0, lens.height, stride)))
    return np.dstack([lens.rays(pixels), np.ones(pixels.shape[:2])]).astype(np.float32)


@lru_cache(maxsize=64)
def _widest(lens: Lens) -> float:
    """How far from the axis, at z = 1, distortion still carries points outwards."""
    radii = np.tan(np.linspace(0, 1.55, 1000))
    x, y = lens._distorted(radii / np.sqrt(2), radii / np.sqrt(2))
    turned = np.flatnonzero(np.diff(x + y) <= 0)
    return float(radii[turned[0]]) if len(turned) else np.inf


class Cloud(NamedTuple):
    points: Image  # (M, 3) float32 metres
    colors: Image  # (M, 3) uint8 RGB; grey where no colour camera saw the point


class PosedImage(NamedTuple):
    """A colour or depth image, and how it was seen."""

    image: Image
    lens: Lens | None
    pose: Floats

    def points(self, scale_m: float) -> Image:
        if self.lens is None:
            return np.full((*self.image.shape, 3), np.nan, np.float32)
        return self.lens.points(self.image, scale_m, self.pose)


def project(xyz: Floats, lens: Lens | None, pose: Floats) -> Floats:
    if lens is None:
        return np.full((*np.shape(xyz)[:-1], 2), np.nan)
    to_camera = pose[:3, :3].T
    columns = to_camera @ np.reshape(xyz, (-1, 3)).T - to_camera @ pose[:3, 3:]
    return lens.project(columns.T).reshape(*np.shape(xyz)[:-1], 2)


def cloud_of(depth: PosedImage, scale_m: float, color: PosedImage | None, stride: int = 1) -> Cloud:
    grid = depth.points(scale_m)[::stride, ::stride]
    known = np.flatnonzero(np.isfinite(grid[..., 0]))
    points = _pixels_at(grid, known)
    if color is None:
        return Cloud(points, np.full(points.shape, _UNSEEN_GREY, np.uint8))
    if color.lens == depth.lens and np.allclose(color.pose, depth.pose, atol=5e-4):
        return Cloud(points, _pixels_at(color.image[::stride, ::stride], known))
    across, down = np.rint(project(points, color.lens, color.pose)).T
    height, width = color.image.shape[:2]
    seen = (across >= 0) & (across < width) & (down >= 0) & (down < height)
    colors = _pixels_at(color.image, np.where(seen, down * width + across, 0).astype(int))
    colors[~seen] = _UNSEEN_GREY
    return Cloud(points, colors)


def _pixels_at(image: Image, places: Indices) -> Image:
    """By their places in reading order, which is several times quicker than by a mask."""
    return image.reshape(-1, 3).take(places, axis=0)


def joined(clouds: Sequence[Cloud]) -> Cloud:
    empty = Cloud(np.empty((0, 3), np.float32), np.empty((0, 3), np.uint8))
    return Cloud(*map(np.concatenate, zip(empty, *clouds)))
