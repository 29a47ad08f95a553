"""Runs the checks on a take, and stores what they find beside it."""

from __future__ import annotations

import errno
import zlib
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Iterator, Sequence

from mime_collect.capture.recovery import Outcome, recover
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.dataset.take import Take
from mime_collect.errors import DamagedError, MimeError, unknown
from mime_collect.quality.check import Check, Context
from mime_collect.quality.images import NO_VIEW
from mime_collect.quality.measures import measure
from mime_collect.quality.scene import NEED_A_VIEW
from mime_collect.runtime.parallel import LOCAL, Workers
from mime_collect.storage import trash
from mime_collect.storage.layout import FINDINGS_SUFFIX, JournalName, Layout
from mime_collect.storage.records import SERIOUS, Finding, FindingsRecord, write_record

CHECK_MODULES = ("images", "timing", "arms", "grasping", "calibration", "scene")
CHECKS: list[Check] = [
    check
    for name in CHECK_MODULES
    for check in import_module(f"mime_collect.quality.{name}").CHECKS
]
# Stored findings of another version are made again. A new check changes the version by itself;
# the revision is for a change to the rules of an existing check, or to the measures.
_REVISION = 3
CHECKS_VERSION = zlib.crc32(
    repr(sorted(sorted(check.finds) for check in CHECKS)).encode(), _REVISION
)
FINDING_NAMES = sorted(
    {name for check in CHECKS for name in check.finds}
    | {"interrupted", "damaged"}  # of a take that cannot be checked
    | {"duplicate", "unusual-duration", "unusual-motion", "wrong-task"}  # beside other demos
)
_RETIRED = ("different-arm",)  # which a task may still ignore
# For a finding: the others that the same fault would bring about.
_EXPLAINS: dict[str, Sequence[str]] = {
    **dict.fromkeys(NO_VIEW, ("frozen-camera", "blurred-image", *NEED_A_VIEW)),
    "blurred-image": NEED_A_VIEW,
    "missing-depth": ["frozen-camera"],
    "clock": ["dropped-frames", "slow-camera", "skew", "joint-gap", "joint-jump"],
    "dropped-frames": ["skew"],
    "joint-gap": ["no-motion", "joint-jump", "gripper-gap"],
    "gripper-gap": ["gripper-unused"],
    "stuck-joints": ["joint-jump", "no-motion", "idle-ends"],
    "joint-limit": ["joint-jump"],
    "no-motion": ["idle-ends", "gripper-unused"],
    "swapped-cameras": ["calibration-stale"],
    "skew": ["calibration-stale"],
    "calibration-stale": ["camera-moved", "out-of-view"],
}
_MERE_SYMPTOMS = ("frozen-camera", "out-of-view")  # which even a minor cause explains
# A take by hand with one of these is no measure for the robot's.
_NO_MEASURE = (*NO_VIEW, "blurred-image", "nothing-happens", "interrupted")


def refuse_unknown_ignores(dataset: Dataset) -> None:
    """Raise if a task's `ignore_findings` has a name that no check reports."""
    for slug, task in dataset.tasks.items():
        for name in task.ignore_findings:
            if name not in (*FINDING_NAMES, *_RETIRED):
                place = f"{dataset.layout.tasks}: tasks.{slug}.ignore_findings"
                raise MimeError(f"{place}: {unknown('check', name, FINDING_NAMES)}")


def check_take(take: Take, human: Take | None = None, earlier: Take | None = None) -> list[Finding]:
    """What is wrong with the whole of `take`, one finding a fault."""
    take = take.untrimmed
    if take.interrupted:
        message = f"The take was interrupted: {take.interruption}"
        return [Finding("interrupted", SERIOUS, "", 0, take.duration_s, message, take=take.name)]
    context = Context(take, human, earlier)
    found = [f for check in CHECKS if check.applies_to(take) for f in _run(check, context)]
    return [
        finding._replace(
            take=take.name, start_s=_clip(finding.start_s, take), end_s=_clip(finding.end_s, take)
        )
        for finding in _one_for_each_fault(found)
    ]


def _run(check: Check, context: Context) -> list[Finding]:
    try:
        return list(check.run(context))
    except (DamagedError, FileNotFoundError):  # perhaps another take's, which is reported there
        return list(check.run(Context(context.take)))


def _clip(seconds: float, take: Take) -> float:
    return round(min(max(float(seconds), 0.0), take.duration_s), 3)


