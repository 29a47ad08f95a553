"""Commands that move data in and out."""

import sys
from enum import Enum
from pathlib import Path
from typing import List, Optional

import typer
from typing_extensions import Annotated

from mime_collect.cli.app import (
    Folder,
    Jobs,
    ParticipantFilter,
    RigFile,
    Scheduler,
    SplitFilter,
    Target,
    TaskFilter,
    app,
    open_dataset,
)
from mime_collect.cli.datasets import print_demos
from mime_collect.errors import MimeError

_LISTED = 30


class Format(str, Enum):
    lerobot = "lerobot"
    robomimic = "robomimic"
    bag = "bag"


class Status(str, Enum):
    accepted = "accepted"
    all = "all"


@app.command("import")
def import_source(
    source: Annotated[
        Path, typer.Argument(help="A bag, a joint_recorder file, MIME data, or a folder of them.")
    ],
    dataset: Target,
    rig: RigFile = None,
    task: Annotated[Optional[str], typer.Option(help="A task's slug, such as pour.")] = None,
    participant: Annotated[str, typer.Option(help="Who guided the arms.")] = "unknown",
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
) -> None:
    """Add recordings. What is there already is skipped, so running it again resumes."""
    from mime_collect.capture.rig import load_rig
    from mime_collect.exchange.importing import import_sources
    from mime_collect.exchange.sources import find_sources
    from mime_collect.parallel import Workers

    sources, given = find_sources(source), load_rig(rig) if rig else None
    target, results = open_dataset(dataset, create=True), []
    for result in import_sources(
        sources, target, given, task, participant, Workers(jobs, scheduler)
    ):
        if result.error and len(sources) > 1:
            print(f"mime: {result.error}", file=sys.stderr)
        results.append(result)
    added, failed = sum(r.added for r in results), [r.error for r in results if r.error]
    if len(failed) == len(sources) == 1:
        raise MimeError(failed[0])
    if len(sources) <= _LISTED:
        print_demos(
            [
                target[demo_id]
                for demo_id in dict.fromkeys(r.demo_id for r in results if not r.error)
            ]
        )
    print(f"added: {added}; there already, and unchanged: {len(sources) - added - len(failed)}")
    if failed:
        raise MimeError(
            f"{len(failed)} of {len(sources)} could not be imported; each is named above"
        )


@app.command()
def export(
    folder: Folder,
    out: Annotated[Path, typer.Argument(help="A new folder; for robomimic, a new file.")],
    form: Annotated[Format, typer.Option("--format")],
    status: Status = Status.accepted,
    task: TaskFilter = None,
    participant: ParticipantFilter = None,
    split: SplitFilter = None,
    demo: Annotated[
        Optional[List[str]], typer.Option(metavar="ID", help="Only this demo; may be repeated.")
    ] = None,
    camera: Annotated[
        Optional[List[str]], typer.Option(help="Only this camera; may be repeated.")
    ] = None,
    no_video: Annotated[
        bool, typer.Option("--no-video", help="Leave out the robot take's cameras.")
    ] = False,
    incomplete: Annotated[
        bool, typer.Option("--incomplete", help="Also interrupted and unfinished demos.")
    ] = False,
    real_names: Annotated[
        bool, typer.Option("--real-names", help="In place of pseudonyms.")
    ] = False,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
) -> None:
    """Write demos in another tool's format, with trims and labels applied."""
    from mime_collect.exchange.exporting import export as write
    from mime_collect.parallel import Workers

    dataset = open_dataset(folder)
    named = {dataset[demo_id].id for demo_id in demo or ()}
    demos = [
        one
        for one in dataset.select(
            task, None if status is Status.all else status.value, split, participant
        )
        if (incomplete or ((one.finished or one.damage) and not one.interrupted))
        and (not named or one.id in named)
    ]
    count = write(
        dataset,
        demos,
        out,
        form.value,
        [] if no_video else camera or None,
        real_names,
        Workers(jobs, scheduler),
    )
    print(f"wrote {count} robot takes of {len(demos)} demos to {out}")


@app.command()
def merge(
    sources: Annotated[
        List[Path], typer.Argument(metavar="SOURCE...", help="Other stations' datasets.")
    ],
    dataset: Target,
) -> None:
    """Copy in other datasets' demos and verdicts, and report conflicts. The sources stay as they are."""
    from mime_collect.exchange.merging import merge as merge_into

    opened, conflicts = [open_dataset(source) for source in sources], 0
    for source in opened:
        result = merge_into(source, open_dataset(dataset, create=True))
        print(
            f"{source.path}: {'; '.join(f'{n} {what}' for what, n in result.counts.items()) or 'no demos'}"
        )
        for line in (*result.notes, *(f"conflict: {conflict}" for conflict in result.conflicts)):
            print(f"  {line}")
        conflicts += len(result.conflicts)
    if conflicts:
        raise MimeError(f"conflicts: {conflicts}; each is named above, and the rest is merged")


@app.command()
def forget(
    participant: str,
    dataset: Annotated[Path, typer.Option(metavar="DIR")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete, for good, everything of a person who withdraws consent."""
    from mime_collect.dataset import consent
    from mime_collect.dataset.names import person_key
    from mime_collect.dataset.roster import Roster
    from mime_collect.errors import unknown

    opened = open_dataset(dataset)
    layout = opened.layout
    demos = consent.demos_of(layout, participant)
    decisions = consent.decisions_by(layout, participant)
    known = {
        *(person.name for person in Roster(layout).participants()),
        *(demo.participant for demo in opened),
    }
    is_known = person_key(participant) in map(person_key, known) or consent.Withdrawals(
        layout
    ).covers(participant)
    if not (demos or decisions or is_known):
        raise MimeError(unknown("participant", participant, sorted(known)))
    print(
        f"This deletes {len(demos)} demos by {participant}, "
        f"and takes the name off {len(decisions)} decisions."
    )
    if not yes:
        typer.confirm("It cannot be undone. Go on?", abort=True)
    consent.forget(layout, participant)
    print(
        "Done. Exports, trained models, bags, backups and other stations' datasets are not touched."
    )
