"""Train, validation and test splits, which a demo is given once."""

from __future__ import annotations

import random
from typing import Mapping, Sequence

SHARES = {"train": 0.8, "val": 0.1, "test": 0.1}


def next_split(counts: Mapping[str, int]) -> str:
    """The split that is furthest below its share of one task's demos."""
    total = sum(counts.values()) + 1
    return max(SHARES, key=lambda split: round(SHARES[split] * total - counts.get(split, 0), 9))


def robot_takes_needed(split: str) -> int:
    """A test demo has two ground truths, as in the paper."""
    return 2 if split == "test" else 1


def stratified_subset(tasks: Sequence[str], fraction: float, seed: int) -> list[int]:
    """The positions of a random `fraction` of each task, and of at least one."""
    rng, chosen = random.Random(seed), []
    for task in sorted(set(tasks)):
        rows = [row for row, other in enumerate(tasks) if other == task]
        chosen += rng.sample(rows, max(round(len(rows) * fraction), 1))
    return sorted(chosen)
