"""`mime import`: adds each demo whole or not at all."""

from __future__ import annotations

import shutil
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Iterator, NamedTuple

from mime_collect.capture.rig import Rig
from mime_collect.dataset.consent import Withdrawals
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.layout import DEMO_RECORD, Layout
from mime_collect.dataset.names import PUBLISHED_SOURCE, UNKNOWN, clean_name
from mime_collect.dataset.records import now_iso, write_record
from mime_collect.dataset.reviewing import Reviewer
from mime_collect.dataset.splits import next_split
from mime_collect.errors import MimeError
from mime_collect.exchange.sources import open_source
from mime_collect.exchange.staging import admit, staging
from mime_collect.parallel import LOCAL, Workers
from mime_collect.quality.checking import check_and_store


class Imported(NamedTuple):
    source: Path
    demo_id: str = ""
    added: bool = False  # if not, and with no error, it was there already
    error: str = ""
    task: str | None = None  # what the source itself says


def _stage_source(root: Path, stage_root: Path, rig: Rig | None, job: tuple[int, Path]) -> Imported:
    number, path = job
    stage, draft_id = Dataset(stage_root), f"draft-{number}"
    try:
        demo_id, task, write = open_source(path, rig)
        if Layout(root).demo(demo_id).exists():
            return Imported(path, demo_id, task=task)
        write(stage.layout, draft_id)
        for name in stage[draft_id].take_names:
            check_and_store(stage, draft_id, name)
    except (MimeError, OSError) as error:
        shutil.rmtree(stage.layout.demo(draft_id), ignore_errors=True)
        return Imported(path, error=str(error) if path.name in str(error) else f"{path}: {error}")
    return Imported(path, demo_id, True, task=task)


def import_sources(
    sources: list[Path],
    dataset: Dataset,
    rig: Rig | None = None,
    task: str | None = None,
    participant: str = UNKNOWN,
    workers: Workers = LOCAL,
) -> Iterator[Imported]:
    """One result a source. A bad one does not stop the rest."""
    task, participant = task and dataset.task_slug(task), clean_name(participant)
    withdrawals = Withdrawals(dataset.layout)
    counts: dict[str, Counter[str]] = {}
    with staging(dataset) as stage:
        staged = workers.map(
            partial(_stage_source, dataset.path, stage.path, rig),
            list(enumerate(sources)),
            "Importing",
        )
        for number, result in enumerate(staged):
            try:
                if result.added and dataset.layout.demo(result.demo_id).exists():
                    result = result._replace(added=False)  # a twin earlier in this run
                if result.added:
                    if withdrawals.bar(result.demo_id, participant, now_iso()):
                        raise MimeError("its participant has withdrawn consent")
                    slug = _task(result, task, dataset)
                    counts[slug] = counts.get(slug) or dataset.split_counts(slug)
                    split = next_split(counts[slug])
                    stage.layout.demo(f"draft-{number}").rename(stage.layout.demo(result.demo_id))
                    _label(stage, dataset, result, slug, participant, split)
                    admit(stage, dataset, result.demo_id)
                    counts[slug][split] += 1
            except MimeError as error:
                result = Imported(result.source, error=f"{result.source}: {error}")
            yield result


def _task(result: Imported, given: str | None, dataset: Dataset) -> str:
    if given and result.task and result.task != UNKNOWN and given != result.task:
        raise MimeError(f"it is a demo of {result.task}, but --task says {given}")
    if result.source.is_dir() and not (given or result.task):
        raise MimeError("its parent folder is not a task number from 1 to 20; pass --task")
    return dataset.task_slug(given or result.task or UNKNOWN)


def _label(
    stage: Dataset, dataset: Dataset, result: Imported, task: str, participant: str, split: str
) -> None:
    published, name = result.source.is_dir(), result.source.absolute().name
    record = dataset.demo_record(
        task,
        participant,
        source=f"{PUBLISHED_SOURCE} {name}" if published else name,
        demo_id=result.demo_id,
        split=split,
    )
    write_record(stage.layout.demo(result.demo_id) / DEMO_RECORD, record)
    if published:
        Reviewer(stage, PUBLISHED_SOURCE).accept(
            stage[result.demo_id], "reviewed before its publication"
        )
