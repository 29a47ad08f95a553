"""Finds robot takes that move like another task than their label."""

from __future__ import annotations

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from os import cpu_count
from typing import Sequence

import numpy as np

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.layout import FINDINGS_SUFFIX
from mime_collect.dataset.names import UNKNOWN
from mime_collect.dataset.records import Record, write_record
from mime_collect.progress import progress
from mime_collect.quality.finding import Finding, severity
from mime_collect.recognition.series import load_series

_ENOUGH = 8  # demos of a task, before it is known how the task looks
_WITNESSES = 3
_FARTHER, _MUCH_FARTHER = 2.0, 4.0  # from its own task than from the other


def _file(take: str) -> str:
    return f"{take}.task{FINDINGS_SUFFIX}"


def check_labels(dataset: Dataset, demos: Sequence[Demo], again: bool = False) -> list[Demo]:
    """The demos with `wrong-task` findings, from each take's nearest neighbours in other demos."""
    sound = [
        d
        for d in dataset
        if d.complete and d.status != "rejected" and d.task != UNKNOWN and d.robot
    ]
    counts = Counter(demo.task for demo in sound)
    known = {task for task, count in counts.items() if count >= _ENOUGH}
    due = [
        (demo, take)
        for demo in demos
        if demo.task in known and demo.complete
        for take in demo.robot
        if again or not _is_current(demo.files.get(_file(take.name), {}), demo, take.name, counts)
    ]
    if len(known) < 2 or not due:
        return list(demos)
    from mime_collect.recognition.dtw_index import (
        DtwIndex,  # needs Numba, so only when there is work
    )

    takes = {
        take.path: take for take in (*(demo.robot[0] for demo in sound), *(take for _, take in due))
    }
    series = dict(zip(takes, load_series(list(takes.values()))))
    witnesses = [(demo, one) for demo in sound if (one := series[demo.robot[0].path]) is not None]
    if not witnesses:
        return list(demos)
    index = DtwIndex([one for _, one in witnesses])
    tasks, ids = (
        np.array([getattr(demo, field) for demo, _ in witnesses]) for field in ("task", "id")
    )

    def judge(demo: Demo, name: str) -> Record:
        query, findings = series[demo.take(name).path], []
        if query is not None:
            distances, nearest = index.nearest(query, _WITNESSES, np.flatnonzero(ids == demo.id))
            others = set(tasks[nearest])
            if len(others) == 1 and demo.task not in others:
                own = index.nearest(
                    query, 2, np.flatnonzero((ids == demo.id) | (tasks != demo.task))
                )[0]
                ratio = own.mean() / max(distances.mean(), 1e-9) if len(own) else 0.0
                message = (
                    f"The arms move as in “{others.pop()}”, not “{demo.task}”. Check the label."
                )
                span = demo.trim(name) or (0.0, demo.durations_s[name])
                finding = Finding(
                    "wrong-task",
                    severity(ratio > _MUCH_FARTHER),
                    "joints",
                    *span,
                    message,
                    take=name,
                )
                findings = [finding._asdict()] * bool(ratio > _FARTHER)
        record = {
            "task": demo.task,
            "trim": demo.trim(name),
            "peers": counts[demo.task],
            "findings": findings,
        }
        with suppress(OSError):  # findings can be made again, so a read-only dataset is no obstacle
            write_record(demo.path / _file(name), record)
        return record

    files = {demo.id: dict(demo.files) for demo in demos}
    with ThreadPoolExecutor(cpu_count()) as pool:
        records = pool.map(lambda job: judge(job[0], job[1].name), due)
        for (demo, take), record in zip(
            due, progress(records, "Checking labels", len(due), "take")
        ):
            files[demo.id][_file(take.name)] = record
    return [Demo(dataset.layout.demos, demo.id, files[demo.id]) for demo in demos]


def _is_current(record: Record, demo: Demo, take: str, counts: Counter[str]) -> bool:
    """Until the label or the trim changes, or the task has twice the demos to go by."""
    same = record.get("task") == demo.task and tuple(record["trim"] or ()) == (
        demo.trim(take) or ()
    )
    return same and counts[demo.task] < 2 * record["peers"]
