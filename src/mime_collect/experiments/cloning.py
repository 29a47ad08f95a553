"""Behaviour cloning on test demos: the paper's Table 2 and Figure 6, and whether tasks get done."""

from __future__ import annotations

import json
import logging
from functools import cached_property
from typing import Collection, Dict, List, Sequence

import numpy as np

from mime_collect.baxter.trajectory import Trajectory
from mime_collect.cloning import inputs
from mime_collect.cloning.cloner import Model, features_of_scenes
from mime_collect.cloning.encoders import EncoderNames
from mime_collect.cloning.examples import (
    CLIP_FEATURES,
    Example,
    count_without_depth,
    digest,
    load_examples,
)
from mime_collect.cloning.features import BATCH, cache_layout
from mime_collect.cloning.training import train_model
from mime_collect.cloning.transfer import Transfer
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.splits import SHARES, stratified_subset
from mime_collect.experiments.baselines import BASELINES, baselines_for
from mime_collect.experiments.estimates import EvaluationPlan, Results
from mime_collect.experiments.metrics import Scores, Simulator, estimates, scores, succeeds
from mime_collect.runtime.files import write_whole
from mime_collect.runtime.model_files import Arrays
from mime_collect.runtime.parallel import Workers
from mime_collect.runtime.progress import progress

MOVED_M = 0.1
_WATCHED = ("video_objects", "objects_after", "hands")
VIDEO_FEATURES = (*CLIP_FEATURES, *_WATCHED, "change_maps", "duration_s")
SCENE_FEATURES = ("scene", "layout", "scene_objects")
DEPTH_FEATURES = (*_WATCHED, "scene_objects")
RunScores = Dict[str, List[Scores]]  # of each test demo: under "test", and under each ablation
_log = logging.getLogger(__name__)


def without(features: Arrays, names: Collection[str]) -> Arrays:
    return {name: values for name, values in features.items() if name not in names}


def _shuffled(examples: Sequence[Example], names: Collection[str]) -> list[Arrays]:
    """Each example's features, with these taken from another."""
    order = np.random.default_rng(0).permutation(len(examples))
    donors = dict(zip(order, np.roll(order, 1)))
    mixed = []
    for row, example in enumerate(examples):
        given = {n: v for n, v in examples[donors[row]].features.items() if n in names}
        mixed.append({**without(example.features, names), **given})
    return mixed


class Evaluator:
    """Scores models on the test demos, in physics too where `simulator` can rebuild the scene."""

    def __init__(
        self, test: Sequence[Example], encoders: EncoderNames | None, simulator: Simulator
    ) -> None:
        self.test, self._encoders, self._simulator = test, encoders, simulator

    def score(self, predicted: Sequence[Trajectory], physics: bool = True) -> list[Scores]:
        pairs = progress(zip(predicted, self.test), "Scoring", len(self.test))
        return [scores(p, e, self._simulator(e.take, 0.0) if physics else None) for p, e in pairs]

    def run(self, model: Model, physics: bool = True, ablate: bool = False) -> RunScores:
        given = {"test": [example.features for example in self.test]}
        if ablate:
            given["videos_shuffled"] = _shuffled(self.test, VIDEO_FEATURES)
            given["scenes_shuffled"] = _shuffled(self.test, SCENE_FEATURES)
        if ablate and isinstance(model, Transfer):
            given["without_depth"] = [without(one, DEPTH_FEATURES) for one in given["test"]]
        run = {name: self.score(model.predict(each), physics) for name, each in given.items()}
        if ablate and self._moved:
            examples, features = zip(*self._moved)
            scenes = (self._simulator(example.take, MOVED_M) for example in examples)
            tried = progress(zip(model.predict(features), scenes), "Scoring", len(examples))
            run["things_moved"] = [{"success": float(succeeds(p, s))} for p, s in tried if s]
        return run

    @cached_property
    def _moved(self) -> list[tuple[Example, Arrays]]:
        """Each example's features, had its objects been moved since its video."""
        examples, seen = [], []
        for start in progress(range(0, len(self.test), BATCH), "Moving the objects", unit="batch"):
            scenes = []
            for example in self.test[start : start + BATCH]:
                if simulation := self._simulator(example.take, MOVED_M):
                    examples.append(example)
                    scenes.append(inputs.scene_like(example.take, *simulation.images()))
            seen += features_of_scenes(scenes, self._encoders)
        return [
            (one, {**without(one.features, SCENE_FEATURES), **scene})
            for one, scene in zip(examples, seen)
        ]

    def summary(self, runs: Sequence[RunScores]) -> Results:
        """Over the seeds' runs, of which the first has the ablations."""

        def of(rows: Sequence[int]) -> Results:
            found = estimates([[run["test"][row] for row in rows] for run in runs])
            return {
                **{name: found[name]["value"] for name in ("mse", "mse_min")},
                "measures": found,
            }

        rows_of: dict[str, list[int]] = {}
        for row, example in enumerate(self.test):
            rows_of.setdefault(example.demo.task, []).append(row)
        ablations = {name: estimates([each]) for name, each in runs[0].items() if name != "test"}
        return {
            **of(range(len(self.test))),
            **{f"mse_{name}": e["mse"]["value"] for name, e in ablations.items() if "mse" in e},
            "by_task": {task: of(rows) for task, rows in rows_of.items()},
            "by_seed": [estimates([run["test"]]) for run in runs],
            "ablations": ablations,
        }


