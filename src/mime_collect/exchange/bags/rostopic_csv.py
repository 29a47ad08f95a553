"""The table that `rostopic echo -p` prints of joint states, as the messages that it came from."""

from __future__ import annotations

import logging
import re
from itertools import takewhile
from pathlib import Path
from typing import Sequence

import numpy as np

from mime_collect.baxter.topics import JOINT_STATES
from mime_collect.errors import MimeError
from mime_collect.exchange.bags.messages import BagMessage, new_header, new_message, serialized
from mime_collect.exchange.text_lines import cells_of, headings_in, numbered_lines, opening_of
from mime_collect.storage.sample import JOINT_QUANTITIES

_HEAD = ("%time", "field.header.seq", "field.header.stamp", "field.header.frame_id")
_JOINT_NAME = re.compile(r"(?!(nan|inf)$)[^\W\d]", re.IGNORECASE)  # by its start
_log = logging.getLogger(__name__)


def recognizes(path: Path) -> bool:
    return path.is_file() and _HEAD[1] in opening_of(path)


def read_messages(path: Path) -> list[BagMessage]:
    lines = numbered_lines(path)
    found = headings_in(lines, _HEAD)
    if found is None or not {*_HEAD, "field.name0", "field.position0"} <= set(found.names):
        raise MimeError(f"{path} holds no joint states; echo {JOINT_STATES}, or import the bag")
    names, count = found.names, sum(name.startswith("field.name") for name in found.names)
    quantities = [quantity for quantity in JOINT_QUANTITIES if f"field.{quantity}0" in names]
    wanted = [*_HEAD, *(f"field.{one}{i}" for one in ("name", *quantities) for i in range(count))]
    if missing := [name for name in wanted if name not in names]:
        raise MimeError(f"{path}, line {found.line}: the headings lack {missing[0]}")
    places, messages = [names.index(name) for name in wanted], []
    for number, line in lines:
        cells = cells_of(line, found.delimiter)
        # The headings describe the first message. One of other joints, such as a gripper's
        # fingers, has a row of another length.
        if max(places) < len(cells) <= len(names):
            cells = [cells[place] for place in places]
        try:
            messages += [_message(cells, quantities)] if cells else []
        except ValueError as error:
            if line.endswith("\n"):
                raise MimeError(f"{path}, line {number}: {error}") from None
            _log.warning("%s: line %d is cut short, and is left out", path, number)
    return messages


def _message(cells: list[str], quantities: Sequence[str]) -> BagMessage:
    joints = list(takewhile(_JOINT_NAME.match, cells[len(_HEAD) :]))
    numbers = [_number(cell) for cell in cells[len(_HEAD) + len(joints) :]]
    if not joints or not numbers or len(numbers) % len(joints):
        raise ValueError(f"{len(numbers)} values for {len(joints)} joints")
    for cell in cells[:3]:
        if not re.fullmatch("[0-9]{1,19}", cell) or int(cell) >= 2**31 * 10**9:
            raise ValueError(
                f"{cell[:40]!r} is no whole number; a spreadsheet rounds these times, "
                "so import the file as rostopic wrote it"
            )
    arrival_ns, sequence, stamp_ns = map(int, cells[:3])
    blocks = np.reshape(numbers, (-1, len(joints)))
    given = dict(zip(quantities if len(blocks) == len(quantities) else JOINT_QUANTITIES, blocks))
    message = new_message(
        "sensor_msgs/JointState",
        new_header(stamp_ns, cells[3], sequence),
        joints,
        *(given.get(quantity, np.empty(0)) for quantity in JOINT_QUANTITIES),
    )
    return serialized(JOINT_STATES, message, arrival_ns)


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a plain number") from None
