"""Message classes for Baxter's topics, made from their layouts, and images for publishing."""

from __future__ import annotations

from functools import lru_cache
from types import SimpleNamespace
from typing import Any, Callable

import genpy.dynamic
import rospy
import sensor_msgs.msg

from mime_collect.arrays import Image
from mime_collect.baxter.topics import SERVICE_MD5, definition


@lru_cache(maxsize=None)
def baxter_type(name: str) -> Any:
    """A class that matches `baxter_core_msgs/<name>` byte for byte. It shadows no real package."""
    full_name = f"baxter_core_msgs/{name}"
    return genpy.dynamic.generate_dynamic(full_name, definition(name))[full_name]


def subscribe(topic: str, kind: Any, callback: Callable[..., object], argument: Any = None) -> Any:
    """Receive each small message at once. `kind` is a class, or the name of one of Baxter's."""
    message_class = baxter_type(kind) if isinstance(kind, str) else kind
    # No queue size: one would drop the message in which a button goes down.
    return rospy.Subscriber(topic, message_class, callback, argument, tcp_nodelay=True)


def baxter_service(name: str) -> Any:
    """What rospy needs to call or to offer the service `baxter_core_msgs/<name>`."""
    return SimpleNamespace(
        _type=f"baxter_core_msgs/{name}",
        _md5sum=SERVICE_MD5[name],
        _request_class=baxter_type(f"{name}Request"),
        _response_class=baxter_type(f"{name}Response"),
    )


def image_message(pixels: Image, encoding: str, stamp: Any = None, frame_id: str = "") -> Any:
    height, width = pixels.shape[:2]
    message = sensor_msgs.msg.Image(height=height, width=width, encoding=encoding)
    message.data, message.step = pixels.tobytes(), pixels[0].nbytes
    message.header.stamp = rospy.Time.now() if stamp is None else stamp
    message.header.frame_id = frame_id
    return message


def info_message(image: Any, matrix: list[float], distortion: list[float]) -> Any:
    """The CameraInfo that goes with an Image."""
    info = sensor_msgs.msg.CameraInfo(
        width=image.width, height=image.height, distortion_model="plumb_bob", D=distortion, K=matrix
    )
    info.header.stamp, info.header.frame_id = image.header.stamp, image.header.frame_id
    info.R = [1, 0, 0, 0, 1, 0, 0, 0, 1]
    info.P = [*matrix[:3], 0, *matrix[3:6], 0, *matrix[6:], 0]
    return info
