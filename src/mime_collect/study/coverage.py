"""Where a dataset is thin: in tasks, objects, people and parts of the table."""

from __future__ import annotations

from collections import Counter
from typing import Sequence

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.people.identity import UNKNOWN
from mime_collect.quality.coverage import Coverage, latest_table
from mime_collect.study.status import by_person, grouped

_UNDERUSED_SHARE = 0.5  # of an even share
_MOST_NAMED = 5


def coverage_by_task(demos: Sequence[Demo]) -> dict[str, Coverage]:
    """Of the tasks in which objects have been seen."""
    table, by_task = latest_table(demos), grouped(demos, lambda demo: demo.task)
    found = {slug: Coverage.of(own, table) for slug, own in by_task.items()}
    return {slug: coverage for slug, coverage in found.items() if len(coverage.spots)}


def _underused(counts: dict[str, int]) -> list[str]:
    """Those with under half an even share, the thinnest first, with their counts."""
    even = sum(counts.values()) / max(len(counts), 1)
    thin = [name for name in counts if counts[name] < _UNDERUSED_SHARE * even]
    return [f"{name} ({counts[name]})" for name in sorted(thin, key=counts.__getitem__)]


def to_collect(dataset: Dataset, demos: Sequence[Demo]) -> dict[str, list[str]]:
    """What is thin, by kind. `demos` are those that count towards quotas."""
    tasks = {slug: task for slug, task in dataset.tasks.items() if task.quota}
    by_task = grouped(demos, lambda demo: demo.task)
    filled = {slug: len(by_task.get(slug, ())) for slug in tasks}
    short = [slug for slug in tasks if filled[slug] < tasks[slug].quota]
    short.sort(key=lambda slug: filled[slug] / tasks[slug].quota)
    roster = dataset.roster.people().roster
    given = Counter(demo.person for demo in demos)
    wanted = min(dataset.settings.participants_per_task, len(roster))
    objects, few_people, places, coverage = [], [], [], coverage_by_task(demos)
    for slug, task in tasks.items():
        own = by_task.get(slug, [])
        used = Counter(name for demo in own for name in demo.objects)
        if thin := _underused({name: used[name] for name in task.objects}):
            objects.append(f"{task.name}: {', '.join(thin)}")
        if slug in coverage and (thin := _underused(coverage[slug].counts())):
            places.append(f"{task.name}: {', '.join(thin)}")
        people = set(by_person(own)) - {UNKNOWN}
        if 0 < len(people) < wanted:
            few_people.append(f"{task.name}: only {' and '.join(sorted(people))}")
    advice = {
        "Tasks furthest from their quota": [
            f"{tasks[slug].name}: {filled[slug]:,} of {tasks[slug].quota:,}" for slug in short
        ],
        "Objects seldom used": objects,
        "Participants who have given least": _underused({p.name: given[p.id] for p in roster}),
        "Tasks that need other people": few_people,
        "Parts of the table seldom used": places,
    }
    return {kind: _first_few(lines) for kind, lines in advice.items() if lines}


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_NAMED
    return lines if more < 2 else [*lines[:_MOST_NAMED], f"and {more} more"]
