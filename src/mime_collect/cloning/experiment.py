"""Behaviour cloning on test demos: the paper's Table 2 and Figure 6, and whether tasks get done."""

from __future__ import annotations

import json
import logging
from functools import cached_property
from pathlib import Path
from typing import Any, Dict, List, Mapping, Sequence

import numpy as np

from mime_collect.baxter.trajectory import Trajectory
from mime_collect.cloning import inputs
from mime_collect.cloning.baselines import BASELINES, baselines_for
from mime_collect.cloning.cloner import Model, features_of_scenes
from mime_collect.cloning.encoders import EncoderNames
from mime_collect.cloning.examples import (
    DEPTH_FEATURES,
    SCENE_FEATURES,
    VIDEO_FEATURES,
    Example,
    digest,
    shuffled,
    without,
)
from mime_collect.cloning.features import BATCH
from mime_collect.cloning.metrics import Scores, Trials, estimates, scores, succeeds
from mime_collect.cloning.training import train_model
from mime_collect.cloning.transfer import Transfer
from mime_collect.dataset.splits import stratified_subset
from mime_collect.learning.estimates import FRACTIONS, seeds_from
from mime_collect.learning.model_files import Arrays
from mime_collect.runtime.files import write_whole
from mime_collect.runtime.progress import progress

MOVED_M = 0.1
Run = Dict[str, List[Scores]]  # of each test demo: under "test", and under each ablation
_log = logging.getLogger(__name__)


class Exam:
    """The test demos, with their scenes in physics where `trials` can rebuild them."""

    def __init__(
        self, test: Sequence[Example], encoders: EncoderNames | None, trials: Trials
    ) -> None:
        self.test, self._encoders, self._trials = test, encoders, trials

    def mark(self, predicted: Sequence[Trajectory], physics: bool = True) -> list[Scores]:
        pairs = progress(zip(predicted, self.test), "Scoring", len(self.test))
        return [scores(p, e, self._trials(e.take, 0.0) if physics else None) for p, e in pairs]

    def sit(self, model: Model, physics: bool = True, ablate: bool = False) -> Run:
        given = {"test": [example.features for example in self.test]}
        if ablate:
            given["videos_shuffled"] = shuffled(self.test, VIDEO_FEATURES)
            given["scenes_shuffled"] = shuffled(self.test, SCENE_FEATURES)
        if ablate and isinstance(model, Transfer):
            given["without_depth"] = [without(one, DEPTH_FEATURES) for one in given["test"]]
        run = {
            name: self.mark(model.predict(features), physics) for name, features in given.items()
        }
        if ablate and self._moved:
            examples, features = zip(*self._moved)
            trials = (self._trials(example.take, MOVED_M) for example in examples)
            tried = progress(zip(model.predict(features), trials), "Scoring", len(examples))
            run["things_moved"] = [{"success": float(succeeds(p, t))} for p, t in tried if t]
        return run

    @cached_property
    def _moved(self) -> list[tuple[Example, Arrays]]:
        """Each example's features, had its things been moved since its video."""
        examples, seen = [], []
        for start in progress(range(0, len(self.test), BATCH), "Moving the things", unit="batch"):
            scenes = []
            for example in self.test[start : start + BATCH]:
                if trial := self._trials(example.take, MOVED_M):
                    examples.append(example)
                    scenes.append(inputs.scene_like(example.take.reopened(), *trial.images()))
            seen += features_of_scenes(scenes, self._encoders)
        return [
            (one, {**without(one.features, SCENE_FEATURES), **scene})
            for one, scene in zip(examples, seen)
        ]

    def summary(self, runs: Sequence[Run]) -> dict[str, Any]:
        """Over the seeds' runs, of which the first has the ablations."""

        def of(rows: Sequence[int]) -> dict[str, Any]:
            found = estimates([[run["test"][row] for row in rows] for run in runs])
            return {
                "mse": found["mse"]["value"],
                "mse_min": found["mse_min"]["value"],
                "measures": found,
            }

        rows_of: dict[str, list[int]] = {}
        for row, example in enumerate(self.test):
            rows_of.setdefault(example.task, []).append(row)
        ablations = {name: estimates([marks]) for name, marks in runs[0].items() if name != "test"}
        return {
            **of(range(len(self.test))),
            **{f"mse_{name}": e["mse"]["value"] for name, e in ablations.items() if "mse" in e},
            "by_task": {task: of(rows) for task, rows in rows_of.items()},
            "by_seed": [estimates([run["test"]]) for run in runs],
            "ablations": ablations,
        }


def evaluate(
    examples: Mapping[str, Sequence[Example]],
    exam: Exam,
    models: Sequence[str],
    scratch: Path,
    repeats: int = 3,
    seed: int = 0,
    epochs: int | None = None,
) -> dict[str, Any]:
    """Each baseline's and model's summary, over `repeats` seeds and on fractions of the data.

    Each run's scores are kept in `scratch`, so an interrupted evaluation goes on where it stopped.
    """
    train, validation, seeds = examples["train"], examples["val"], seeds_from(seed, repeats)
    data = digest([*train, *validation]) + digest(exam.test)

    def run(method: str, fraction: float, run_seed: int) -> Run:
        rows = stratified_subset([example.task for example in train], fraction, run_seed)
        subset, whole = [train[row] for row in rows], fraction == 1
        if method in BASELINES:
            return {"test": exam.mark(BASELINES[method](subset, exam.test), whole)}
        ablate = whole and run_seed == seed
        kept = scratch / f"{method}-{fraction}-{run_seed}-{ablate}-{epochs}-{data}.json"
        if not kept.exists():
            model = train_model(method, subset, validation, scratch, run_seed, epochs)
            write_whole(kept, json.dumps(exam.sit(model, whole, ablate)).encode(), durable=False)
            _log.info("trained the %s model on %d demos", method, len(subset))
        return dict(json.loads(kept.read_text()))

    methods = {}
    for method in (*baselines_for(train), *models):
        runs = {f: [run(method, f, one) for one in seeds] for f in FRACTIONS if repeats}
        # On all the data, a baseline leaves nothing to chance.
        runs[1.0] = [run(method, 1.0, one) for one in (seeds[:1] if method in BASELINES else seeds)]
        curve = {str(fraction): _point(of_seeds) for fraction, of_seeds in runs.items()}
        methods[method] = {**exam.summary(runs[1.0]), "by_fraction": curve}
    return methods


def _point(runs: Sequence[Run]) -> dict[str, Any]:
    """The MSE's estimate over the demos, and its mean and deviation over the runs."""
    errors = [np.mean([one["mse"] for one in run["test"]]) for run in runs]
    estimate = estimates([run["test"] for run in runs])["mse"]
    return {**estimate, "mean": np.mean(errors), "std": np.std(errors), "runs": len(runs)}


def describe(examples: Mapping[str, Sequence[Example]], methods: dict[str, Any]) -> dict[str, Any]:
    measures = {name: method["measures"] for name, method in methods.items()}
    return {
        "simulated": any(example.simulated for split in examples.values() for example in split),
        "demos": {name: len(split) for name, split in examples.items()},
        "test_demos_with_several_truths": sum(len(e.truths) > 1 for e in examples["test"]),
        "test_demos_without_depth": sum("shown" not in e.features for e in examples["test"]),
        "success": {name: m["success"]["value"] for name, m in measures.items() if "success" in m},
        "methods": methods,
    }
