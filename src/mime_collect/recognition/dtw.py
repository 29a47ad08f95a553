"""The paper's first classifier: the label of the nearest training series under DTW."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Callable, Iterable, Sequence, TypeVar

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from mime_collect.arrays import Floats, Indices
from mime_collect.recognition import dtw_kernels as kernels
from mime_collect.recognition.classifier import SeriesClassifier
from mime_collect.recognition.lanes import LANES
from mime_collect.runtime.model_files import Arrays
from mime_collect.runtime.progress import progress

T = TypeVar("T")


_ROUNDING = float(np.finfo(np.float32).eps)
_MAX_SPREAD = 1e9  # a query further out than this, in the references' scale, overflows float32


class DtwIndex:
    """Exact nearest neighbours under dependent multivariate DTW, within a band of radius `window`."""

    def __init__(self, references: Sequence[Floats], window: int | None = None) -> None:
        self.references = references
        self._window = -1 if window is None else window
        lengths = np.array([len(series) for series in references])
        self._offsets = np.concatenate([[0], np.cumsum(lengths)])
        # A shift and a common scale change no ranking, and keep float32 at its most precise.
        self._centre = np.mean([series[0] for series in references], axis=0)
        self._scale = max(kernels.spread(series, self._centre) for series in references) or 1.0
        self._points = np.empty((self._offsets[-1], len(self._centre)), np.float32)
        for series, start in zip(references, self._offsets):
            kernels.narrow(series, self._centre, self._scale, self._points[start:])
        self._longest = int(lengths.max())
        segments = int(np.clip(1.4 * np.sqrt(lengths.mean()), 4, 48))
        shape = (-(-len(references) // LANES), segments, 2 * len(self._centre) + 2)
        self._blocks = kernels.aligned_room(int(np.prod(shape))).reshape(*shape, LANES)
        kernels.fill_blocks(self._points, self._offsets, self._blocks)

    def nearest(self, query: Floats, count: int) -> tuple[Floats, Indices]:
        """Distances and indices of the nearest references. Of equal ones, the first wins."""
        return self._rank_exactly(query, self._shortlist(query, count), count)

    def nearest_index(self, query: Floats) -> int:
        """The nearest reference's index, which seldom needs its exact distance."""
        close = self._shortlist(query, 1)
        return int(close[0] if len(close) == 1 else self._rank_exactly(query, close, 1)[1][0])

    def _shortlist(self, query: Floats, count: int) -> Indices:
        narrow = np.empty(query.shape, np.float32)
        spread = max(kernels.spread(query, self._centre) / self._scale, 1.0)
        if spread >= _MAX_SPREAD:
            return np.arange(len(self.references))
        kernels.narrow(query, self._centre, self._scale, narrow)
        bounds, to_come = kernels.lower_bounds(narrow, self._blocks)
        bounds = bounds[: len(self.references)]
        steps, dimensions = len(query) + self._longest, query.shape[1]
        slack = _ROUNDING * np.array(
            [2 * (steps + dimensions), 4 * spread * np.sqrt(steps * dimensions)]
        )
        return kernels.shortlist(
            narrow, self._points, self._offsets, bounds, to_come, count, self._window, slack
        )

    def _rank_exactly(self, query: Floats, close: Indices, count: int) -> tuple[Floats, Indices]:
        distances = np.array(
            [kernels.exact_distance(query, self.references[i], self._window) for i in close]
        )
        order = np.argsort(distances, kind="stable")[:count]
        return distances[order], close[order]


class DtwClassifier(SeriesClassifier):
    """Exact, with squared Euclidean cost over all dimensions, and no resampling or scaling.

    `window` is the radius of a Sakoe-Chiba band in steps, widened by the difference of the two
    lengths. `n_jobs` counts threads; -1 is one a core.
    """

    method = "dtw"

    def __init__(self, window: int | None = None, n_jobs: int | None = 1) -> None:
        self.window = window
        self.n_jobs = n_jobs

    def _fit(self, series: list[Floats], codes: Indices) -> None:
        if self.window is not None and (
            not isinstance(self.window, (int, np.integer)) or self.window < 0
        ):
            raise ValueError(f"window must be None or a whole number of steps, not {self.window!r}")
        self.index_, self.codes_ = DtwIndex(series, self.window), codes

    def kneighbors(self, X: Iterable[ArrayLike], n_neighbors: int = 1) -> tuple[Floats, Indices]:
        """(N, n_neighbors) sums of squared distances along the best paths, and training indices."""
        queries = self._queries(X)
        if not 1 <= n_neighbors <= len(self.codes_):
            raise ValueError(f"n_neighbors must be from 1 to {len(self.codes_)}, not {n_neighbors}")
        found = self._search(partial(self.index_.nearest, count=n_neighbors), queries)
        distances = np.array([distances for distances, _ in found]).reshape(-1, n_neighbors)
        return distances, np.array([rows for _, rows in found], np.intp).reshape(-1, n_neighbors)

    def _probabilities(self, series: list[Floats]) -> Floats:
        """All on the nearest neighbour's class."""
        codes = self.codes_[self._search(self.index_.nearest_index, series)]
        return np.asarray(codes[:, None] == np.arange(len(self.classes_)), float)

    def _search(self, search: Callable[[Floats], T], queries: list[Floats]) -> list[T]:
        threads = effective_n_jobs(self.n_jobs)
        with ThreadPoolExecutor(threads) as pool:
            found = (pool.map if threads > 1 else map)(search, queries)
            return list(progress(found, "DTW", len(queries), "series"))

    def _arrays(self) -> Arrays:
        references = self.index_.references
        return {
            "points": np.concatenate(references),
            "lengths": np.array([len(r) for r in references]),
            "codes": self.codes_,
        }

    def _restore(self, arrays: Arrays) -> None:
        self._fit(np.split(arrays["points"], np.cumsum(arrays["lengths"])[:-1]), arrays["codes"])
