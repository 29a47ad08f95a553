"""A dataset's accepted demos as arrays for learning, one set for each stored split."""

from __future__ import annotations

import hashlib
import logging
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Collection, Sequence

import numpy as np

from mime_collect.arrays import Floats, Mask
from mime_collect.baxter.joints import SIDES
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.cloning.encoders import EncoderNames
from mime_collect.cloning.features import demo_features
from mime_collect.cloning.inputs import in_steps, take_angles, take_path
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.take import Take
from mime_collect.errors import MimeError
from mime_collect.learning.caches import code_key
from mime_collect.learning.dealing import dealt_demos
from mime_collect.learning.model_files import Arrays
from mime_collect.runtime.parallel import LOCAL, Workers
from mime_collect.runtime.progress import progress

CLIP_FEATURES = ("clips", "keypoints")  # these have a row for each step
VIDEO_FEATURES = (*CLIP_FEATURES, "glances", "shown", "action", "duration_s")
SCENE_FEATURES = ("scene", "layout", "things")
DEPTH_FEATURES = ("shown", "action", "things")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Example:
    demo_id: str
    task: str
    features: Arrays
    truths: Floats  # (takes, 50, 14): the trajectory of each robot take
    path: Trajectory  # the first of them in full, with its grippers
    take: Take  # that take
    simulated: bool

    @cached_property
    def steps(self) -> Floats:
        """(50, 16): the first truth, and its grippers."""
        return np.column_stack([self.truths[0], in_steps(self.path)[:, -len(SIDES) :]])

    @property
    def known_grippers(self) -> Mask:
        """(2,): which were recorded. In `steps`, the others are open."""
        if self.path.grippers is None:
            return np.zeros(len(SIDES), bool)
        return np.asarray(np.isfinite(self.path.grippers).any(axis=0))


def load_examples(
    dataset: Dataset,
    encoders: EncoderNames | None,
    splits: Sequence[str],
    workers: Workers = LOCAL,
    held_out: Collection[str] = (),
) -> dict[str, list[Example]]:
    """Without `encoders`, they have only the features that need no network."""
    dealt = [(d, split) for d, split in dealt_demos(dataset, splits, held_out) if d.human]
    examples: dict[str, list[Example]] = {split: [] for split in splits}
    featured = zip(dealt, demo_features(dataset, [demo for demo, _ in dealt], encoders, workers))
    for (demo, split), features in progress(featured, "Reading joints", len(dealt)):
        takes = [take.reopened() for take in demo.robot]
        try:
            truths, path = np.array([take_angles(take) for take in takes]), take_path(takes[0])
        except MimeError as error:
            _log.warning("left out: %s", error)
            continue
        if features:
            examples[split].append(
                Example(demo.id, demo.task, features, truths, path, demo.robot[0], demo.simulated)
            )
    if empty := [split for split in splits if split != "val" and not examples[split]]:
        raise MimeError(
            f"{dataset.path} has no accepted demo with a human video and a robot take's video "
            f"in its {empty[0]} split"
        )
    return examples


def usual_pace(examples: Sequence[Example]) -> float:
    """A robot take's length over its human take's."""
    return float(median(e.path.times[-1] / max(e.features["duration_s"][0], 0.1) for e in examples))


def without(features: Arrays, names: Collection[str]) -> Arrays:
    return {name: values for name, values in features.items() if name not in names}


def shuffled(examples: Sequence[Example], names: Collection[str], seed: int = 0) -> list[Arrays]:
    """Each example's features, with these taken from another."""
    order = np.random.default_rng(seed).permutation(len(examples))
    donors = dict(zip(order, np.roll(order, 1)))
    mixed = []
    for row, example in enumerate(examples):
        given = {n: v for n, v in examples[donors[row]].features.items() if n in names}
        mixed.append({**without(example.features, names), **given})
    return mixed


def digest(examples: Sequence[Example]) -> str:
    """Changes when the demos, their trims, their features or any code does."""
    state = hashlib.sha256(code_key("**/*.py").encode())
    for one in examples:
        state.update(f"{one.demo_id} {one.task}".encode() + one.steps.tobytes())
        for name in sorted(one.features):
            state.update(one.features[name].ravel()[:1024].tobytes())
    return state.hexdigest()[:16]
