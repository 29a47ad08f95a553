"""Commands for judging demos."""

import json
import os
import signal
import sys
from enum import Enum
from pathlib import Path
from typing import Optional

import typer
from typing_extensions import Annotated

from mime_collect.cli.app import (
    AsJson,
    Folder,
    Jobs,
    ParticipantFilter,
    Scheduler,
    TaskFilter,
    app,
    open_dataset,
    print_table,
)
from mime_collect.errors import MimeError

ReviewerName = Annotated[str, typer.Option("--reviewer", metavar="NAME", help="Who is reviewing.")]


class Verdict(str, Enum):
    accept = "accept"
    reject = "reject"


@app.command()
def check(
    folder: Folder,
    as_json: AsJson = False,
    task: TaskFilter = None,
    participant: ParticipantFilter = None,
    again: Annotated[
        bool, typer.Option("--again", help="Also takes that were checked before.")
    ] = False,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
) -> None:
    """Run the quality checks, and list what they find."""
    from mime_collect.parallel import Workers
    from mime_collect.quality.assessment import Assessor
    from mime_collect.quality.checking import check_demos
    from mime_collect.quality.wrong_task import check_labels

    dataset = open_dataset(folder)
    demos = check_demos(
        dataset, dataset.select(task, participant=participant), again, Workers(jobs, scheduler)
    )
    try:
        demos = check_labels(dataset, demos, again)
    except ModuleNotFoundError:
        print('wrong-task was not checked: it needs `pip install ".[learn]"`', file=sys.stderr)
    assessor = Assessor(dataset.tasks, dataset)
    found = [(demo.id, finding) for demo in demos for finding in assessor.findings(demo)]
    if as_json:
        print(json.dumps([{"demo": demo_id, **finding._asdict()} for demo_id, finding in found]))
        return
    if found:
        rows = [
            (i, f.take, f.severity, f.check, f.stream, f"{f.start_s:.1f}-{f.end_s:.1f}", f.message)
            for i, f in found
        ]
        print_table(("demo", "take", "severity", "check", "stream", "seconds", "finding"), rows)
    serious = sum(finding.serious for _, finding in found)
    print(f"demos: {len(demos)}; serious findings: {serious}; minor: {len(found) - serious}")


@app.command()
def review(
    folder: Folder,
    reviewer: ReviewerName,
    status: Annotated[
        Optional[str], typer.Option(help="pending, accepted, rejected or all.")
    ] = "pending",
) -> None:
    """Open the reviewer."""
    from mime_collect.dataset.decisions import STATUSES
    from mime_collect.dataset.reviewing import Reviewer
    from mime_collect.errors import unknown
    from mime_collect.review.queue import Filters
    from mime_collect.review.session import Session
    from mime_collect.review.window import run_window

    if status not in (*STATUSES, "all"):
        raise MimeError(unknown("status", str(status), (*STATUSES, "all")))
    session = Session(
        Reviewer(open_dataset(folder), reviewer),
        Filters(status=None if status == "all" else status),
    )
    if sys.platform == "linux" and not (has_display() or os.environ.get("QT_QPA_PLATFORM")):
        raise MimeError(
            "there is no display; use a desktop or `ssh -X`, or judge with `mime verdict`"
        )
    for number in (signal.SIGINT, signal.SIGTERM):  # every decision is on disk already
        signal.signal(number, signal.SIG_DFL)
    run_window(session)


def has_display() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


@app.command()
def verdict(
    folder: Folder,
    demo_id: Annotated[str, typer.Argument(metavar="ID")],
    decision: Annotated[Verdict, typer.Argument(metavar="accept|reject")],
    reviewer: ReviewerName,
    reason: Annotated[str, typer.Option(help="The demonstrator sees this at the station.")] = "",
) -> None:
    """Accept or reject one demo, under the reviewer's rules."""
    from mime_collect.dataset.reviewing import Reviewer

    dataset = open_dataset(folder)
    judge = Reviewer(dataset, reviewer)
    (judge.accept if decision is Verdict.accept else judge.reject)(dataset[demo_id], reason)
    demo = dataset[demo_id]
    print(f"{demo.id} is {demo.status}{': another reviewer disagrees' if demo.disputed else ''}")


@app.command()
def report(
    folder: Folder, out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE.html")]
) -> None:
    """Write one HTML page on progress, acceptance and quality."""
    from mime_collect.review.report import report_html

    if out.suffix.lower() not in (".html", ".htm"):
        raise MimeError(f"{out} would be overwritten with HTML; give a name that ends in .html")
    page = report_html(open_dataset(folder))
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8")
    print(f"wrote {out}")
