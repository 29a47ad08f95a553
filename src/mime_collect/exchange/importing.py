"""`mime import`: adds each demo whole or not at all."""

from __future__ import annotations

import logging
import shutil
from functools import lru_cache, partial
from pathlib import Path
from typing import Iterator, NamedTuple

from mime_collect.capture.rig import Rig
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.fingerprints import BagDemos, bag_take, is_among
from mime_collect.dataset.take import Take
from mime_collect.errors import MimeError
from mime_collect.exchange.bags import rostopic_csv
from mime_collect.exchange.bags.bag_file import ROS2_METADATA, neighbour
from mime_collect.exchange.importers import (
    Importer,
    OpenedSource,
    Origin,
    bag,
    joint_csv,
    published_mime,
)
from mime_collect.exchange.staging import admit, staging
from mime_collect.people.decisions import Outcome
from mime_collect.people.identity import UNKNOWN, clean_name
from mime_collect.people.logbook import DELETE
from mime_collect.quality.checking import check_and_store
from mime_collect.quality.reviewer import Reviewer
from mime_collect.runtime.parallel import LOCAL, Workers
from mime_collect.runtime.progress import progress
from mime_collect.storage.layout import DEMO_RECORD, Layout
from mime_collect.storage.records import write_record
from mime_collect.storage.trash import erase_demo

IMPORTERS: tuple[Importer, ...] = (published_mime, bag, joint_csv)
_log = logging.getLogger(__name__)


class ImportResult(NamedTuple):
    source: Path
    demo_id: str = ""
    added: bool = False  # if not, and with no error, it was there already
    error: str = ""
    origin: Origin | None = None


def find_sources(path: Path) -> list[Path]:
    """The files and folders that hold a demo each, in a steady order. Logs whatever it skips."""
    if not path.exists():
        raise MimeError(f"{path} does not exist")
    if Layout(path).marker.exists():
        raise MimeError(f"{path} is a dataset already; join it with `mime merge`")
    if not path.is_dir():
        return [path]
    found = [
        source
        for source in progress(_walk(path, set()), "Looking", unit="file")
        if not (bag.recognizes(source) and neighbour(source, -1))  # its first part brings it
    ]
    if not found:
        raise MimeError(f"{path} holds no bag, joint_recorder file or MIME demo")
    # Of two forms of one recording the first is kept, so the poorer forms go last.
    return sorted(found, key=lambda one: one.suffix == ".active" or rostopic_csv.recognizes(one))


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    """`seen` gathers the folders entered, so it is empty for the one that the user named."""
    if path.resolve() in seen:
        _log.warning("skipped %s: it is another name of %s", path, path.resolve())
    elif seen and path.name.startswith((".", "~$", "__MACOSX")):
        _log.warning("skipped %s: it is hidden", path)
    elif path.is_dir() and Layout(path).marker.exists():
        _log.warning("skipped %s: it is a dataset, which `mime merge` joins", path)
    elif any(importer.recognizes(path) for importer in IMPORTERS):
        yield path
    elif path.is_dir():
        seen.add(path.resolve())
        for child in sorted(path.iterdir()):
            yield from _walk(child, seen)
    elif path.name != ROS2_METADATA or not any(map(bag.recognizes, path.parent.iterdir())):
        _log.warning("skipped %s: it is no bag, table of joint angles or MIME demo", path)


def open_source(path: Path, rig: Rig | None) -> OpenedSource:
    """A file that no importer knows by its name is tried as a table."""
    importer = next((one for one in IMPORTERS if one.recognizes(path)), joint_csv)
    return importer.open_source(path, rig)


def _known_id(layout: Layout, origin: Origin) -> str:
    """The id under which the dataset has this recording; empty if it has not."""
    ids = (origin.demo_id, *origin.other_ids)
    return next((demo_id for demo_id in ids if layout.demo(demo_id).exists()), "")


def _stage_source(
    root: Path, stage_root: Path, rig: Rig | None, job: tuple[str, Path]
) -> ImportResult:
    (draft_id, path), stage = job, Dataset(stage_root)
    try:
        origin, write = open_source(path, rig)
        if known := _known_id(Layout(root), origin):
            return ImportResult(path, known, origin=origin)
        write(stage.layout, draft_id)
        for name in stage[draft_id].take_names:
            # With the dataset's calibrations, which the stage lacks.
            take = Take(stage.layout.take(draft_id, name), layout=Layout(root))
            check_and_store(stage, draft_id, name, take=take)
    except (MimeError, OSError) as error:
        shutil.rmtree(stage.layout.demo(draft_id), ignore_errors=True)
        return ImportResult(
            path, error=str(error) if path.name in str(error) else f"{path}: {error}"
        )
    return ImportResult(path, origin.demo_id, True, origin=origin)


