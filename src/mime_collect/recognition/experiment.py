"""Training and testing on a dataset's accepted demos and its stored splits."""

from __future__ import annotations

import logging
import time
from typing import Any, Collection, NamedTuple, Sequence

import numpy as np
from sklearn.metrics import confusion_matrix

from mime_collect.arrays import Floats
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.splits import SHARES, stratified_subset
from mime_collect.errors import MimeError
from mime_collect.learning.dealing import dealt_demos
from mime_collect.learning.estimates import FRACTIONS, seeds_from, share
from mime_collect.recognition.classifier import SeriesClassifier, new_classifier
from mime_collect.recognition.series import load_series

_log = logging.getLogger(__name__)


class Examples(NamedTuple):
    series: list[Floats]
    labels: list[str]


class Corpus:
    """The first robot take of each demo that is accepted and complete."""

    def __init__(
        self,
        dataset: Dataset,
        splits: Sequence[str] = tuple(SHARES),
        held_out: Collection[str] = (),
    ) -> None:
        self.path = dataset.path
        dealt = dealt_demos(dataset, splits, held_out)
        demos = [demo for demo, _ in dealt]
        self.simulated = any(demo.simulated for demo in demos)
        self.tasks = dataset.in_task_order(demo.task for demo in demos)
        self._examples = {split: Examples([], []) for split in SHARES}
        for (demo, split), series in zip(dealt, load_series([demo.robot[0] for demo in demos])):
            if series is not None:
                self._examples[split].series.append(series)
                self._examples[split].labels.append(demo.task)

    def __getitem__(self, split: str) -> Examples:
        examples = self._examples[split]
        if not examples.labels and split != "val":
            raise MimeError(
                f"{self.path} has no accepted demo with joints in its {split} split; collect or review more"
            )
        return examples


def train(corpus: Corpus, method: str, fraction: float = 1.0, seed: int = 0) -> SeriesClassifier:
    series, labels = corpus["train"]
    if len(set(labels)) < 2:
        raise MimeError(
            f"recognition needs accepted demos of two or more tasks, and there is only {labels[0]}"
        )
    rows = stratified_subset(labels, fraction, seed)
    parameters: dict[str, Any] = {"n_jobs": -1} if method == "dtw" else {"random_state": seed}
    options = {"validation": corpus["val"]} if method == "lstm" and corpus["val"].labels else {}
    return new_classifier(method, **parameters).fit(
        [series[i] for i in rows], [labels[i] for i in rows], **options
    )


def score(corpus: Corpus, classifiers: Sequence[SeriesClassifier]) -> dict[str, Any]:
    """Test accuracy over one method's seeds, and the first's confusion matrix (rows are true)."""
    series, labels = corpus["test"]
    guesses, truth = [one.predict(series) for one in classifiers], np.array(labels)
    right = np.array([guess == truth for guess in guesses])
    tasks = [*corpus.tasks, *sorted(set(classifiers[0].classes_.tolist()) - set(corpus.tasks))]
    by_task = {task: share(right.mean(axis=0)[truth == task]) for task in tasks if task in labels}
    return {
        "accuracy": float(right.mean()),
        "estimate": share(right.mean(axis=0)),
        "by_seed": right.mean(axis=1).tolist(),
        "by_task": {task: estimate["value"] for task, estimate in by_task.items()},
        "estimates_by_task": by_task,
        "tasks": tasks,
        "confusion": confusion_matrix(labels, guesses[0], labels=tasks).tolist(),
    }


def evaluate(
    corpus: Corpus, methods: Sequence[str], repeats: int = 3, seed: int = 0
) -> dict[str, Any]:
    """Train and test each method with `repeats` seeds, on fractions of the data and on all of it."""
    counts, results = {split: len(corpus[split].labels) for split in SHARES}, {}
    for method in methods:
        curve = {}
        for fraction in (*FRACTIONS, 1.0) if repeats else (1.0,):
            began = time.monotonic()
            leaves_no_chance = method == "dtw" and fraction == 1
            seeds = seeds_from(seed, 1 if leaves_no_chance else repeats)
            scores = score(corpus, [train(corpus, method, fraction, one) for one in seeds])
            curve[str(fraction)] = scores["estimate"]
            percents = fraction * 100, scores["accuracy"] * 100
            _log.info("%s on %.0f%% of the training data: %.1f%%", method, *percents)
        results[method] = {
            **scores,
            "by_fraction": {fraction: estimate["value"] for fraction, estimate in curve.items()},
            "estimates_by_fraction": curve,
            "seconds": round((time.monotonic() - began) / len(seeds), 1),
        }
    return {"simulated": corpus.simulated, "demos": counts, "methods": results}
