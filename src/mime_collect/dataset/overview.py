"""Datasets and demos at a glance: in Jupyter, in pandas, and as thumbnails."""

from __future__ import annotations

import base64
import html
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Sequence

import cv2

from mime_collect.arrays import resize_to_fit
from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.demo import Demo
from mime_collect.errors import MimeError
from mime_collect.people.decisions import STATUSES
from mime_collect.storage.layout import take_kind

if TYPE_CHECKING:
    import pandas

_THUMBNAIL_SIZE = (200, 200)
_ATTRIBUTES = (
    *("id", "task", "participant", "split", "status", "reason", "description", "objects", "prompt"),
    *("created", "station", "source", "replaces", "complete", "simulated", "size_bytes"),
    *("policy", "succeeded"),
)


def thumbnails(demos: Sequence[Demo]) -> list[str]:
    """The middle of each kind of take in the newest good demo, as base64 JPEG."""
    good = [demo for demo in demos if demo.status != "rejected"]
    if not good:
        return []
    pictures = []
    for take in good[-1].takes[:2]:
        with suppress(MimeError):  # `mime verify` names what is damaged
            frames = take.reference_color
            if frames is not None:
                bgr = resize_to_fit(frames[len(frames) // 2], _THUMBNAIL_SIZE)[..., ::-1]
                pictures.append(base64.b64encode(cv2.imencode(".jpg", bgr)[1].data).decode())
    return pictures


def dataset_html(dataset: Dataset) -> str:
    listed = list(iter(dataset))
    rows = ["<th>".join(["<tr>", "task", *STATUSES, "newest demo"])]
    for task in dataset.in_task_order(demo.task for demo in listed):
        demos = [demo for demo in listed if demo.task == task]
        counts = Counter(demo.status for demo in demos)
        pictures = (
            f'<img width="96" style="display: inline" src="data:image/jpeg;base64,{jpeg}">'
            for jpeg in thumbnails(demos)
        )
        cells = [html.escape(task), *(str(counts[s]) for s in STATUSES), " ".join(pictures)]
        rows.append("<td>".join(["<tr>", *cells]))
    return f"<pre>{html.escape(repr(dataset))}</pre><table>{''.join(rows)}</table>"


def _lengths_s(demo: Demo, kind: str) -> list[float]:
    return [seconds for name, seconds in demo.durations_s.items() if take_kind(name) == kind]


def data_frame(demos: Sequence[Demo]) -> pandas.DataFrame:
    try:
        import pandas
    except ModuleNotFoundError:
        raise MimeError("to_pandas() needs pandas; run `pip install pandas`") from None

    rows = [[getattr(demo, name) for name in _ATTRIBUTES] for demo in demos]
    frame = pandas.DataFrame(rows, columns=_ATTRIBUTES).set_index("id")
    frame["created"] = pandas.to_datetime(frame["created"], utc=True)
    frame["robot_takes"] = [len(_lengths_s(demo, "robot")) for demo in demos]
    for kind in ("human", "robot"):
        frame[f"{kind}_s"] = [next(iter(_lengths_s(demo, kind)), float("nan")) for demo in demos]
    return frame
