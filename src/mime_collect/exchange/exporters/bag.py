"""Each robot take as a ROS 1 bag of what the robot and its cameras reported. Needs no ROS."""

from __future__ import annotations

import heapq
import json
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Container, Iterable, Iterator, Tuple

import lz4.frame
import numpy as np
from rosbags.rosbag1 import Writer

from mime_collect.arrays import Image, Indices
from mime_collect.baxter import topics
from mime_collect.baxter.mount import Mount
from mime_collect.capture import commands
from mime_collect.capture.rig import DEFAULT_RIG, CameraSpec, Rig, load_rig
from mime_collect.dataset.stream import Stream
from mime_collect.dataset.take import Take
from mime_collect.episodes.planning import LabelledTake
from mime_collect.errors import MimeError
from mime_collect.exchange.bags.bag_file import ABOUT_TOPIC, plain_topic
from mime_collect.exchange.bags.messages import (
    Packed,
    image_message,
    new_header,
    new_message,
    packed,
    table_message,
    transport_of,
    type_store,
)
from mime_collect.exchange.bags.transforms import TF, TF_STATIC, fixed_transforms, moving_transforms
from mime_collect.exchange.exporters.images import MaskedImages
from mime_collect.exchange.exporters.mp4 import write_human_video
from mime_collect.exchange.exporters.options import Options
from mime_collect.exchange.exporters.selection import Selection, rows_within
from mime_collect.runtime.outputs import new_output
from mime_collect.runtime.parallel import prefetched
from mime_collect.storage.sample import is_latched
from mime_collect.storage.stations import is_bag_station
from mime_collect.sync.validity import NO_DEPTH

_LEAD_NS = 400_000_000  # how long before its first tick a bag may start
_Timed = Tuple[int, str, Packed]  # a time, a topic and a message


def write(out: Path, selection: Selection, options: Options) -> str:
    """A folder of bags; or one bag, if `out` is named like one."""
    takes = selection.takes
    if out.suffix == ".bag" and len(takes) > 1:
        raise MimeError(
            f"a bag holds one take, and there are {len(takes)}; "
            "name a folder, or choose one with --demo"
        )
    with new_output(out) as draft:
        if out.suffix == ".bag":
            write_bag(draft, takes[0], options)
        else:
            draft.mkdir()
            work = partial(_write_into, draft, options)
            list(options.workers.map(work, takes, "Exporting", "take"))
    return ""


def _write_into(folder: Path, options: Options, labelled: LabelledTake) -> None:
    stem = f"{labelled.demo.id}.{labelled.name}"
    write_bag(folder / f"{stem}.bag", labelled, options)
    write_human_video(
        folder / f"{stem}.human.mp4", options.human_take(labelled.demo), options.masks
    )


def write_bag(path: Path, labelled: LabelledTake, options: Options) -> None:
    """Stamps and bag times are both the corrected times, so the bag has one clock."""
    take = labelled.open()
    rig, (frame_ids, mounts) = _rig_of(take, options), _optical_frames(take, options)
    about = {
        **labelled.labels(),
        "steps": labelled.steps,
        "rig": rig.model_dump(exclude_defaults=True),
        "robot_model": take.robot_model.model_dump(),
        "station": take.description.host if is_bag_station(take.description.host) else "",
        "corrected": [
            name
            for name in rig.cameras
            if take.recorded.calibration_of(name) or name in take.description.corrected
        ],
    }
    feeds = []
    for name, topic in _topics(take, rig):
        feed = _messages(take, name, topic, frame_ids.get(name, ""), options)
        feeds.append(feed if take.streams[name].kind == "table" else prefetched(feed))
    if "joints" in take.streams:
        moving = moving_transforms(take, _rows_of(take, take.streams["joints"]))
        feeds.append((at_ns, TF, message) for at_ns, message in moving)
    messages = heapq.merge(*feeds, key=lambda item: item[0])
    first = next(messages, None)
    if first is None:
        raise MimeError(
            f"{labelled.demo.id} has no joints, and none of these cameras; leave it out"
        )
    notices = _notices(take, about, mounts, first[0])
    opening = [(first[0], topic, message) for topic, message in notices.items()]
    _write_messages(path, chain(opening, [first], messages), latched=notices)


def _write_messages(path: Path, messages: Iterable[_Timed], latched: Container[str]) -> None:
    writer, connections = Writer(path), {}
    writer.set_compression(Writer.CompressionFormat.LZ4)
    # ROS reads only this kind of LZ4 frame, which is not the kind that rosbags writes.
    writer.compressor = partial(
        lz4.frame.compress, block_linked=False, content_checksum=True, store_size=False
    )
    with writer:
        for at_ns, topic, (message_type, raw) in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message_type, typestore=type_store(), latching=int(topic in latched)
                )
            writer.write(connections[topic], at_ns, raw)


