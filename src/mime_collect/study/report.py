"""One self-contained HTML page on the state of a dataset."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import asdict
from datetime import date, timedelta
from math import ceil
from statistics import median
from typing import Any, Final, Sequence

import numpy as np

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.overview import thumbnails
from mime_collect.dataset.splits import SHARES
from mime_collect.errors import MimeError
from mime_collect.people.agreement import agreement
from mime_collect.quality.assessment import Assessor
from mime_collect.quality.scores import HEADINGS, scores
from mime_collect.runtime.pages import render
from mime_collect.runtime.progress import progress
from mime_collect.storage.layout import take_series
from mime_collect.storage.records import now_iso
from mime_collect.study.coverage import coverage_by_task, to_collect
from mime_collect.study.status import StudyStatus, Tally, by_person, grouped, sentences, status_of

_FRAME_COUNTS: Final = ("frames", "dropped", "late", "frozen")
_SKEW_SAMPLE = 40
_MOST_DAYS = 180
_CURVE_POINTS = 12


def report_html(dataset: Dataset) -> str:
    status, demos = status_of(dataset), dataset.select()
    complete = dataset.unmixed([demo for demo in demos if demo.complete])
    counted = [demo for demo in complete if demo.status != "rejected"]
    assessor, tasks = Assessor(dataset.tasks, demos), dataset.tasks
    by_task = grouped(complete, lambda demo: demo.task)
    headers = [header for demo in demos for header in demo.headers.values()]
    findings = Counter((f.check, f.severity) for demo in demos for f in assessor.findings(demo))
    reasons = Counter(d.reason or "(no reason given)" for d in demos if d.status == "rejected")
    coverage = coverage_by_task(counted)
    return render(
        "report.html",
        name=dataset.path.name,
        made=now_iso()[:16].replace("T", " "),
        status=status,
        sentences=sentences(status),
        days=_calendar(status),
        to_collect=to_collect(dataset, counted),
        agreement=agreement(demo.decisions for demo in complete),
        total=_tally(complete),
        unchecked=sum(not demo.checked for demo in demos),
        hours=sum(header.duration_s for header in headers) / 3600,
        trash_bytes=sum(path.stat().st_size for path in dataset.layout.trash.glob("*/*")),
        tasks=[
            {
                "name": tasks[slug].name if slug in tasks else slug,
                "quota": status.quotas.get(slug, 0),
                "coverage": coverage.get(slug),
                "thumbnails": thumbnails(by_task.get(slug, [])),
                **_tally(by_task.get(slug, [])),
            }
            for slug in progress(status.tasks, "Tasks", unit="task")
        ],
        people=[
            {"name": name, **_tally(own), **_learning_curves(own)}
            for name, own in by_person(complete).items()
        ],
        score_headings=HEADINGS,
        scores=scores(dataset),
        reasons=reasons.most_common(20),
        findings=findings.most_common(),
        frames={key: sum(getattr(header, key) for header in headers) for key in _FRAME_COUNTS},
        cameras=_skews(complete),
    )


def _calendar(status: StudyStatus) -> dict[str, Tally]:
    """The days from the first recording to the last, idle ones too."""
    if not status.days:
        return {}
    first, last = map(date.fromisoformat, (min(status.days), max(status.days)))
    ages = reversed(range(min((last - first).days + 1, _MOST_DAYS)))
    days = [(last - timedelta(days=age)).isoformat() for age in ages]
    return {day: status.days.get(day, Tally(0, 0, 0)) for day in days}


def _tally(demos: Sequence[Demo]) -> dict[str, Any]:
    tally = Tally.of(demos)
    splits = Counter(demo.split for demo in demos if demo.status == "accepted")
    return {
        **asdict(tally),
        **{split: splits[split] for split in SHARES},
        "participants": len(by_person(demos)),
        "acceptance": tally.acceptance,
    }


def _learning_curves(demos: list[Demo]) -> dict[str, Any]:
    """Acceptance and pace over a participant's demos, in stretches from first to last."""
    size = max(ceil(len(demos) / _CURVE_POINTS), 3)
    stretches = [demos[start : start + size] for start in range(0, len(demos), size)]
    paces = list(map(_median_robot_s, stretches))
    return {
        "acceptance_curve": [Tally.of(stretch).acceptance for stretch in stretches],
        "pace_curve": [pace / (max(paces) or 1) for pace in paces],
        "first_s": paces[0],
        "last_s": paces[-1],
    }


def _median_robot_s(demos: Sequence[Demo]) -> float:
    takes = (take for demo in demos for take in demo.durations_s.items())
    return median([seconds for name, seconds in takes if take_series(name) == "robot"] or [0])


def _skews(demos: Sequence[Demo]) -> list[dict[str, Any]]:
    skews, valid = defaultdict(list), defaultdict(list)
    for demo in demos[:: ceil(len(demos) / _SKEW_SAMPLE) or 1]:  # evenly from first to last
        with suppress(MimeError):  # `mime verify` names what is damaged
            for name, camera in demo.take(demo.take_names[-1]).cameras.items():
                skews[name].extend(np.abs(camera.skew[camera.valid]) * 1000)
                valid[name].append(camera.valid.mean())
    return [
        {
            "name": name,
            "valid": np.mean(valid[name]),
            "skew_ms": np.percentile(skews[name] or [0], (50, 99)),
        }
        for name in valid
    ]