def evaluate(
    dataset: Dataset,
    models: Sequence[str],
    encoders: EncoderNames | None,
    simulator: Simulator,
    plan: EvaluationPlan,
    epochs: int | None,
    workers: Workers,
    saved: Model | None = None,
) -> Results:
    """Train and test the baselines and `models` by the plan, and test the `saved` model.

    Each run's scores are cached, so an interrupted evaluation goes on where it stopped.
    """
    examples = load_examples(dataset, encoders, tuple(SHARES), workers, plan.held_out)
    train, validation, test = examples.values()
    evaluator, cache = Evaluator(test, encoders, simulator), cache_layout(dataset).training
    data = digest([*train, *validation]) + digest(test)

    def run(method: str, fraction: float, seed: int) -> RunScores:
        rows = stratified_subset([example.demo.task for example in train], fraction, seed)
        subset, whole = [train[row] for row in rows], fraction == 1
        if method in BASELINES:
            return {"test": evaluator.score(BASELINES[method](subset, test), whole)}
        ablate = whole and seed == plan.seed
        cached = cache / f"{method}-{fraction}-{seed}-{ablate}-{epochs}-{data}.json"
        if not cached.exists():
            model = train_model(method, subset, validation, cache, seed, epochs)
            found = evaluator.run(model, whole, ablate)
            write_whole(cached, json.dumps(found).encode(), durable=False)
            _log.info("trained the %s model on %d demos", method, len(subset))
        return dict(json.loads(cached.read_text()))

    methods = {}
    for method in (*baselines_for(train), *models):
        curve = {}
        for fraction, seeds in plan.runs(deterministic=method in BASELINES):
            runs = [run(method, fraction, seed) for seed in seeds]
            curve[str(fraction)] = _curve_point(runs)
        methods[method] = {**evaluator.summary(runs), "by_fraction": curve}
    if saved is not None:
        methods[saved.name] = evaluator.summary([evaluator.run(saved, ablate=True)])
    measures = {name: method["measures"] for name, method in methods.items()}
    return {
        "simulated": any(one.demo.simulated for one in (*train, *validation, *test)),
        "demos": {name: len(split) for name, split in examples.items()},
        "test_demos_with_several_truths": sum(len(one.truths) > 1 for one in test),
        "test_demos_without_depth": count_without_depth(test),
        "success": {name: m["success"]["value"] for name, m in measures.items() if "success" in m},
        "methods": methods,
    }


def _curve_point(runs: Sequence[RunScores]) -> Results:
    """The MSE's estimate over the demos, and its mean and deviation over the runs."""
    errors = [np.mean([one["mse"] for one in run["test"]]) for run in runs]
    estimate = estimates([run["test"] for run in runs])["mse"]
    return {**estimate, "mean": np.mean(errors), "std": np.std(errors), "runs": len(runs)}
