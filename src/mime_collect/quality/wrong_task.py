"""Finds robot takes that move like another task than their label."""

from __future__ import annotations

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from typing import Sequence

import numpy as np

from mime_collect.baxter.joints import Floats
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.layout import FINDINGS_SUFFIX
from mime_collect.dataset.names import UNKNOWN
from mime_collect.dataset.records import Record
from mime_collect.progress import progress
from mime_collect.quality.checking import store_findings
from mime_collect.quality.finding import Finding, severity
from mime_collect.recognition.series import load_series

_ENOUGH = 8  # demos of a task, before it is known how the task looks
_WITNESSES = 3
_FARTHER, _MUCH_FARTHER = 2.0, 4.0  # from its own task than from its nearest neighbours


class _Jury:
    """Nearest neighbours by DTW on joint velocities, which do not depend on where the objects lay."""

    def __init__(self, witnesses: Sequence[tuple[Demo, Floats]]) -> None:
        from mime_collect.recognition.dtw_index import (
            DtwIndex,  # needs Numba, so only when there is work
        )

        self._index = DtwIndex([_velocities(series) for _, series in witnesses])
        self._tasks = np.array([demo.task for demo, _ in witnesses])
        self._ids = np.array([demo.id for demo, _ in witnesses])

    def judge(self, demo: Demo, take: str, series: Floats) -> list[Finding]:
        query, own_demo = _velocities(series), self._ids == demo.id
        distances, nearest = self._index.nearest(query, _WITNESSES, np.flatnonzero(own_demo))
        if demo.task in self._tasks[nearest]:
            return []
        to_own_task, _ = self._index.nearest(
            query, 1, np.flatnonzero(own_demo | (self._tasks != demo.task))
        )
        ratio = to_own_task.max(initial=0) / max(distances.mean(), 1e-9) if len(distances) else 0.0
        if ratio <= _FARTHER:
            return []
        message = (
            f"The arms move as in “{self._tasks[nearest[0]]}”, not “{demo.task}”. Check the label."
        )
        start_s, end_s = demo.trim(take) or (0.0, demo.durations_s[take])
        return [
            Finding(
                "wrong-task",
                severity(ratio > _MUCH_FARTHER),
                "joints",
                start_s,
                end_s,
                message,
                take=take,
            )
        ]


def _velocities(series: Floats) -> Floats:
    return np.diff(series, axis=0, prepend=series[:1])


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
    """The demos with `wrong-task` findings. No take is judged by itself or by its own demo."""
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
    witnesses = [(demo, one) for demo in sound if (one := series[demo.robot[0].path]) is not None]
    jury = _Jury(witnesses) if witnesses else None

    def judge(index: int) -> Record:
        demo, take = due[index]
        one = series[take.path]
        findings = jury.judge(demo, take.name, one) if jury and one is not None else []
        return store_findings(
            demo.path / _file(take.name),
            findings,
            task=demo.task,
            trim=take.trim,
            peers=peers[demo.task],
        )

    files = {demo.id: dict(demo.files) for demo in demos}
    with ThreadPoolExecutor(cpu_count()) as pool:
        for (demo, take), record in zip(
            due, progress(pool.map(judge, range(len(due))), "Checking labels", len(due), "take")
        ):
            files[demo.id][_file(take.name)] = record
    return [Demo(dataset.layout.demos, demo.id, files[demo.id]) for demo in demos]
