"""`mime import`: finds the demos in a file or a folder, and adds each whole or not at all."""

from __future__ import annotations

import hashlib
import shutil
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

import numpy as np

from mime_collect.capture.rig import Rig
from mime_collect.dataset.consent import Withdrawals
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.layout import DEMO_RECORD, Layout
from mime_collect.dataset.names import PUBLISHED_SOURCE, UNKNOWN, clean_name
from mime_collect.dataset.records import file_checksum, now_iso, write_record
from mime_collect.dataset.reviewing import Reviewer
from mime_collect.dataset.splits import next_split
from mime_collect.dataset.take_builder import TakeBuilder
from mime_collect.errors import MimeError
from mime_collect.exchange import published_mime
from mime_collect.exchange.bag_file import Bag
from mime_collect.exchange.bag_import import record_bag, rig_for_bag
from mime_collect.exchange.joint_csv import read_joint_csv
from mime_collect.exchange.staging import admit, staging
from mime_collect.parallel import LOCAL, Workers
from mime_collect.quality.checking import check_and_store

_CSV_SUFFIXES = ("", ".csv", ".tsv", ".txt", ".rec")
_NOT_DATA = ("readme", "license", "licence", "copying", "notice", "notes", "makefile")


class Imported(NamedTuple):
    source: Path
    demo_id: str = ""
    added: bool = False  # if not, and with no error, it was there already
    error: str = ""
    task: str | None = None  # what the source itself says


def find_sources(path: Path) -> list[Path]:
    """Bags, joint_recorder files and published demo folders, in a steady order."""
    if not path.exists():
        raise MimeError(f"{path} does not exist")
    if Layout(path).marker.exists():
        raise MimeError(f"{path} is a dataset already; join it with `mime merge`")
    found = list(_walk(path, set())) if path.is_dir() else [path]
    if not found:
        raise MimeError(f"{path} holds no bag, joint_recorder file or MIME demo")
    return found


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen or Layout(folder).marker.exists():
        return
    seen.add(folder.resolve())
    if published_mime.demo_files(folder):
        yield folder
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$", "__MACOSX")):
            continue
        if path.is_dir():
            yield from _walk(path, seen)
        elif path.is_file() and (
            _is_bag(path)
            or (path.suffix.lower() in _CSV_SUFFIXES and path.stem.lower() not in _NOT_DATA)
        ):
            yield path


def _is_bag(path: Path) -> bool:
    if path.name.lower().endswith((".bag", ".bag.active")):
        return True
    with path.open("rb") as file:
        return file.read(7) == b"#ROSBAG"


def _id(kind: str, *content: bytes) -> str:
    """From the content, so that the same recording is known again under any name."""
    return f"{kind}-{hashlib.sha256(b''.join(content)).hexdigest()[:16]}"


def _open_source(
    path: Path, rig: Rig | None
) -> tuple[str, str | None, Callable[[Layout, str], None]]:
    """A source's demo id, the task that it names, and a function that writes its takes."""
    if path.is_dir():
        joints, task = published_mime.read_joints(path), published_mime.task_of(path)

        def write_published(layout: Layout, demo_id: str) -> None:
            for name, builder in published_mime.takes_of(path, joints):
                builder.save(layout.take(demo_id, name))

        return (
            _id(
                "mime", f"{task}/{path.absolute().name}".encode(errors="replace"), joints.tobytes()
            ),
            task,
            write_published,
        )
    if _is_bag(path):
        bag = Bag(path)
        fitted = rig_for_bag(bag, rig)
        topics = sorted(
            source.topic
            for source in fitted.sources()
            if source.is_image and source.topic in bag.types
        )
        return (
            _id("bag", file_checksum(path).encode(), repr(topics).encode()),
            bag.about.get("task"),
            partial(record_bag, bag, fitted),
        )
    times, joints, grippers = read_joint_csv(path)
    # Rows that a spreadsheet has rounded to one time are set a nanosecond apart, to keep them all.
    times_ns, rows = np.rint((times - times[0]) * 1e9), np.arange(len(times))
    builder = TakeBuilder("robot", (len(times) - 1) / max(times[-1] - times[0], 1e-3))
    builder.add_arms((np.maximum.accumulate(times_ns - rows) + rows) / 1e9, joints, grippers)
    content = (
        np.round(part, 6) + 0.0 for part in (times - times[0], joints, grippers) if part is not None
    )
    return (
        _id("csv", *(part.tobytes() for part in content)),
        None,
        lambda layout, demo_id: builder.save(layout.take(demo_id, "robot-1")),
    )


def _stage_source(root: Path, stage_root: Path, rig: Rig | None, job: tuple[int, Path]) -> Imported:
    number, path = job
    stage, draft_id = Dataset(stage_root), f"draft-{number}"
    try:
        demo_id, task, write = _open_source(path, rig)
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
