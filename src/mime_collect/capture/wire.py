"""Reads serialized ROS 1 messages without ROS, from a topic or a bag alike."""

from __future__ import annotations

import threading
from functools import lru_cache
from typing import Any, Callable

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from mime_collect.errors import MimeError

_BUILDING = threading.Lock()


class UnreadableError(MimeError):
    """A message that cannot be recorded."""


@lru_cache(maxsize=64)
def deserializer(message_type: str, definition: str) -> Callable[[bytes], Any]:
    """A function from bytes to a message, built from the definition that its sender gave."""
    name = message_type if "/msg/" in message_type else message_type.replace("/", "/msg/")
    try:
        with _BUILDING:
            store = get_typestore(Stores.EMPTY)
            store.register(get_types_from_msg(definition, name))
            store.get_msgdef(name)
    except Exception as error:  # rosbags has no one class for a bad definition
        raise UnreadableError(f"the definition of {message_type} is unreadable") from error

    def deserialize(raw: bytes) -> Any:
        try:
            return store.deserialize_ros1(raw, name)
        except Exception as error:  # nor for bad bytes
            raise UnreadableError(f"a message is not a valid {message_type}") from error

    return deserialize


def type_name(message: Any) -> str:
    """`Image` for a `sensor_msgs/Image`."""
    return str(message.__msgtype__).rsplit("/", 1)[-1]


def header_of(message: Any) -> tuple[int, int]:
    """A message's stamp in nanoseconds and its counter; 0 for what it lacks."""
    header = getattr(message, "header", None)
    stamp = getattr(message, "timestamp", None) if header is None else header.stamp
    stamp_ns = 0 if stamp is None else stamp.sec * 10**9 + stamp.nanosec
    return stamp_ns, 0 if header is None else header.seq
