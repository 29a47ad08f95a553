"""A demo's findings as they stand now: after trims and new labels, and beside the other demos."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from itertools import groupby
from math import inf
from statistics import median
from typing import Iterable, Iterator, NamedTuple

from mime_collect.dataset.demo import Demo
from mime_collect.dataset.settings import Task
from mime_collect.quality.check import severity
from mime_collect.storage.layout import FINDINGS_SUFFIX, take_kind
from mime_collect.storage.records import MINOR, SERIOUS, Finding, Measures

# These are made for every take, and shown only where the demo's task needs a gripper.
_FOR_GRIPPING_TASKS = ("gripper-unused", "empty-grasp", "regrasp")
_ENOUGH_TO_COMPARE, _ENOUGH_FOR_SPREAD = 5, 10
_SHORT, _LONG, _FAR_TOO_SHORT = 0.4, 2.5, 0.2  # times the median
_EXPLAIN_DURATION = ("interrupted", "idle-ends", "no-motion", "damaged")
_UNUSUAL_DEVIATIONS = 5.0  # median absolute ones, which is 3.4 standard ones
# Each aspect of a motion in words, and the least difference from the usual that is worth a finding.
_ASPECTS = {
    "worked_m": ("The hands travel {:.2f} m at their work", 0.04),
    "reach_m": ("The work spans {:.2f} m", 0.03),
    "lift_m": ("The object is lifted by {:.2f} m", 0.03),
    "turn_rad": ("The object is turned by {:.1f} rad", 0.35),
    "lowest_m": ("The fingertips come down to {:.3f} m", 0.008),
}


class Rank(NamedTuple):
    task: str
    rank: int
    demo: str
    take: str
    roughness: float


class Assessor:
    """Reads stored findings and take headers only, so it is quick on any number of demos."""

    def __init__(self, tasks: dict[str, Task], demos: Iterable[Demo]) -> None:
        self._tasks = tasks
        durations, aspects, roughnesses = defaultdict(list), defaultdict(list), defaultdict(list)
        self._first_with: dict[str, tuple[str, str, str]] = {}  # by fingerprint
        for demo in demos:
            if demo.status == "rejected" or demo.interrupted:
                continue
            for name in _comparable(demo):
                durations[demo.task, take_kind(name)].append(demo.durations_s[name])
                measures, this = stored_measures(demo, name), (demo.created, demo.id, name)
                for aspect, value in measures.motion.items():
                    aspects[demo.task, aspect].append(value)
                if key := measures.fingerprint:
                    self._first_with[key] = min(self._first_with.get(key, this), this)
            if roughness := _roughness(demo):
                roughnesses[demo.task].append(roughness)
        self._roughnesses = {task: sorted(values) for task, values in roughnesses.items()}
        self._usual_s = {
            key: median(v) for key, v in durations.items() if len(v) >= _ENOUGH_TO_COMPARE
        }
        self._usual_motion = {
            key: _middle_and_spread(v) for key, v in aspects.items() if len(v) >= _ENOUGH_FOR_SPREAD
        }

    def findings(self, demo: Demo, awaited: str = "") -> list[Finding]:
        """The serious ones first. `awaited` names a take that is checked, but perhaps not yet stored."""
        if demo.damage:
            return [Finding("damaged", SERIOUS, "", 0, 0, demo.damage[0])]
        takes = (*demo.take_names, awaited)
        found = [f for f in _stored(demo) if f.take in takes and _outlasts_trim(f, demo)]
        explained = {finding.take for finding in found if finding.check in _EXPLAIN_DURATION}
        for name in _comparable(demo):
            found += self._duplicate(demo, name)
            if name not in explained:
                found += self._unusual_duration(demo, name) or self._unusual_motion(demo, name)
        task = self._tasks.get(demo.task)
        ignored = list(task.ignore_findings) if task else []
        ignored += () if task and task.needs_gripper else _FOR_GRIPPING_TASKS
        kept = (finding for finding in found if finding.check not in ignored)
        return sorted(kept, key=lambda finding: not finding.serious)

    def smoothness(self, demo: Demo) -> float | None:
        """The share of its task's other demos that are rougher; None if that cannot be told yet."""
        roughness, others = _roughness(demo), self._roughnesses.get(demo.task, [])
        if not roughness or len(others) < _ENOUGH_TO_COMPARE:
            return None
        return min((len(others) - bisect_right(others, roughness)) / (len(others) - 1), 1.0)

    def _duplicate(self, demo: Demo, take: str) -> list[Finding]:
        this = (demo.created, demo.id, take)
        first = self._first_with.get(stored_measures(demo, take).fingerprint, this)
        if first >= this:
            return []
        message = f"This is the same recording as {first[2]} of {first[1]}. Keep only one."
        return [_about_whole(demo, take, "duplicate", SERIOUS, message)]

    def _unusual_duration(self, demo: Demo, take: str) -> list[Finding]:
        seconds, usual_s = demo.durations_s[take], self._usual_s.get((demo.task, take_kind(take)))
        if not usual_s or _SHORT < seconds / usual_s < _LONG:
            return []
        message = f"The take lasts {seconds:.1f} s, and this task usually takes {usual_s:.1f} s."
        level = severity(seconds / usual_s < _FAR_TOO_SHORT)
        return [_about_whole(demo, take, "unusual-duration", level, message)]

    def _unusual_motion(self, demo: Demo, take: str) -> list[Finding]:
        for name, value in stored_measures(demo, take).motion.items():
            usual, spread = self._usual_motion.get((demo.task, name), (value, 0))
            words, noticed = _ASPECTS.get(name, ("", inf))
            if abs(value - usual) > max(_UNUSUAL_DEVIATIONS * spread, noticed):
                message = f"{words.format(value)}, where {usual:.2g} is usual in this task."
                return [_about_whole(demo, take, "unusual-motion", MINOR, message)]
        return []


