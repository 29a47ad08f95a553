"""Pictures scaled for showing."""

from __future__ import annotations

from typing import Any

import cv2
from numpy.typing import NDArray


def fitted(
    image: NDArray[Any], size: tuple[int, int], interpolation: int = cv2.INTER_AREA
) -> NDArray[Any]:
    """`image` as large as fits within (width, height), in its own proportions."""
    height, width = image.shape[:2]
    scale = min(size[0] / width, size[1] / height)
    within = (max(round(width * scale), 1), max(round(height * scale), 1))
    return cv2.resize(image, within, interpolation=interpolation)
