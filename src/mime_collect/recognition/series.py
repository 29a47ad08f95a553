"""Joint angles as the classifiers get them: from stored takes, or live from the arms."""

from __future__ import annotations

import logging
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Sequence

import numpy as np

from mime_collect.arrays import Floats
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.take import Take
from mime_collect.errors import MimeError
from mime_collect.runtime.parallel import LOCAL

if TYPE_CHECKING:
    from mime_collect.recognition.lstm import LstmClassifier

RATE_HZ = 10.0
_CHUNK = 100
_STILL_RAD = 0.02
_REST_S = 3.0
_GAP_S = 1.0
_log = logging.getLogger(__name__)


class TakeSeries(NamedTuple):
    demo: Demo
    take_name: str
    series: Floats


def joint_series(take: Take) -> Floats:
    """(T, 14) angles at `RATE_HZ`, within the take's trim."""
    return take.joints_at(np.arange(0, take.duration_s + 1e-6, 1 / RATE_HZ, dtype=np.float64))


def load_series(takes: Sequence[tuple[Demo, str]]) -> list[TakeSeries]:
    """Of each demo's named take. One that has no readable joints is left out, with a warning."""
    chunks = [takes[start : start + _CHUNK] for start in range(0, len(takes), _CHUNK)]
    results = chain.from_iterable(LOCAL.map(_load_chunk, chunks, "Reading joints", "hundred"))
    loaded = []
    for result, (demo, name) in zip(results, takes):
        if isinstance(result, str):
            _log.warning("left out: %s", result)
        else:
            loaded.append(TakeSeries(demo, name, result))
    return loaded


def _load_chunk(takes: Sequence[tuple[Demo, str]]) -> list[Floats | str]:
    results: list[Floats | str] = []
    for demo, name in takes:
        try:
            results.append(joint_series(demo.take(name)))
        except (MimeError, FileNotFoundError) as error:  # it may have been deleted meanwhile
            results.append(str(error))
    return results


class RunningGuess:
    """The LSTM's guess while a demonstration is still going on.

    It starts afresh on `reset`, when time jumps, and when the arms have rested for a while.
    """

    def __init__(self, classifier: LstmClassifier) -> None:
        self._classifier = classifier
        self.reset()

    def reset(self) -> None:
        self._state: Any = None
        self._due_s: float | None = None
        self._rest: tuple[float, Floats] | None = None

    def update(self, seconds: float, angles: Floats) -> tuple[str, float] | None:
        """A task and its probability, at the rate that the classifier was trained on."""
        if self._due_s is not None and abs(seconds - self._due_s) > _GAP_S:
            self.reset()
        if self._rest is None or np.abs(angles - self._rest[1]).max() > _STILL_RAD:
            self._rest = (seconds, angles)
        elif seconds - self._rest[0] > _REST_S:
            self._state = self._due_s = None
            return None
        if self._due_s is not None and seconds < self._due_s - 1e-6:
            return None
        self._due_s = (seconds if self._due_s is None else self._due_s) + 1 / RATE_HZ
        probabilities, self._state = self._classifier.step(angles, self._state)
        return str(self._classifier.classes_[probabilities.argmax()]), float(probabilities.max())