def _notices(take: Take, about: object, mounts: dict[str, Mount], at_ns: int) -> dict[str, Packed]:
    """What a bag says once, before all else."""
    notices = {
        ABOUT_TOPIC: packed(new_message("std_msgs/String", json.dumps(about))),
        TF_STATIC: fixed_transforms(mounts, take.robot_model, at_ns),
    }
    if take.header.simulated:
        notices[topics.SIMULATED] = packed(new_message("std_msgs/Bool", True))
    return notices


def _rig_of(take: Take, options: Options) -> Rig:
    """The take's own topics where it has them, and else the paper rig's."""
    streams, usual, cameras = take.description.streams, load_rig(DEFAULT_RIG).cameras, {}
    for name, camera in take.cameras.items():
        spec: dict[str, Any] = {}
        for part in ("color", "depth", "info", "depth_info"):
            about = streams.get(f"{name}/{part}")
            if about and (part != "depth" or about.depth_scale):
                own = plain_topic(about.topic)
                made_up = None if "info" in part else f"/{name.replace('-', '_')}/{part}/image_raw"
                fallback = getattr(usual.get(name), part, None) or made_up
                spec[part] = own if own and not topics.is_command(own) else fallback
        if ("color" in spec or "depth" in spec) and options.keeps(f"{name}/color"):
            unit = streams[f"{name}/depth"].depth_scale if "depth" in spec else None
            spec["rectified"] = False if camera.lens else None  # its camera_info is of these images
            cameras[name] = CameraSpec(**spec, float_depth_unit=unit, clock="recorder")
    return Rig(rate_hz=float(np.clip(take.rate_hz, 1, 240)), cameras=cameras, table=take.table)


def _topics(take: Take, rig: Rig) -> Iterator[tuple[str, str]]:
    """Each stream that goes into the bag, and its topic. A command's is one that no robot obeys."""
    for source in (*rig.sources(), *commands.SOURCES):
        name = source.stream
        if name.endswith("/depth_info") and name not in take.streams:
            # A viewer looks for the intrinsics of depth beside the depth image.
            camera = take.cameras[str(source.camera)]
            if camera.depth_lens == camera.lens:
                name = f"{camera.name}/info"
        if name in take.streams:
            yield name, commands.ALIASES.get(source.topic, source.topic)
    if "fingers" in take.streams:
        yield "fingers", rig.robot.joint_states


def _optical_frames(take: Take, options: Options) -> tuple[dict[str, str], dict[str, Mount]]:
    """The frame of each camera's streams, and the mount of each frame that has one."""
    frame_ids, mounts = {}, {}
    for name, camera in take.cameras.items():
        # Drivers' own names will not do: two cameras of one make often share them.
        color = f"{name}_optical_frame"
        shared = camera.depth_is_registered and camera.depth_mount == camera.mount
        depth = color if shared else f"{name}_depth_optical_frame"
        parts = {"color": color, "info": color, "depth": depth, "depth_info": depth}
        frame_ids.update({f"{name}/{part}": frame for part, frame in parts.items()})
        for frame, mount in ((color, camera.mount), (depth, camera.depth and camera.depth_mount)):
            if mount and options.keeps(f"{name}/color"):
                mounts[frame] = mount
    return frame_ids, mounts


def _rows_of(take: Take, stream: Stream) -> Indices:
    rows = rows_within(take, stream)
    recent = stream.times_ns[rows] >= take.ticks_ns[0] - _LEAD_NS
    return rows if is_latched(stream.name) else rows[recent]


def _corrected(image: Image, stream: Stream) -> Image:
    """Depth by its calibration, in the unit that it was recorded in."""
    if stream.depth_factor == 1:
        return image
    scaled = np.rint(image * np.float32(stream.depth_factor))
    return np.where(scaled < NO_DEPTH, scaled, 0).astype(np.uint16)


def _messages(
    take: Take, name: str, topic: str, frame_id: str, options: Options
) -> Iterator[_Timed]:
    stream, compress = take.streams[name], not options.raw_images
    images = None if stream.kind == "table" else MaskedImages(take, name, options.masks)
    if images and compress:
        topic += transport_of(stream.description)
    earliest_ns = int(take.ticks_ns[0]) - _LEAD_NS  # an old latched value must not lengthen the bag
    for row in _rows_of(take, stream).tolist():
        at_ns = max(int(stream.times_ns[row]), earliest_ns)
        header = new_header(at_ns, frame_id, int(stream.messages["sequence"][row]))
        if images:
            message = image_message(
                _corrected(images[row], stream), stream.description, header, compress
            )
        else:
            message = table_message(take, name, row, header)
        yield at_ns, topic, packed(message)
