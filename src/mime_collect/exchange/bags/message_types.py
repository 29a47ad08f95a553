"""The ROS message types in use, and messages as bytes."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from mime_collect.baxter import messages as baxter_messages

_BAXTER_TYPES = ("EndEffectorCommand", "EndEffectorState", "EndpointState", "HeadState")


class BagMessage(NamedTuple):
    topic: str
    message_type: str
    definition: str
    raw: bytes
    arrival_ns: int


class Packed(NamedTuple):
    """A message in ROS 1's bytes."""

    message_type: str
    raw: bytes


@lru_cache(maxsize=None)
def type_store(version: Stores = Stores.ROS1_NOETIC) -> Any:
    store = get_typestore(version)
    definitions = {
        "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
        **{f"baxter_core_msgs/msg/{n}": baxter_messages.definition(n) for n in _BAXTER_TYPES},
    }
    for name, definition in definitions.items():
        store.register({name: get_types_from_msg(definition, name)[name]})
    return store


def new_message(name: str, *values: Any, **fields: Any) -> Any:
    return type_store().types[name.replace("/", "/msg/")](*values, **fields)


def new_header(stamp_ns: int, frame_id: str = "", sequence: int = 0) -> Any:
    stamp = new_message("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
    return new_message("std_msgs/Header", sequence, stamp, frame_id)


@lru_cache(maxsize=None)
def _definition(message_type: str) -> str:
    return str(type_store().generate_msgdef(message_type)[0])


def packed(message: Any) -> Packed:
    name = message.__msgtype__
    return Packed(name, bytes(type_store().serialize_ros1(message, name)))


def serialized(topic: str, message: Any, arrival_ns: int) -> BagMessage:
    name, raw = packed(message)
    return BagMessage(topic, name, _definition(name), raw, arrival_ns)


def from_ros2(message: BagMessage) -> BagMessage:
    """The same message in ROS 1's bytes. One that has no such form stays as it is, unreadable."""
    name, raw = message.message_type, message.raw
    try:
        if raw.startswith(zstandard.FRAME_HEADER):
            raw = zstandard.decompress(raw)
        raw = bytes(type_store(Stores.ROS2_HUMBLE).cdr_to_ros1(raw, name))
        return message._replace(definition=_definition(name), raw=raw)
    except Exception:  # rosbags has no one class for an unknown type or for bad bytes
        return message