def ranked_by_smoothness(demos: Iterable[Demo]) -> list[Rank]:
    """Every take that has been measured, task by task and the smoothest first."""
    measured = sorted(
        (demo.task, roughness, demo.id, take)
        for demo in demos
        for take in demo.person_takes
        if (roughness := stored_measures(demo, take).roughness)
    )
    return [
        Rank(task, place, demo_id, take, roughness)
        for task, takes in groupby(measured, key=lambda row: row[0])
        for place, (_, roughness, demo_id, take) in enumerate(takes, 1)
    ]


def _comparable(demo: Demo) -> list[str]:
    """A robot that moves by itself has its own pace, and may well repeat a motion exactly."""
    return [name for name in demo.person_takes if name in demo.lengths_s]


def _about_whole(demo: Demo, take: str, check: str, level: str, message: str) -> Finding:
    start_s, end_s = demo.trim(take) or (0.0, demo.durations_s[take])
    return Finding(check, level, "", start_s, end_s, message, take=take)


def _middle_and_spread(values: list[float]) -> tuple[float, float]:
    middle = median(values)
    return middle, median(abs(value - middle) for value in values)


def _outlasts_trim(finding: Finding, demo: Demo) -> bool:
    trim = demo.trim(finding.take)
    return not trim or (finding.check != "idle-ends" and finding.overlaps(*trim))


def stored_measures(demo: Demo, take: str) -> Measures:
    record = demo.stored_findings.get(take + FINDINGS_SUFFIX)
    return record.measures if record else Measures()


def _roughness(demo: Demo) -> float:
    """That of its roughest take; 0 if none has been measured."""
    return max((stored_measures(demo, name).roughness for name in demo.person_takes), default=0)


def _stored(demo: Demo) -> Iterator[Finding]:
    for record in demo.stored_findings.values():
        # A record that names a task judged the demo under that label.
        if record.task in (None, demo.task):
            yield from record.findings
