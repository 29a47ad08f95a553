"""Finds robot takes that move like another task than their label."""

from __future__ import annotations

from collections import Counter
from typing import Sequence

import numpy as np

from mime_collect.baxter.joints import Floats
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.layout import FINDINGS_SUFFIX
from mime_collect.dataset.names import UNKNOWN
from mime_collect.dataset.splits import stratified_subset
from mime_collect.progress import progress
from mime_collect.quality.checking import store_findings
from mime_collect.quality.finding import Finding, severity
from mime_collect.recognition.series import load_series

_ENOUGH = 8  # demos of a task, before it is known how the task looks
_FOLDS = 4
_MAX_TRAINING_DEMOS = 2000  # more adds minutes, and next to no accuracy
_DOUBTFUL, _SURE = 0.5, 1.2  # another task's lead over the label, in scores that run from -1 to 1


def _judge(demo: Demo, take: str, scores: dict[str, float]) -> list[Finding]:
    likeliest = max(scores, key=scores.__getitem__)
    lead = scores[likeliest] - scores.get(demo.task, np.inf)
    if lead <= _DOUBTFUL:
        return []
    message = f"The arms move as in “{likeliest}”, not “{demo.task}”. Check the label."
    start_s, end_s = demo.trim(take) or (0.0, demo.durations_s[take])
    return [
        Finding("wrong-task", severity(lead > _SURE), "joints", start_s, end_s, message, take=take)
    ]


def _scores(
    teachers: Sequence[tuple[str, Floats]], queries: Sequence[Floats]
) -> list[dict[str, float]]:
    # Slow to load, so only when there is work.
    from mime_collect.recognition import RocketClassifier

    tasks = [task for task, _ in teachers]
    if len(set(tasks)) < 2:
        return [{UNKNOWN: 0.0}] * len(queries)
    rows = stratified_subset(tasks, min(_MAX_TRAINING_DEMOS / len(tasks), 1), seed=0)
    model = RocketClassifier(n_kernels=2500).fit(
        [teachers[i][1] for i in rows], [tasks[i] for i in rows]
    )
    return [
        dict(zip(model.classes_.tolist(), row)) for row in model.decision_function(queries).tolist()
    ]


def _file(take: str) -> str:
    return f"{take}.task{FINDINGS_SUFFIX}"


def _is_current(demo: Demo, take: str, peers: int) -> bool:
    """Until the label or the trim changes, or the task has twice the demos to go by."""
    record = demo.files.get(_file(take), {})
    same = record.get("task") == demo.task and tuple(record["trim"] or ()) == (
        demo.trim(take) or ()
    )
    return same and peers < 2 * record["peers"]


def check_labels(dataset: Dataset, demos: Sequence[Demo], again: bool = False) -> list[Demo]:
    """The demos with `wrong-task` findings. Each is judged by a model trained on other demos."""
    sound = [
        d
        for d in dataset
        if d.complete and d.status != "rejected" and d.task != UNKNOWN and d.robot
    ]
    peers = {
        task: count for task, count in Counter(d.task for d in sound).items() if count >= _ENOUGH
    }
    due = [
        (demo, take)
        for demo in demos
        if demo.task in peers and demo.complete
        for take in demo.robot
        if again or not _is_current(demo, take.name, peers[demo.task])
    ]
    if len(peers) < 2 or not due:
        return list(demos)
    takes = {
        take.path: take for take in (*(demo.robot[0] for demo in sound), *(take for _, take in due))
    }
    series = dict(zip(takes, load_series(list(takes.values()))))
    # Dealt out task by task, so that every fold's model knows every task.
    dealt = sorted(
        {demo.id: demo for demo in (*sound, *demos)}.values(), key=lambda demo: demo.task
    )
    fold_of = {demo.id: place % _FOLDS for place, demo in enumerate(dealt)}
    files = {demo.id: dict(demo.files) for demo in demos}
    for fold in progress(range(_FOLDS), "Checking labels", unit="fold"):
        judged = [
            (d, take, one)
            for d, take in due
            if fold_of[d.id] == fold and (one := series[take.path]) is not None
        ]
        teachers = [
            (d.task, one)
            for d in sound
            if fold_of[d.id] != fold and (one := series[d.robot[0].path]) is not None
        ]
        for (demo, take, _), scores in zip(
            judged, _scores(teachers, [one for *_, one in judged]) if judged else ()
        ):
            context = {"task": demo.task, "trim": take.trim, "peers": peers[demo.task]}
            files[demo.id][_file(take.name)] = store_findings(
                demo.path / _file(take.name), _judge(demo, take.name, scores), **context
            )
    return [Demo(dataset.layout.demos, demo.id, files[demo.id]) for demo in demos]
