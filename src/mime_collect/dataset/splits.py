"""Train, validation and test splits, which a demo is given once."""

from typing import Mapping

SHARES = {"train": 0.8, "val": 0.1, "test": 0.1}


def next_split(counts: Mapping[str, int]) -> str:
    """The split that is furthest below its share of one task's demos."""
    total = sum(counts.values()) + 1
    return max(SHARES, key=lambda split: round(SHARES[split] * total - counts.get(split, 0), 9))
