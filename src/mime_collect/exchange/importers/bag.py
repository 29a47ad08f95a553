"""A bag as one robot take, through the same recorder as live topics. Needs no ROS."""

from __future__ import annotations

import logging
from functools import partial
from pathlib import Path
from typing import Collection, Iterable

from mime_collect.baxter.robot_description import FrameTree
from mime_collect.baxter.topics import DISPLAY, SIMULATED
from mime_collect.capture.recorder import Recorder
from mime_collect.capture.rig import DEFAULT_RIG, Rig, load_rig, shipped_rigs
from mime_collect.dataset.fingerprints import bag_id, bag_id_in_version_1, content_id
from mime_collect.dataset.splits import SHARES
from mime_collect.errors import MimeError
from mime_collect.exchange.bags import rostopic_csv
from mime_collect.exchange.bags.bag_file import Bag, plain_topic
from mime_collect.exchange.bags.geometry import read_tf, with_geometry
from mime_collect.exchange.bags.messages import BagMessage
from mime_collect.exchange.bags.storage import holds_messages
from mime_collect.exchange.importers import OpenedSource, Origin
from mime_collect.runtime.progress import progress
from mime_collect.storage.layout import HANDS_OFF, Layout, take_series
from mime_collect.storage.sample import MAX_TAKE_S
from mime_collect.storage.take_schema import TakeDescription

_log = logging.getLogger(__name__)
_UNFINISHED = "its bag was never closed"
_TRANSPORTS = ("", "/compressedDepth", "/compressed")


def recognizes(path: Path) -> bool:
    return path.is_file() and holds_messages(path)


def open_source(path: Path, rig: Rig | None) -> OpenedSource:
    bag = Bag(path)
    if rostopic_csv.recognizes(path):
        rig = None  # it names no topic
    rig, about = rig_for_bag(bag, rig), bag.about
    name = bag.path.name
    if len(bag.paths) > 1:
        _log.info("%s to %s are one recording", name, bag.paths[-1].name)
    if bag.resets_ns:
        _log.warning("%s: its clock was set back; what follows that is placed after it", name)
    sources = [one for one in rig.sources() if one.kind != "info" and one.topic in bag.types]
    image_topics = [one.topic for one in sources if one.is_image]
    other_ids = [bag_id_in_version_1(part, image_topics) for part in bag.paths]
    if about.demo:  # it was exported from a dataset
        demo_id = content_id("bag", f"{about.demo}/{about.take}".encode())
        other_ids.insert(0, about.demo)
    else:
        messages = _with_progress(bag, {one.topic for one in sources})
        demo_id = bag_id((message.topic, message.raw) for message in messages)
    split = about.split if about.split in SHARES else None
    succeeded = {"success": True, "failure": False}.get(about.outcome)
    origin = Origin(demo_id, name, about.task or None, split=split, other_ids=other_ids)
    origin = origin._replace(policy=about.policy, succeeded=succeeded)
    return OpenedSource(origin, partial(record_bag, bag, rig))


def _with_progress(bag: Bag, topics: Collection[str]) -> Iterable[BagMessage]:
    return progress(bag.messages(topics), bag.path.name, bag.count(topics), "message")


def fit_rig(rig: Rig | None, types: dict[str, str]) -> Rig:
    """`rig`, or the shipped one that suits these topics, on the transports that they use."""
    if rig is None:
        first = "sim" if SIMULATED in types else DEFAULT_RIG  # which wins a tie
        fits = [fit_rig(load_rig(name), types) for name in (first, *shipped_rigs())]
        best = max(fits, key=lambda fit: sum(source.topic in types for source in fit.sources()))
        cameras = {
            name: camera
            for name, camera in best.cameras.items()
            if camera.color in types or camera.depth in types
        }
        return best.model_copy(update={"cameras": cameras})

    def present(topic: str | None) -> str | None:
        forms = (topic, *(plain_topic(topic or "") + end for end in _TRANSPORTS))
        return topic and next((form for form in forms if form in types), topic)

    cameras = {
        name: spec.model_copy(update={"color": present(spec.color), "depth": present(spec.depth)})
        for name, spec in rig.cameras.items()
    }
    return rig.model_copy(update={"cameras": cameras})


def rig_for_bag(bag: Bag, given: Rig | None) -> Rig:
    """The rig to read a bag with. Raises if that would record nothing, or leave out all its video."""
    path, types = bag.path, bag.types
    about = bag.about
    try:
        own = Rig.model_validate(about.rig) if about.rig and not given else None
    except ValueError:
        raise MimeError(f"{path} describes its rig wrongly; pass a --rig") from None
    rig = fit_rig(given or own, types)
    wanted = [source for source in rig.sources() if source.kind != "info"]
    images = {topic for topic, kind in types.items() if kind.endswith("Image") and topic != DISPLAY}
    unread_video = given is None and images and not rig.cameras
    if not types:
        raise MimeError(f"{path} has no messages")
    if unread_video or not any(source.topic in types for source in wanted):
        listed = ", ".join(sorted(images if unread_video else types)[:12])
        raise MimeError(
            f"{path} does not fit the rig; pass a --rig that names its topics: {listed}"
        )
    for source in wanted:
        if source.is_image and source.topic not in types:
            _log.warning("%s has no %s, so %s is absent", path.name, source.topic, source.stream)
    unread = images - {source.topic for source in wanted}
    if unread and given is None:
        _log.warning("not imported, for want of a --rig: %s", ", ".join(sorted(unread)))
    return rig


def record_bag(bag: Bag, rig: Rig, layout: Layout, demo_id: str) -> None:
    """Store the bag as the demo's robot take. A bag that was never closed gives an interrupted one."""
    if bag.duration_s > MAX_TAKE_S:
        raise MimeError(
            f"{bag.path} spans {bag.duration_s / 60:.0f} minutes, over a take's limit of "
            f"{MAX_TAKE_S // 60}; cut it with `rosbag filter`"
        )
    tree = read_tf(bag)
    recorder = Recorder(with_geometry(rig, bag, tree))
    try:
        is_replay = take_series(bag.about.take) == HANDS_OFF
        recorder.start(layout, demo_id, HANDS_OFF if is_replay else "robot")
        _play(bag, recorder)
        stopped = recorder.stop(_UNFINISHED if bag.unfinished else "", known=_notes(bag, rig, tree))
        stopped.stored.result()
        if stopped.interruption not in ("", _UNFINISHED):
            raise MimeError(f"{bag.path.name}: {stopped.interruption}")
    finally:
        recorder.abandon()
        recorder.close()


def _notes(bag: Bag, rig: Rig, tree: FrameTree) -> TakeDescription:
    about = bag.about
    known = {
        "resets_ns": bag.resets_ns,
        "robot_model": about.robot_model or tree.robot_model(),
        "host": about.station,
        "corrected": list(rig.cameras)
        if about.demo and about.corrected is None
        else about.corrected,
    }
    return TakeDescription().replace(**{key: value for key, value in known.items() if value})


def _play(bag: Bag, recorder: Recorder) -> None:
    name = bag.path.name
    for message in _with_progress(bag, recorder.topics):
        recorder.receive(*message)
        if recorder.recording and recorder.recording.failure:
            raise MimeError(f"{name}: {recorder.recording.failure}")
    joints = recorder.receivers["joints"]
    if not joints.received and joints.source.topic in bag.types:
        problem = (
            f"{name}: {joints.source.topic} names none of Baxter's arm joints, such as left_s0"
        )
        if not any(receiver.received for receiver in recorder.receivers.values()):
            raise MimeError(problem)
        _log.warning(problem)
