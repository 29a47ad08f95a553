"""What a model must beat. Each answers with a mean of training demos."""

from __future__ import annotations

from typing import Sequence

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from mime_collect.arrays import Floats, Image
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.cloning.examples import Example
from mime_collect.cloning.inputs import from_steps
from mime_collect.cloning.things import COLUMNS, GAP, found_again
from mime_collect.cloning.transfer import has_depth
from mime_collect.cloning.watching import ACTION_SIZE

NEIGHBOURS = 11


def _mean(examples: Sequence[Example]) -> Trajectory:
    duration_s = float(np.mean([example.path.times[-1] for example in examples]))
    return from_steps(np.mean([example.steps for example in examples], axis=0), duration_s)


def average_trajectory(train: Sequence[Example], queries: Sequence[Example]) -> list[Trajectory]:
    """The mean of the query's task, which this baseline alone is told."""
    tasks = {query.task for query in queries}
    means = {task: _mean([e for e in train if e.task == task] or train) for task in tasks}
    return [means[query.task] for query in queries]


def _nearest(train: Sequence[Example], known: Image, asked: Image) -> list[Trajectory]:
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(train)), algorithm="brute")
    nearest = search.fit(known).kneighbors(asked, return_distance=False)
    return [_mean([train[row] for row in rows]) for rows in nearest]


def nearest_by_clips(train: Sequence[Example], queries: Sequence[Example]) -> list[Trajectory]:
    """The paper's: the mean of the 11 demos whose clip features are nearest."""
    known, asked = (
        np.array([e.features["clips"].ravel() for e in part], np.float32)
        for part in (train, queries)
    )
    return _nearest(train, known, asked)


def nearest_by_depth(train: Sequence[Example], queries: Sequence[Example]) -> list[Trajectory]:
    """The same by what `transfer` reads: the action, and the thing in the scene that it is on."""
    known, asked = (np.array([_measured(e) for e in part]) for part in (train, queries))
    scaler = StandardScaler().fit(known)
    # The place is two columns among a hundred, and matters as much as all the rest.
    weights = np.ones(known.shape[1])
    weights[:2] = np.sqrt(len(weights) / 2)
    return _nearest(train, *(np.nan_to_num(scaler.transform(r)) * weights for r in (known, asked)))


def _measured(example: Example) -> Floats:
    if not has_depth(example.features):
        return np.full(COLUMNS + ACTION_SIZE, np.nan)
    things, _ = found_again(example.features["shown"], example.features["things"])
    return np.append(things[things[:, GAP].argmin(), :COLUMNS], example.features["action"])


BASELINES = {"average": average_trajectory, "knn": nearest_by_clips, "knn-depth": nearest_by_depth}


def baselines_for(train: Sequence[Example]) -> list[str]:
    """Those whose features the demos have."""
    possible = {
        "knn": "clips" in train[0].features,
        "knn-depth": any(has_depth(example.features) for example in train),
    }
    return [name for name in BASELINES if possible.get(name, True)]
