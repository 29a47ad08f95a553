"""Values between the rows of a table."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def between_rows(
    times: NDArray[np.float64], rows: NDArray[np.float64], at: NDArray[np.float64] | float
) -> NDArray[np.float64]:
    """`np.interp` for rows of any shape."""
    position = np.interp(at, times, np.arange(len(times)))
    before = np.minimum(np.asarray(position).astype(int), len(times) - 2)
    weight = np.reshape(position - before, np.shape(at) + (1,) * (rows.ndim - 1))
    return np.asarray(rows[before] * (1 - weight) + rows[before + 1] * weight)
