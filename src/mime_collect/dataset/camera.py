"""One camera of a take, seen at the take's ticks: its images, and where they lie in space."""

from __future__ import annotations

import base64
import html
from functools import cached_property
from typing import Sequence

import numpy as np

from mime_collect.arrays import Floats, Image, Mask, colorize_depth, depth_range, resize_to_fit
from mime_collect.baxter.mount import Mount
from mime_collect.dataset.frames import Frames
from mime_collect.dataset.lens import Cloud, Lens, PosedImage, cloud_of, joined, project
from mime_collect.dataset.recorded import Recorded
from mime_collect.errors import MimeError

_SAME_LENS = 0.01  # of the image's width
_STRIP_IMAGES, _STRIP_IMAGE_SIZE = 5, (176, 132)


class Camera:
    """`color` or `depth` is None where the camera sent none. Space is the robot's base frame."""

    def __init__(self, name: str, recorded: Recorded, ticks: Floats, real: Mask) -> None:
        self.name = name
        self._recorded = recorded
        self._ticks = ticks
        self.color, self.depth = (
            Frames(stream, ticks, recorded.ticks[0], real if stream is recorded.reference else None)
            if stream
            else None
            for stream in map(recorded.streams.get, (f"{name}/color", f"{name}/depth"))
        )
        self._calibrated = recorded.calibration_of(name)
        self._parts = [frames for frames in (self.color, self.depth) if frames is not None]

    def __repr__(self) -> str:
        parts = [f"{part.stream.kind} {part.shape[2]}x{part.shape[1]}" for part in self._parts]
        place = f"on {self.mount.link}" if self.mount else "pose unknown"
        valid = f"{self.valid.sum()} of {len(self._ticks)} ticks valid"
        return f"<Camera {self.name}: {', '.join([*parts, valid, place])}>"

    def _repr_html_(self) -> str:
        return film_strips(repr(self), self._parts)

    @property
    def valid(self) -> Mask:
        """(N,): whether colour and depth each have a frame near the tick."""
        if not self._parts:
            return np.zeros(len(self._ticks), bool)
        return np.asarray(np.all([frames.valid for frames in self._parts], axis=0))

    @property
    def skew(self) -> Floats:
        """(N,): seconds from the tick to the colour frame (to depth, without colour)."""
        return self._parts[0].skew if self._parts else np.full(len(self._ticks), np.nan)

    @property
    def frozen(self) -> Mask:
        """(N,): whether colour or depth repeats the frame before it, pixel for pixel."""
        return self._marked("frozen")

    @property
    def late(self) -> Mask:
        return self._marked("late")

    def _marked(self, mark: str) -> Mask:
        marked = np.zeros(len(self._ticks), bool)
        for frames in self._parts:
            marked |= getattr(frames.stream, mark)[frames.index]
        return marked

    @property
    def depth_scale(self) -> float:
        """Metres in one unit of depth; NaN where there is no metric depth."""
        return (self.depth.stream.depth_scale if self.depth else None) or np.nan

    @cached_property
    def reported_lens(self) -> Lens | None:
        """That of the colour image (of depth, without colour), if the driver described it."""
        return self._lens("info", self._parts[0]) if self._parts else None

    @cached_property
    def lens(self) -> Lens | None:
        """The reported lens, as the take's calibration has refined it."""
        return self._refined(self.reported_lens)

    @cached_property
    def depth_lens(self) -> Lens | None:
        if self.depth is None:
            return None
        own = self._lens("depth_info", self.depth)
        if not self.depth_shares_lens:
            return own
        return self._refined(own or self._lens("info", self.depth))

    @cached_property
    def depth_shares_lens(self) -> bool:
        """Registered depth may still differ from colour, where only one of them is rectified."""
        own, shared = self.depth and self._lens("depth_info", self.depth), self.reported_lens
        differs = own and shared and own.distortion != shared.distortion
        return self.depth_is_registered and not differs

    def _refined(self, reported: Lens | None) -> Lens | None:
        return self._calibrated.refined(reported) if self._calibrated else reported

    def _lens(self, part: str, frames: Frames) -> Lens | None:
        info = self._recorded.streams.get(f"{self.name}/{part}")
        if info is None:
            return None
        model, image = info.description.distortion_model, frames.stream.description
        size, topic = (image.width, image.height), image.topic
        stated = self._recorded.file.description.rectified
        # Before version 3 the topic's name decided, and calibrations of that time rest on it.
        rectified = "_rect" in topic if stated is None else stated.get(frames.stream.name)
        rows = info.values[~info.frozen]
        lenses = (Lens.from_info(row, model, size, topic, rectified) for row in rows)
        return next(filter(None, lenses), None)

    @property
    def intrinsics(self) -> Floats | None:
        """The (3, 3) matrix of the colour image."""
        return self.lens.matrix if self.lens else None

    @property
    def depth_intrinsics(self) -> Floats | None:
        return self.depth_lens.matrix if self.depth_lens else None

    @cached_property
    def depth_is_registered(self) -> bool:
        """Whether depth is seen as through the colour lens, though maybe at another size."""
        if self.color is None or self.depth is None:
            return self.depth is not None
        mount, depth_mount = self._rig_mounts
        if depth_mount and depth_mount != mount:
            return False
        own, shared = self._lens("depth_info", self.depth), self._lens("info", self.depth)
        if own and shared:
            return bool(np.abs(own.matrix - shared.matrix).max() < _SAME_LENS * own.width)
        color_frame, depth_frame = self._frame_ids
        if color_frame and depth_frame:
            return color_frame == depth_frame
        return self.color.shape[:3] == self.depth.shape

    @property
    def _frame_ids(self) -> list[str]:
        """Empty for one that names no frame, like the 0 that the RealSense Viewer always writes."""
        names = (part.stream.description.frame_id.strip("/") for part in self._parts)
        return ["" if name.isdigit() else name for name in names]

    @cached_property
    def _rig_mounts(self) -> list[Mount | None]:
        """Those of colour and of depth, as the rig gave them."""
        description = self._recorded.file.description
        return [description.mounts.get(self.name), description.depth_mounts.get(self.name)]

    @cached_property
    def mount(self) -> Mount | None:
        """Where the colour camera is fixed: by the take's calibration, or else its rig."""
        return self._calibrated.mount if self._calibrated else self._rig_mounts[0]

    @cached_property
    def depth_mount(self) -> Mount | None:
        own = (self._calibrated and self._calibrated.depth_mount) or self._rig_mounts[1]
        frames = set(self._frame_ids)
        shared = not self.depth or self.depth_is_registered or (len(frames) == 1 and all(frames))
        return own or (self.mount if shared else None)

    @cached_property
    def pose(self) -> Floats:
        """(N, 4, 4): the optical frame when `color[i]` was taken; NaN if that is unknown."""
        return self._poses(self.mount, self._parts[0] if self._parts else None)

    @cached_property
    def depth_pose(self) -> Floats:
        """Like `pose`, for `depth[i]`."""
        return self._poses(self.depth_mount, self.depth)

    def _poses(self, mount: Mount | None, frames: Frames | None) -> Floats:
        if mount is None:
            return np.full((len(self._ticks), 4, 4), np.nan)
        recorded, seconds = self._recorded, self._ticks if frames is None else frames.seconds
        valid = np.repeat(recorded.arms_valid(seconds), 7, axis=1)
        angles = np.where(valid, recorded.arm_quantity("position", seconds), np.nan)
        return mount.pose(angles, recorded.head_pan(seconds), recorded.robot_model)

    def points(self, tick: int) -> Image:
        """(H, W, 3) float32: where each pixel of `depth[tick]` lies; NaN where that is unknown."""
        if self.depth is None:
            raise MimeError(f"the {self.name} camera sent no depth")
        return self._depth_view(self.depth, tick).points(self.depth_scale)

    def _depth_view(self, depth: Frames, tick: int) -> PosedImage:
        return PosedImage(depth[tick], self.depth_lens, self.depth_pose[tick])

    def project(self, xyz: Floats, tick: int) -> Floats:
        """(..., 2): x and y in `color[tick]` of (..., 3) points; NaN if unknown or behind."""
        return project(xyz, self.lens, self.pose[tick])

    def point_cloud(self, tick: int, stride: int = 1) -> Cloud:
        """The known points of every `stride`th row and column; none if the tick is not valid."""
        if self.depth is None or not self.valid[tick] or np.isnan(self.depth_pose[tick]).any():
            return joined([])
        color = PosedImage(self.color[tick], self.lens, self.pose[tick]) if self.color else None
        return cloud_of(self._depth_view(self.depth, tick), self.depth_scale, color, stride)


def camera_words(stream: str) -> str:
    """`left wrist camera` for `left_wrist/color`."""
    return stream.split("/")[0].replace("_", " ") + " camera"


def film_strips(title: str, streams: Sequence[Frames]) -> str:
    """HTML for Jupyter, with a row of images for each stream, from its first tick to its last."""
    import cv2  # listing a dataset does without it

    parts = [f"<pre>{html.escape(title)}</pre>"]
    for frames in streams:
        images = (
            frames[tick] for tick in np.linspace(0, len(frames) - 1, _STRIP_IMAGES, dtype=int)
        )
        strip = np.hstack(
            [resize_to_fit(image, _STRIP_IMAGE_SIZE, cv2.INTER_NEAREST_EXACT) for image in images]
        )
        rgb = strip if strip.ndim == 3 else colorize_depth(strip, *(depth_range(strip) or (0, 1)))
        data = base64.b64encode(cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()).decode()
        name = html.escape(frames.stream.name)
        parts.append(f'<div>{name}<br><img alt="{name}" src="data:image/jpeg;base64,{data}"></div>')
    return "".join(parts)
