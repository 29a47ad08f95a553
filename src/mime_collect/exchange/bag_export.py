"""Each robot take as a ROS 1 bag of what the robot and its cameras reported. Needs no ROS."""

from __future__ import annotations

import heapq
import json
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from mime_collect.baxter import topics
from mime_collect.baxter.joints import FINGER_NAMES
from mime_collect.baxter.messages import ELECTRIC_GRIPPER_ID, definition
from mime_collect.capture.rig import DEFAULT_RIG, CameraSpec, Rig, load_rig
from mime_collect.dataset.alignment import Indices
from mime_collect.dataset.sample import STATE_JOINTS
from mime_collect.dataset.stream import Stream
from mime_collect.dataset.take import Take
from mime_collect.errors import MimeError
from mime_collect.exchange.bag_file import ABOUT_TOPIC, plain_topic
from mime_collect.exchange.episodes import Episode
from mime_collect.exchange.mp4 import write_human_video
from mime_collect.parallel import Workers


@lru_cache(maxsize=None)
def _store() -> Any:
    store = get_typestore(Stores.ROS1_NOETIC)
    for name in ("EndEffectorState", "EndpointState", "HeadState"):
        store.register(get_types_from_msg(definition(name), f"baxter_core_msgs/msg/{name}"))
    return store


def _new(name: str, *values: Any, **fields: Any) -> Any:
    return _store().types[name.replace("/", "/msg/")](*values, **fields)


def _rig_of(take: Take) -> Rig:
    """The take's own topics where it has them, and else the paper rig's."""
    streams, usual, cameras = take.description["streams"], load_rig(DEFAULT_RIG).cameras, {}
    for name, camera in take.cameras.items():
        spec: dict[str, Any] = {}
        for part in ("color", "depth", "info", "depth_info"):
            about = streams.get(f"{name}/{part}")
            if about and (part != "depth" or about["depth_scale"]):
                own = plain_topic(about.get("topic", ""))
                fallback = (
                    getattr(usual.get(name), part, None)
                    or f"/{name.replace('-', '_')}/{part}/image_raw"
                )
                spec[part] = own if own and not topics.is_command(own) else fallback
        if "color" in spec or "depth" in spec:
            cameras[name] = CameraSpec(
                **spec, float_depth_unit=camera.depth_scale if "depth" in spec else None
            )
    return Rig(rate_hz=float(np.clip(take.rate_hz, 1, 240)), cameras=cameras)


def _rows_within(take: Take, stream: Stream) -> Indices:
    """The messages behind the take's ticks: the frames shown, or the samples on both sides."""
    if not take.trim:
        return stream.order
    times, (first, last) = stream.times_ns[stream.order], take.ticks_ns[[0, -1]]
    if stream.kind != "table":
        margin_ns = stream.period_s * 0.5e9
        return np.asarray(stream.order[(times > first - margin_ns) & (times <= last + margin_ns)])
    return stream.order[
        max(int(np.searchsorted(times, first, "right")) - 1, 0) : int(np.searchsorted(times, last))
        + 1
    ]


def _image(stream: Stream, row: int, header: Any) -> Any:
    pixels, encoding = stream[row], "rgb8" if stream.kind == "color" else "16UC1"
    if stream.description.get("depth_scale", 0.001) != 0.001:  # ROS reads integers as millimetres
        pixels, encoding = (
            np.where(pixels > 0, pixels * stream.description["depth_scale"], np.nan).astype("<f4"),
            "32FC1",
        )
    return _new(
        "sensor_msgs/Image",
        header,
        *pixels.shape[:2],
        encoding,
        0,
        pixels.strides[0],
        pixels.view(np.uint8).ravel(),
    )