def import_sources(
    sources: list[Path],
    dataset: Dataset,
    rig: Rig | None = None,
    task: str | None = None,
    participant: str = UNKNOWN,
    workers: Workers = LOCAL,
) -> Iterator[ImportResult]:
    """One result a source. A bad one does not stop the rest."""
    task, participant = task and dataset.task_slug(task), clean_name(participant)
    dataset.roster.find(participant)  # a name in doubt is refused before the work
    with staging(dataset) as stage:
        admission = _Admission(stage, dataset, task, participant)
        jobs = [(f"draft-{number}", path) for number, path in enumerate(sources)]
        staged = workers.map(
            partial(_stage_source, dataset.path, stage.path, rig), jobs, "Importing"
        )
        for result, (draft_id, _) in zip(staged, jobs):
            try:
                yield admission.settle(draft_id, result)
            except MimeError as error:
                yield ImportResult(result.source, error=f"{result.source}: {error}")


class _Admission:
    """Decides on staged demos one at a time, so that each meets those before it."""

    def __init__(
        self, stage: Dataset, dataset: Dataset, task: str | None, participant: str
    ) -> None:
        self._stage, self._dataset = stage, dataset
        self._task, self._participant = task, participant
        self._bag_demos = BagDemos(dataset)
        self._withdrawn_traces = [
            trace for each in dataset.roster.people().withdrawals for trace in each.traces
        ]
        deletions = dataset.logbook.entries(DELETE)
        self._deleted_traces = [trace for entry in deletions for trace in entry.value.split()]
        self._splits: dict[str, Iterator[str]] = {}
        self._check_origin = lru_cache(maxsize=1)(dataset.check_origin)

    def settle(self, draft_id: str, staged: ImportResult) -> ImportResult:
        """What becomes of a source. Raises if its demo may not be in the dataset."""
        source, origin = staged.source, staged.origin
        if origin is None:
            return staged  # it could not be read
        known_id = self._admit(draft_id, origin) if staged.added else staged.demo_id
        if not known_id:
            return staged
        known = self._dataset.read_demo(known_id)
        if why := self._dataset.barred(known_id, known.recorded_by):  # a copy has restored it
            raise MimeError(why)
        if known.source != origin.name:
            _log.info("%s is there already, as %s", source, known.source or known_id)
        return ImportResult(source, known_id)

    def _admit(self, draft_id: str, origin: Origin) -> str:
        """Add the demo; or return the id of the one that holds its recording already."""
        stage, dataset, demo_id = self._stage, self._dataset, origin.demo_id
        folder = stage.layout.demo(draft_id).rename(stage.layout.demo(demo_id))
        try:
            take = bag_take(stage[demo_id])
            if known := _known_id(dataset.layout, origin) or (take and self._duplicate_of(take)):
                return known
            for one in (demo_id, *origin.other_ids):
                if why := dataset.barred(one):
                    raise MimeError(why)
            if take:
                self._refuse_if_removed(take)
            self._check_origin(stage[demo_id].simulated)
            self._label(origin)
            dataset.use_current_format()
            admit(stage, dataset, demo_id)
            if why := dataset.barred(demo_id, dataset.read_demo(demo_id).recorded_by):
                erase_demo(dataset.layout, demo_id)
                raise MimeError(why)
            self._bag_demos.add(dataset[demo_id])
            return ""
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _duplicate_of(self, new: Take) -> str:
        known = self._bag_demos.find(new)
        if known and new.cameras.keys() - known.robot[0].cameras.keys():
            _log.warning(
                "%s lacks cameras that this form of it has; delete it to take these", known.id
            )
        return known.id if known else ""

    def _refuse_if_removed(self, new: Take) -> None:
        if is_among(new, self._withdrawn_traces):
            raise MimeError("its participant has withdrawn consent")
        # A demo may have been deleted to make way for a form of it that has more cameras.
        if is_among(new, self._deleted_traces, with_all_cameras=True):
            raise MimeError("it was deleted")

    def _label(self, origin: Origin) -> None:
        stage, dataset = self._stage, self._dataset
        task = _task(origin, self._task, dataset)
        split = origin.split or next(self._splits.setdefault(task, dataset.new_splits(task)))
        record = dataset.demo_record(
            task,
            self._participant,
            source=origin.name,
            demo_id=origin.demo_id,
            split=split,
            policy=origin.policy,
        )
        write_record(stage.layout.demo(origin.demo_id) / DEMO_RECORD, record)
        if origin.succeeded is not None:
            take = stage[origin.demo_id].take_names[0]
            stage.add_decision(origin.demo_id, Outcome, take, origin.succeeded)
        if origin.reviewed_by:
            reviewer = Reviewer(stage, origin.reviewed_by)
            reviewer.accept(stage[origin.demo_id], "reviewed before its publication")


def _task(origin: Origin, given: str | None, dataset: Dataset) -> str:
    if given and origin.task not in (None, UNKNOWN, given):
        raise MimeError(f"it is a demo of {origin.task}, but --task says {given}")
    if origin.without_task and not (given or origin.task):
        raise MimeError(f"{origin.without_task}; pass --task")
    return dataset.task_slug(given or origin.task or UNKNOWN)
