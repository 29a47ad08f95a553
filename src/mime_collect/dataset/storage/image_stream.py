"""Turns the images of one stream into samples."""

from __future__ import annotations

from typing import Callable

from mime_collect.arrays import Image
from mime_collect.dataset.storage.codecs import ColorEncoder, Packet, encode_depth
from mime_collect.dataset.storage.sample import Sample
from mime_collect.dataset.storage.take_schema import StreamDescription
from mime_collect.errors import MimeError


class ImageStreamEncoder:
    def __init__(self, stream: str, lossless_color: bool = False) -> None:
        self.description: StreamDescription | None = None
        self._stream = stream
        self._lossless = lossless_color
        self._encode: Callable[[Image], Packet]
        self._shape: tuple[int, ...] = ()

    def describe(
        self, first: Image, depth_scale: float | None, origin: StreamDescription
    ) -> StreamDescription:
        """Fix the stream's size from its first image, and return its description."""
        self._shape = first.shape
        height, width = first.shape[:2]
        if self._stream.endswith("/color"):
            self._encode = ColorEncoder(width, height, self._lossless).encode
            particular: StreamDescription = {"kind": "color", "lossless": self._lossless}
        else:
            self._encode = encode_depth
            particular = {"kind": "depth", "depth_scale": depth_scale}
        self.description = {**particular, "width": width, "height": height, **origin}
        return self.description

    def encode(self, image: Image, stamp_ns: int, arrival_ns: int) -> Sample:
        if image.shape != self._shape:
            sizes = [f"{shape[1]}x{shape[0]}" for shape in (self._shape, image.shape)]
            raise MimeError(f"{self._stream} changed from {sizes[0]} to {sizes[1]} in mid-take")
        packet = self._encode(image)
        return Sample(self._stream, stamp_ns, arrival_ns, 0, packet.data, packet.codec, packet.key)
