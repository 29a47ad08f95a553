"""Commands for the robot's PC."""

from typing import List

import typer
from typing_extensions import Annotated

from mime_collect.cli.app import Folder, RigFile, Target, app, group, open_dataset, print_table
from mime_collect.cli.datasets import print_demos
from mime_collect.errors import MimeError


@app.command()
def record(
    dataset: Target,
    task: Annotated[str, typer.Option(help="A task's slug, such as pour.")],
    participant: Annotated[str, typer.Option(help="Who guides the arms.")],
    seconds: Annotated[float, typer.Option(min=0.1, max=3600, help="How long to record.")],
    rig: RigFile = None,
) -> None:
    """Record one robot take, without the buttons."""
    from mime_collect.capture.rig import DEFAULT_RIG, load_rig
    from mime_collect.ros.record_once import record_once

    loaded = load_rig(rig or DEFAULT_RIG)
    demo = record_once(open_dataset(dataset, create=True), loaded, task, participant, seconds)
    print_demos([demo])
    if demo.interrupted:
        raise MimeError(f"the take is stored, but interrupted: {demo.robot[0].interruption}")


@app.command()
def doctor(
    rig: RigFile = None,
    dataset: Annotated[str, typer.Option(metavar="DIR", help="Check this folder's disk.")] = ".",
) -> None:
    """Check the network, the robot, the cameras and the disk, and say how to fix each failure."""
    from pathlib import Path

    from mime_collect.capture.rig import DEFAULT_RIG, load_rig
    from mime_collect.ros.doctor import examine

    failures = 0
    for result in examine(load_rig(rig or DEFAULT_RIG), Path(dataset).expanduser()):
        print(f"{result.level:<5} {result.subject}: {result.finding}", flush=True)
        if result.cure:
            print(f"      -> {result.cure}")
        failures += result.level == "FAIL"
    if failures:
        raise MimeError(f"failed checks: {failures}; fix the first, then run this again")


roster = group("Manage who may record at the station.")
app.add_typer(roster, name="roster")


@roster.command("add")
def add_participants(
    folder: Folder,
    names: Annotated[List[str], typer.Argument(help="Quote a name that has spaces.")],
    trained: Annotated[bool, typer.Option("--trained", help="Skip their safety lessons.")] = False,
) -> None:
    """Add people. A running station shows them at once."""
    from mime_collect.dataset.roster import Roster

    people = Roster(open_dataset(folder, create=True).layout)
    for name in names:
        print(f"{people.add(name, trained).name} is on the roster")


@roster.command("remove")
def remove_participant(folder: Folder, name: str) -> None:
    """Take a person off the roster. Their demos stay."""
    from mime_collect.dataset.roster import Roster

    Roster(open_dataset(folder).layout).remove(name)
    print(f"{name} is off the roster")


@roster.command("list")
def list_participants(folder: Folder) -> None:
    """List the people, and when each passed the safety lessons."""
    from mime_collect.dataset.roster import Roster

    people = Roster(open_dataset(folder).layout).participants()
    print_table(("name", "lessons"), [(p.name, (p.trained or "not yet")[:10]) for p in people])
