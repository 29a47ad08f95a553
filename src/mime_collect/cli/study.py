"""Commands for running a study."""

import getpass
import json
import shlex
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, List, Optional

import typer
from typing_extensions import Annotated

from mime_collect.cli.app import (
    AsJson,
    Folder,
    app,
    group,
    open_dataset,
    print_table,
)
from mime_collect.cli.dataset import print_demos
from mime_collect.errors import MimeError, unknown

if TYPE_CHECKING:
    from mime_collect.study.status import StudyStatus

_REFRESH_S = 2.0
_CLEAR_SCREEN = "\033[H\033[2J"
Staff = Annotated[
    Optional[str], typer.Option(metavar="NAME", help="Your name; by default your login's.")
]


def _staff(name: Optional[str]) -> str:
    from mime_collect.people.identity import clean_name

    try:
        return clean_name(name or getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return "staff"


@app.command()
def init(folder: Folder) -> None:
    """Make a study, with commented files to edit."""
    from mime_collect.capture.rig import NEW_RIG
    from mime_collect.dataset.dataset import Dataset
    from mime_collect.dataset.settings import NEW_SETTINGS, NEW_TASKS
    from mime_collect.runtime.files import write_whole

    layout = Dataset.create(folder).layout
    templates = {
        layout.tasks: NEW_TASKS,
        layout.settings: NEW_SETTINGS,
        layout.rig: NEW_RIG,
    }
    for path, template in templates.items():
        if path.exists():
            print(f"kept {path}")
        else:
            write_whole(path, template.read_bytes())
            print(f"wrote {path}")
    print(f"Edit these, then add people with: mime roster add {shlex.quote(str(folder))} NAME")


@app.command()
def status(
    folder: Folder,
    as_json: AsJson = False,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh until Ctrl-C.")] = False,
) -> None:
    """Show how the study and the day are going."""
    from mime_collect.study.status import status_of

    dataset = open_dataset(folder)
    show = _print_json if as_json else _print_status
    if not watch:
        return show(status_of(dataset))
    with suppress(KeyboardInterrupt):
        while True:
            try:
                current = status_of(dataset)
                if not as_json:
                    print(_CLEAR_SCREEN if sys.stdout.isatty() else "", end="")
                    print(f"{dataset.path} at {time.strftime('%H:%M:%S')}\n")
                show(current)
            except (MimeError, OSError) as error:  # a file half edited, or the network away
                print(f"mime: {error}", file=sys.stderr)
            sys.stdout.flush()
            time.sleep(_REFRESH_S)


def _print_json(current: "StudyStatus") -> None:
    print(json.dumps(asdict(current)))


def _print_status(current: "StudyStatus") -> None:
    from mime_collect.study.status import sentences

    for heading, words in sentences(current).items():
        print(f"{heading:<15}{words}")
    counts = ("recorded", "accepted", "pending", "rejected")
    for heading, tallies in (
        ("today, by station", current.today_by_station),
        ("today, by participant", current.today_by_participant),
    ):
        if tallies:
            print()
            rows = [(name, *attrgetter(*counts)(tally)) for name, tally in tallies.items()]
            print_table((heading, *counts), rows)
    if current.work:
        print()
        today = time.strftime("%Y-%m-%d")
        work = [
            (who, f"{w.hours:.2f}", f"{w.hours_by_day.get(today, 0):.2f}", w.demos, w.demos_an_hour)
            for who, w in current.work.items()
        ]
        print_table(("participant", "hours", "today", "demos", "demos an hour"), work)
    print()
    print_table(
        ("task", "quota", *counts[1:]),
        [
            (slug, current.quotas.get(slug, 0), tally.accepted, tally.pending, tally.rejected)
            for slug, tally in current.tasks.items()
        ],
    )


_EDITS = ("participant", "demos", "namesakes", "clear", "task", "delete", "history")


@app.command()
def edit(
    folder: Folder,
    what: Annotated[str, typer.Argument(metavar="|".join(_EDITS))],
    values: Annotated[Optional[List[str]], typer.Argument(metavar="NAMES")] = None,
    participant: Annotated[
        Optional[str], typer.Option(metavar="NAME", help="Whom `demos` are given to.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    by: Staff = None,
) -> None:
    """Rename, merge, give away or delete, on the record.

    \b
    participant OLD NEW  renames a person, or merges them into NEW; the reverse undoes a merge
    demos ID...          gives demos to the right --participant
    namesakes ONE OTHER  says that people of like names are two
    clear ID...|unknown  allows the export of demos whose participant cannot be asked
    task OLD NEW         renames a task, or merges it into NEW
    delete ID...         deletes demos, so that no merge brings them back
    history              lists these, with consents and assignments
    """
    from mime_collect.study import corrections
    from mime_collect.study.hours import hours_recorded_only_by

    def confirm(consequence: str) -> None:
        if not yes:
            typer.confirm(f"{consequence} Go on?", abort=True)

    dataset, values, by = open_dataset(folder), values or [], _staff(by)
    _check_edit(what, values, participant)
    if what == "participant":
        print(corrections.rename_participant(dataset, values[0], values[1], by, confirm))
    elif what == "namesakes":
        print(corrections.tell_apart(dataset, values[0], values[1], by))
    elif what == "task":
        print(corrections.rename_task(dataset, values[0], values[1], by))
    elif what == "history":
        rows = [(at[:16].replace("T", " "), words) for at, words in corrections.history(dataset)]
        print_table(("when (UTC)", "what"), rows)
    elif what == "delete":
        print_demos(demos := corrections.demos_to_delete(dataset, values))
        for name, hours in hours_recorded_only_by(demos, dataset.stored()).items():
            print(f"Those are the only record of {hours:.2f} hours of {name}'s work.")
        confirm("Deleting cannot be undone.")
        corrections.delete_demos(dataset, demos, by)
        print("deleted")
    else:
        of_nobody = values == ["unknown"]
        demos = (
            dataset.select(participant=values, rollouts=True)
            if of_nobody
            else [dataset[i] for i in values]
        )
        print_demos(demos)
        if participant:
            print(corrections.give_demos(dataset, demos, participant, by, confirm))
        else:
            print(corrections.clear_demos(dataset, demos, by, confirm))


def _check_edit(what: str, values: List[str], participant: Optional[str]) -> None:
    if what not in _EDITS:
        raise MimeError(unknown("edit", what, _EDITS))
    if what in ("participant", "namesakes", "task") and len(values) != 2:
        raise MimeError(f"{what} takes two names; quote one that has spaces")
    if what != "history" and not values:
        raise MimeError("give the ids of the demos; `mime list` shows them")
    if (what == "demos") != bool(participant):
        raise MimeError("`demos` needs --participant NAME, and no other edit takes it")


@app.command()
def report(
    folder: Folder, out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE.html")]
) -> None:
    """Write one HTML page on progress and quality."""
    from mime_collect.runtime.files import write_whole
    from mime_collect.study.report import report_html

    if out.suffix.lower() not in (".html", ".htm"):
        raise MimeError(f"{out} would be overwritten with HTML; give a name that ends in .html")
    write_whole(out, report_html(open_dataset(folder)).encode())
    print(f"wrote {out}")


roster = group("Manage who may record at the station.")
app.add_typer(roster, name="roster")


@roster.command("add")
def add_participants(
    folder: Folder,
    names: Annotated[List[str], typer.Argument(help="Quote a name that has spaces.")],
    trained: Annotated[bool, typer.Option("--trained", help="Skip their safety lessons.")] = False,
    consented: Annotated[
        bool, typer.Option("--consented", help="They have consented; the station need not ask.")
    ] = False,
    by: Staff = None,
) -> None:
    """Add people, or update them. A running station shows them at once."""
    from mime_collect.people.identity import clean_name, person_key

    dataset = open_dataset(folder, create=True)
    for name in [clean_name(name) for name in names]:
        known = dataset.roster.people().find(name)
        # Or one person's lessons, consent and demos might be put down to another.
        if known and person_key(name) not in (known.id, person_key(known.name)):
            raise MimeError(
                f"{name} was renamed to {known.name}; use that name, or for someone else a fuller one"
            )
        person = dataset.roster.add(name, trained, _staff(by))
        if consented and not person.consented(dataset.settings.consent):
            dataset.roster.record_consent(person.id, dataset.settings.consent, _staff(by))
        print(f"{person.name} is on the roster")
        if known and known.on_roster:
            print("  They were there already. If you meant someone else, give a fuller name.")


@roster.command("remove")
def remove_participant(folder: Folder, name: str, by: Staff = None) -> None:
    """Take a person off the roster. Their demos stay."""
    open_dataset(folder).roster.remove(name, _staff(by))
    print(f"{name} is off the roster")


@roster.command("void")
def void_consent(folder: Folder, name: str, by: Staff = None) -> None:
    """Void a consent that was recorded by mistake. Their demos stay, and are not exported."""
    open_dataset(folder).roster.void_consent(name, _staff(by))
    print(f"{name} has no consent on record, and the station will ask again")


@roster.command("assign")
def assign_task(
    folder: Folder,
    name: str,
    task: Annotated[
        Optional[str], typer.Argument(help="Without one, the station chooses, from all tasks.")
    ] = None,
    by: Staff = None,
) -> None:
    """Give a person one task, until it is full."""
    dataset = open_dataset(folder)
    slug = dataset.task_slug(task) if task else None
    if slug and not (slug in dataset.tasks and dataset.tasks[slug].quota):
        raise MimeError(f"{slug} has no quota; give it one in {dataset.layout.tasks}")
    dataset.roster.assign(name, slug, _staff(by))
    print(f"{name} does {slug or 'whatever the station chooses'} next")


@roster.command("list")
def list_participants(folder: Folder) -> None:
    """List the people, with their lessons, consent and tasks."""
    dataset = open_dataset(folder)
    rows = [
        (
            person.name,
            (person.trained or "not yet")[:10],
            person.consented(dataset.settings.consent)[:10]
            or ("other words" if person.consents else "not yet"),
            person.assigned or "",
            ", ".join(person.skipped),
            person.id,
        )
        for person in dataset.roster.people().roster
    ]
    print_table(("name", "lessons", "consent", "assigned", "skips", "id"), rows)