def _table_message(stream: Stream, values: Any, header: Any) -> Any:
    if stream.name in ("joints", "fingers"):
        names = np.array(STATE_JOINTS if stream.name == "joints" else FINGER_NAMES)
        quantities = np.resize(np.append(values, np.full(2 * len(values), np.nan)), (3, len(names)))
        known = np.isfinite(quantities[0])
        return _new(
            "sensor_msgs/JointState",
            header,
            names[known].tolist(),
            *(q[known] if np.isfinite(q).any() else q[:0] for q in quantities),
        )
    if stream.name.endswith("_gripper"):
        return _new(
            "baxter_core_msgs/EndEffectorState",
            header.stamp,
            ELECTRIC_GRIPPER_ID,
            *[2] * 8,
            *values,
            "",
            "",
            "",
            0,
        )  # 2: unknown
    if stream.name.endswith("_endpoint"):
        pose = _new(
            "geometry_msgs/Pose",
            _new("geometry_msgs/Point", *values[:3]),
            _new("geometry_msgs/Quaternion", *values[3:]),
        )
        unknown = _new("geometry_msgs/Vector3", *[np.nan] * 3)
        twist, wrench = (
            _new(f"geometry_msgs/{kind}", unknown, unknown) for kind in ("Twist", "Wrench")
        )
        return _new("baxter_core_msgs/EndpointState", header, pose, twist, wrench)
    if stream.name == "head_pan":
        return _new("baxter_core_msgs/HeadState", values[0], False, False, False)
    (width, height), k, r, p, d = np.split(values, [2, 11, 20, 32])
    region = _new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    model = stream.description.get("distortion_model", "")
    return _new(
        "sensor_msgs/CameraInfo",
        header,
        int(height),
        int(width),
        model,
        d[np.isfinite(d)],
        k,
        r,
        p,
        0,
        0,
        region,
    )


def _messages(take: Take, stream: Stream, topic: str) -> Iterator[tuple[int, str, Any]]:
    earliest_ns = (
        int(take.ticks_ns[0]) - 400_000_000
    )  # an older latched value must not lengthen the bag
    for row in _rows_within(take, stream).tolist():
        at_ns = max(int(stream.times_ns[row]), earliest_ns)
        stamp = _new("builtin_interfaces/Time", *divmod(at_ns, 10**9))
        header = _new(
            "std_msgs/Header",
            int(stream.messages["sequence"][row]),
            stamp,
            stream.description.get("frame_id", ""),
        )
        yield (
            at_ns,
            topic,
            _table_message(stream, stream[row], header)
            if stream.kind == "table"
            else _image(stream, row, header),
        )


def write_bag(path: Path, episode: Episode) -> None:
    """Stamps and bag times are both the corrected times, so the bag has one clock."""
    take = episode.take.reopened()
    rig = _rig_of(take)
    wanted = {source.stream: source.topic for source in rig.sources()}
    wanted["fingers"] = wanted["joints"]
    about = {**episode.labels(), "rig": rig.model_dump(exclude_defaults=True)}
    notices = [(ABOUT_TOPIC, _new("std_msgs/String", json.dumps(about)))]
    notices += [(topics.SIMULATED, _new("std_msgs/Bool", True))] * take.header["simulated"]
    feeds = [
        _messages(take, stream, wanted[name])
        for name, stream in take.streams.items()
        if name in wanted
    ]
    connections: dict[str, Any] = {}
    with Writer(path) as writer:
        for at_ns, topic, message in heapq.merge(
            [(int(take.ticks_ns[0]), *n) for n in notices], *feeds, key=lambda item: item[0]
        ):
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message.__msgtype__, typestore=_store()
                )
            writer.write(
                connections[topic], at_ns, _store().serialize_ros1(message, message.__msgtype__)
            )


def _write_into(folder: Path, episode: Episode) -> None:
    write_bag(folder / f"{episode.demo}.{episode.take.name}.bag", episode)
    write_human_video(folder / f"{episode.demo}.{episode.take.name}.human.mp4", episode.human)


def write_bags(out: Path, episodes: Sequence[Episode], workers: Workers) -> None:
    """A folder of bags; or one bag, if `out` is named like one."""
    if out.suffix != ".bag":
        out.mkdir()
        for _ in workers.map(partial(_write_into, out), episodes, "Exporting", "take"):
            pass
    elif len(episodes) == 1:
        write_bag(out, episodes[0])
    else:
        raise MimeError(
            f"a bag holds one take, and there are {len(episodes)}; name a folder, or choose one with --demo"
        )
