"""Checks on what the frames show. They look at a sample, so that they end within a second."""

from __future__ import annotations

from typing import Callable, Iterator

import cv2
import numpy as np

from mime_collect.arrays import Floats, Image, Mask, extent, resize_to_fit
from mime_collect.dataset.camera import camera_words
from mime_collect.dataset.stream import Stream
from mime_collect.dataset.take import Take
from mime_collect.quality.check import Check, Context, severity
from mime_collect.storage.records import SERIOUS, Finding
from mime_collect.sync.validity import valid_depth

_EVEN_SAMPLES = {"color": 10, "depth": 5}
_SMALLEST_SAMPLES = 2
_DARK_LEVEL = 50  # of 255, for nine tenths of the image
_WHITE_LEVEL = 240  # for three quarters of it
_BLANK_LEVELS = 10  # between its darkest and lightest
_BLURRED = 1.3  # real hand-held Kinect frames score over 1.5
_FLAT_GRADIENT = 6.0
NO_VIEW = ("dark-image", "bright-image", "blank-image")


def gray(rgb: Image, width: int) -> Image:
    """Luminance, no wider than `width`."""
    luminance = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return resize_to_fit(luminance, (width, len(rgb))) if rgb.shape[1] > width else luminance


def sharpness(luminance: Image) -> float:
    """How much a slight blur weakens the strongest edges: 1 if it cannot, NaN without edges."""

    def edge_strength(image: Image) -> float:
        slopes = cv2.magnitude(
            cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1)
        )
        return float(np.percentile(slopes[::2, ::2], 99))

    softened = edge_strength(cv2.GaussianBlur(luminance.astype(np.float32), (0, 0), 1.2))
    return edge_strength(luminance) / softened if softened > _FLAT_GRADIENT else np.nan


def _measure(
    take: Take, stream: Stream, measure: Callable[[Image], object]
) -> tuple[Floats, Floats, Mask]:
    """Times and measures of some keyframes, and which of them are the evenly spread ones."""
    keys = np.flatnonzero(stream.messages["key"])
    even = keys[np.linspace(0, len(keys) - 1, _EVEN_SAMPLES[stream.kind]).round().astype(int)]
    # A dark, blurred or empty frame compresses well, so a short fault shows as small packets.
    smallest = keys[np.argsort(stream.messages["size"][keys])[:_SMALLEST_SAMPLES]]
    rows = np.union1d(even, smallest)
    values = np.array([measure(stream[row]) for row in rows], float)
    return take.seconds_of(stream)[rows], values, np.isin(rows, even)


def _spoils(take: Take, stream: Stream, share: float) -> bool:
    """A wrist camera is often covered or close up, so it is given more leeway."""
    return share >= (0.3 if is_reference(take, stream) else 0.8)


def is_reference(take: Take, stream: Stream) -> bool:
    return stream.name.startswith(f"{take.description.cameras[0]}/")


def _levels_and_sharpness(rgb: Image) -> tuple[float, ...]:
    luminance = gray(rgb, 320)
    at_most = np.bincount(luminance[::2, ::2].ravel()).cumsum()  # pixels, for each level
    levels = np.searchsorted(at_most, at_most[-1] * np.array([0.005, 0.25, 0.9, 0.995]))
    return (*levels, sharpness(luminance))


def spoilt_images(context: Context) -> Iterator[Finding]:
    take = context.take
    for stream in (stream for stream in take.streams.values() if stream.kind == "color"):
        times, values, even = _measure(take, stream, _levels_and_sharpness)
        darkest, dim, light, lightest, sharp = values.T
        dark, white = light < _DARK_LEVEL, dim > _WHITE_LEVEL
        blank = ~dark & ~white & (lightest - darkest < _BLANK_LEVELS)
        blurred, camera = ~(dark | white | blank) & (sharp < _BLURRED), camera_words(stream.name)
        for check, marked, words in (
            ("dark-image", dark, "is dark. Turn on the lights, and uncover the lens."),
            ("bright-image", white, "is washed out. Shade the table from lamps and the sun."),
            ("blank-image", blank, "is one flat colour. Uncover the lens, or call the staff."),
        ):
            if marked.any():
                level = severity(_spoils(take, stream, marked[even].mean()))
                message = f"The {camera}'s image {words}"
                yield Finding(check, level, stream.name, *extent(times, marked), message)
        if blurred[even].mean() >= 0.3:  # a moving camera blurs now and then
            message = f"The {camera}'s image is blurred. Wipe the lens, and move more slowly."
            level = severity(blurred[even].mean() >= 0.8 and is_reference(take, stream))
            yield Finding("blurred-image", level, stream.name, *extent(times, blurred), message)


def missing_depth(context: Context) -> Iterator[Finding]:
    take = context.take
    for name, camera in take.cameras.items():
        stream_name, words = f"{name}/depth", camera_words(name)
        if camera.depth is None:
            if camera.color and stream_name in take.description.expected:
                message = f"The {words} sent no depth. Ask the staff to run mime doctor."
                yield Finding("missing-depth", SERIOUS, stream_name, 0, take.duration_s, message)
        elif np.isfinite(camera.depth_scale):
            stream = camera.depth.stream
            times, shares, even = _measure(
                take, stream, lambda d: (valid_depth(d[::4, ::4]) == 0).mean()
            )
            blind = shares > (0.5 if is_reference(take, stream) else 0.7)
            if blind.any():
                message = (
                    f"The {words} sees no depth in {shares[blind].mean():.0%} of its image. "
                    "Uncover it, and keep sunlight off."
                )
                level = severity(_spoils(take, stream, blind[even].mean()))
                yield Finding("missing-depth", level, stream_name, *extent(times, blind), message)


CHECKS = (
    Check(spoilt_images, [*NO_VIEW, "blurred-image"]),
    Check(missing_depth, ["missing-depth"]),
)