def _one_for_each_fault(found: list[Finding]) -> list[Finding]:
    def source(finding: Finding) -> str:
        return finding.stream.split("/")[0].replace("grippers", "joints")

    def explains(cause: Finding, effect: Finding) -> bool:
        related = effect.check in _EXPLAINS.get(cause.check, ()) and source(cause) == source(effect)
        return (
            related
            and cause.overlaps(effect.start_s, effect.end_s)
            and (cause.serious or not effect.serious or effect.check in _MERE_SYMPTOMS)
        )

    kept: list[Finding] = []
    for finding in sorted(found, key=lambda f: (not f.serious, f.start_s - f.end_s)):
        same = (
            f.check == finding.check and f.overlaps(finding.start_s, finding.end_s) for f in kept
        )
        if not any(same) and not any(explains(cause, finding) for cause in found):
            kept.append(finding)
    return kept


def check_and_store(
    dataset: Dataset, demo_id: str, name: str, earlier: Path | None = None, take: Take | None = None
) -> FindingsRecord:
    """Check one take, and return the record that is stored beside it where the folder allows.

    `take` stands in for one whose file is still being written.
    """
    demo = dataset[demo_id]
    take, human = take or demo.take(name), demo.human
    if take.hands_off:
        human = next((one for one in reversed(demo.robot) if not one.hands_off), None)
    human_record = human and demo.stored_findings.get(f"{human.name}{FINDINGS_SUFFIX}")
    unusable = human_record and any(f.check in _NO_MEASURE for f in human_record.findings)
    comparable = human.untrimmed if human and take.kind == "robot" and not unusable else None
    is_first = not demo.take_names or name == demo.take_names[0]
    before = Take(earlier, layout=dataset.layout) if earlier and is_first else None
    try:
        findings = check_take(take, comparable, before)
        measures = measure(take.untrimmed)
    except DamagedError as error:
        damaged = Finding("damaged", SERIOUS, "", 0, 0, str(error), take=name)
        return FindingsRecord(findings=[damaged])
    record = FindingsRecord(findings=findings, version=CHECKS_VERSION, measures=measures)
    store_findings(demo.path / f"{name}{FINDINGS_SUFFIX}", record)
    trash.sweep_take(dataset.layout, demo_id, name)
    return record


def store_findings(path: Path, record: FindingsRecord) -> None:
    try:
        if path.parent.is_dir():  # or a demo that was deleted meanwhile would get its folder back
            write_record(path, record)
    except OSError as error:
        # Findings can be made again, so a dataset that is not ours to write is no obstacle.
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT):
            raise MimeError(
                f"the findings could not be stored in {path.parent} ({error.strerror}); "
                "cure that, then run `mime check`"
            ) from None


def check_demos(
    dataset: Dataset, demos: Sequence[Demo], again: bool = False, workers: Workers = LOCAL
) -> list[Demo]:
    """The demos with findings for every take. Only `again` repeats checks that have been run.

    A demo that is deleted meanwhile is left out.
    """
    jobs: list[tuple[str, list[str], Path | None]] = []
    last_take: dict[str | None, Path] = {}
    for demo in demos:
        stale = [name for name in demo.take_names if again or not _is_checked(demo, name)]
        if stale:
            jobs.append((demo.id, stale, last_take.get(demo.station)))
        if demo.station and demo.take_names:
            last_take[demo.station] = demo.take(demo.take_names[-1]).path
    fresh = dict(workers.map(partial(_check_demo, dataset.path), jobs, "Checking"))
    return [d.with_files(fresh[d.id]) if d.id in fresh else d for d in demos if d.path.is_dir()]


def _is_checked(demo: Demo, take: str) -> bool:
    record = demo.stored_findings.get(take + FINDINGS_SUFFIX)
    return record is not None and record.version == CHECKS_VERSION


def recover_and_check(dataset: Dataset, any_host: bool = False) -> Iterator[Outcome]:
    """Recover the dataset's journals, practice included, and check the takes that come of them."""
    waiting = {JournalName.of(journal).demo_id for journal in dataset.layout.journals.glob("*")}
    for layout in (dataset.layout, Layout(dataset.layout.practice)):
        yield from recover(layout, any_host)
    if waiting:
        check_demos(dataset, [demo for demo in dataset if demo.id in waiting], workers=Workers(1))


_opened = lru_cache(maxsize=1)(Dataset)  # opening one of an older format lists all its demos


def _check_demo(
    root: Path, job: tuple[str, list[str], Path | None]
) -> tuple[str, dict[str, FindingsRecord]]:
    demo_id, names, earlier = job
    dataset, records = _opened(root), {}
    for name in names:
        try:
            records[name + FINDINGS_SUFFIX] = check_and_store(dataset, demo_id, name, earlier)
        except (MimeError, FileNotFoundError):
            is_barred = dataset.barred(demo_id, dataset.read_demo(demo_id).person)
            if dataset.layout.take(demo_id, name).exists() and not is_barred:
                raise
    return demo_id, records
