"""Commands that move data in and out."""

from pathlib import Path

import typer
from typing_extensions import Annotated

from mime_collect.cli.app import RigFile, Target, app, open_dataset
from mime_collect.cli.datasets import print_demos


@app.command("import")
def import_source(
    source: Annotated[Path, typer.Argument(help="A ROS 1 bag.")],
    dataset: Target,
    rig: RigFile = None,
    task: Annotated[str, typer.Option(help="A task's slug, such as pour.")] = "unknown",
    participant: Annotated[str, typer.Option(help="Who guided the arms.")] = "unknown",
) -> None:
    """Turn a bag into one robot take."""
    from mime_collect.capture.rig import load_rig
    from mime_collect.exchange.bag_import import import_bag

    given = load_rig(rig) if rig else None
    print_demos([import_bag(source, open_dataset(dataset, create=True), given, task, participant)])
