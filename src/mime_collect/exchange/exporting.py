"""`mime export`."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.errors import MimeError, unknown
from mime_collect.exchange.episodes import common_schema, episodes_of
from mime_collect.outputs import new_output
from mime_collect.parallel import LOCAL, Workers

FORMATS = ("lerobot", "robomimic", "bag")


def export(
    dataset: Dataset,
    demos: Sequence[Demo],
    out: Path,
    form: str,
    cameras: Sequence[str] | None = None,
    real_names: bool = False,
    workers: Workers = LOCAL,
) -> int:
    """Write the demos' robot takes to the new path `out`, and return how many."""
    if form not in FORMATS:
        raise MimeError(unknown("format", form, FORMATS))
    for demo in (demo for demo in demos if demo.damage):
        raise MimeError(f"{demo.damage[0]}; restore it, or reject the demo")
    episodes = episodes_of(dataset, demos, real_names)
    if not episodes:
        raise MimeError(
            "no demo matches; only accepted ones are exported, unless you pass --status all"
        )
    with new_output(out) as draft:
        if form == "bag":
            from mime_collect.exchange.bag_export import write_bags

            if cameras is not None:
                raise MimeError(
                    "a bag holds all of a take's cameras; leave out --camera and --no-video"
                )
            write_bags(draft, episodes, workers)
        elif form == "lerobot":
            from mime_collect.exchange.lerobot_export import write_lerobot

            write_lerobot(draft, episodes, common_schema(episodes, cameras), workers)
        else:
            from mime_collect.exchange.robomimic_export import write_robomimic

            write_robomimic(draft, episodes, common_schema(episodes, cameras), workers)
    return len(episodes)
