"""Checks on when frames came, which need no pixels."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from mime_collect.arrays import extent, longest_run_s
from mime_collect.baxter.joints import JOINT_NAMES
from mime_collect.dataset.camera import camera_words
from mime_collect.dataset.stream import Stream
from mime_collect.dataset.take import Take
from mime_collect.quality.check import Check, Context, severity, stamped_take
from mime_collect.quality.images import is_reference
from mime_collect.storage.records import MINOR, SERIOUS, Finding

_SERIOUS_GAP_S = 0.3
_SERIOUS_DROPPED_SHARE = 0.1
_SLOW_SHARE, _SERIOUS_SLOW_SHARE, _SLOW_WRIST_SHARE = 0.9, 0.75, 0.5  # of the rig's rate
_SERIOUS_FREEZE_S = 0.45
_NOTICED_SKEW_S, _SERIOUS_SKEW_S = 0.08, 0.25
_LONGEST_DELAY_S = 5.0
_SEAM_S, _SEAM_RAD = 0.1, 0.12
_SYNC = "Ask the staff to synchronize the clocks."


def _images(take: Take) -> list[Stream]:
    return [stream for stream in take.streams.values() if stream.kind != "table"]


def dropped_frames(context: Context) -> Iterator[Finding]:
    take = context.take
    for name, camera in take.cameras.items():
        stream_name = f"{name}/color"
        silent = camera.color is None and camera.depth is None
        if silent or (camera.color is None and stream_name in take.description.expected):
            message = f"The {camera_words(name)} sent no images. Call the staff."
            yield Finding("dropped-frames", SERIOUS, stream_name, 0, take.duration_s, message)
    for stream in _images(take):
        if stream.gaps:
            start_s, end_s = stream.gaps[0][0] - take.origin_s, stream.gaps[-1][1] - take.origin_s
            dropped = stream.health.dropped
            longest = max(end - start for start, end, _ in stream.gaps)
            many = dropped > max(_SERIOUS_DROPPED_SHARE * len(stream), 3)
            level = severity(many or longest >= _SERIOUS_GAP_S)
            message = (
                f"The {camera_words(stream.name)} lost {dropped} frame{'' if dropped == 1 else 's'}. "
                "Call the staff."
            )
            yield Finding("dropped-frames", level, stream.name, start_s, end_s, message)


def slow_camera(context: Context) -> Iterator[Finding]:
    """A camera that is steadily slow leaves no gaps. Only the reference must keep the rig's rate."""
    take = context.take
    for stream in _images(take):
        share = 1 / stream.period_s / take.rate_hz
        if share < (_SLOW_SHARE if is_reference(take, stream) else _SLOW_WRIST_SHARE):
            message = (
                f"The {camera_words(stream.name)} sends {1 / stream.period_s:.0f} images a second, "
                f"and the rig asks for {take.rate_hz:g}. Ask the staff to run mime doctor."
            )
            level = severity(is_reference(take, stream) and share < _SERIOUS_SLOW_SHARE)
            yield Finding("slow-camera", level, stream.name, 0, take.duration_s, message)


def frozen_camera(context: Context) -> Iterator[Finding]:
    take = context.take
    for stream in _images(take):
        times, frozen = take.seconds_of(stream), stream.frozen
        longest, camera = longest_run_s(times, frozen), camera_words(stream.name)
        if longest >= _SERIOUS_FREEZE_S:
            message = f"The {camera} froze for {longest:.1f} s. Restart it."
            yield Finding("frozen-camera", SERIOUS, stream.name, *extent(times, frozen), message)
        elif frozen.sum() >= 3:
            message = f"The {camera} repeated {frozen.sum()} {stream.kind} frames."
            yield Finding("frozen-camera", MINOR, stream.name, *extent(times, frozen), message)


def skew(context: Context) -> Iterator[Finding]:
    """A stream whose frames lie far from the ticks. Latency is no skew, since stamps allow for it."""
    take = context.take
    for camera in take.cameras.values():
        for frames in filter(None, (camera.color, camera.depth)):
            distances = np.abs(frames.skew[frames.valid])
            off_s = float(np.percentile(distances, 90)) if len(distances) else 0.0
            if off_s > _NOTICED_SKEW_S:
                name = frames.stream.name
                message = (
                    f"The {camera_words(name)} is {off_s * 1000:.0f} ms out of step. "
                    "Ask the staff to run mime doctor."
                )
                level = severity(off_s > _SERIOUS_SKEW_S)
                yield Finding("skew", level, name, 0, take.duration_s, message)


def clock(context: Context) -> Iterator[Finding]:
    """A clock that could not be followed. One that was corrected is no fault of the take."""
    take = context.take
    joints = [take.streams["joints"]] if "joints" in take.streams else []
    for stream in (*joints, *_images(take)):
        owner = "robot" if stream in joints else camera_words(stream.name)
        if not stream.placed.all():
            lost_s = float((~stream.placed).sum() * stream.period_s)
            fault = "jumped" if stream.stamps_ns.any() else "gave no times"
            message = f"The {owner}'s clock {fault}, so {lost_s:.1f} s cannot be placed. {_SYNC}"
            span = extent(take.seconds_of(stream), ~stream.placed)
            yield Finding("clock", severity(lost_s >= _SERIOUS_GAP_S), stream.name, *span, message)
        elif joints and stream not in joints and stream.calibrated_latency_s is None:
            behind_s = take.recorded.timebase.stray_offset_s(stream.name)
            if behind_s is not None:
                way = "behind" if behind_s > 0 else "ahead"
                message = (
                    f"The {owner}'s clock is {abs(behind_s):.2f} s {way}, "
                    f"so its images are timed by their arrival. {_SYNC}"
                )
                level = severity(0 < behind_s < _LONGEST_DELAY_S)  # it could be a true delay
                yield Finding("clock", level, stream.name, 0, take.duration_s, message)


def joined_runs(context: Context) -> Iterator[Finding]:
    """Where a bag's clock started again and the arms are suddenly elsewhere, another run begins."""
    take = context.take
    stream = take.streams.get("joints")
    if stream is None:
        return
    for reset_ns in take.description.resets_ns:
        row = int(np.searchsorted(stream.arrivals_ns, reset_ns))
        if not 0 < row < len(stream):
            continue
        if (np.abs(stream[row] - stream[row - 1])[: len(JOINT_NAMES)] > _SEAM_RAD).any():
            at_s = float(take.seconds_of(stream)[row])
            message = "The bag's clock started again here, with another run. Trim it to one."
            yield Finding("clock", SERIOUS, "joints", at_s - _SEAM_S, at_s + _SEAM_S, message)


CHECKS = (
    Check(joined_runs, ["clock"]),
    Check(clock, ["clock"], stamped_take),
    Check(dropped_frames, ["dropped-frames"], stamped_take),
    Check(slow_camera, ["slow-camera"], stamped_take),
    Check(frozen_camera, ["frozen-camera"], stamped_take),
    Check(skew, ["skew"], stamped_take),
)
