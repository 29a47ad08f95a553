"""The CPU cost and the size of each export, of takes with three 640x480 RGBD cameras of real frames."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import kinect_frames, print_table, there_and_back
from benchmarks.datasets import multiply
from mime_collect import Dataset
from mime_collect.capture.take_builder import TakeBuilder
from mime_collect.exchange.exporters import bag, lerobot, native, robomimic  # noqa: F401  (untimed)
from mime_collect.exchange.exporters.options import Region
from mime_collect.quality.reviewer import Reviewer
from tests.support.exports import MOUNTS, export, video_frames
from tests.support.takes import swing

# Each camera runs on its own clock, so the wrists slip against the ticks.
RATES_HZ = {"head": 30.0, "left_wrist": 29.9, "right_wrist": 30.15}
JITTER_S = 0.001


def add_trimmed_demo(dataset, seconds):
    demo, frames = dataset.begin_demo("push", "ana", split="train"), kinect_frames()
    builder = TakeBuilder("robot", mounts=dict.fromkeys(RATES_HZ, MOUNTS["wrist"]))
    rng, times = np.random.default_rng(0), np.arange(0, seconds, 0.01)
    for number, (camera, rate_hz) in enumerate(RATES_HZ.items()):
        stamps = np.arange(rng.random() / rate_hz, seconds, 1 / rate_hz)
        stamps += rng.normal(0, JITTER_S, len(stamps))
        clip = [(at, frames[there_and_back(i + 16 * number, 50)]) for i, at in enumerate(stamps)]
        builder.add_images([f"{camera}/color", f"{camera}/depth"], clip)
    builder.add_arms(times, swing(times), np.outer(times / seconds, [100, 100]))
    builder.save(dataset.layout.take(demo.id, "robot-1"))
    Reviewer(dataset, "bo").trim(dataset[demo.id], "robot-1", (0.45, seconds - 0.45))
    return dataset[demo.id]


def untrimmed(demo):
    return demo.with_files({decision.file_name: None for decision in demo.decisions})


def megabytes(path):
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6


def equal_pictures(out, take):
    equal = []
    for name, camera in take.cameras.items():
        video = out / f"videos/observation.images.{name}/chunk-000/file-000.mp4"
        for planes, rgb in zip(video_frames(video, "yuv420p"), camera.color):
            equal.append(np.array_equal(cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_I420), rgb))
    return f"{sum(equal)} of {len(equal)}"


def measure(dataset, scratch):
    demos = dataset.select()
    take, one = demos[0].robot[0], demos[:1]
    cases = {
        "LeRobot": (demos, "lerobot", {}),
        "LeRobot, encoded again": (
            one,
            "lerobot",
            {"masks": [Region(c, 0, 0, 1, 1) for c in RATES_HZ]},
        ),
        "native, trimmed": (demos, "native", {}),
        "native, whole": (list(map(untrimmed, demos)), "native", {}),
        "a plain copy of the folder": (demos, None, {}),
        "robomimic, at 120x160": (one, "robomimic", {"size": (120, 160)}),
        "bag": (one, "bag", {}),
    }
    rows = []
    for label, (chosen, form, options) in cases.items():
        out, began = scratch / "exports/out", np.array([time.process_time(), time.perf_counter()])
        if form:
            export(dataset, out, form, chosen, **options)
        else:
            shutil.copytree(dataset.path, out)
        spent_s = (time.process_time(), time.perf_counter()) - began
        speeds = (f"{speed:.1f}" for speed in len(chosen) * take.duration_s / spent_s)
        equal = equal_pictures(out, take) if form == "lerobot" else ""
        rows.append((label, *speeds, f"{megabytes(out) / len(chosen):.1f}", equal))
        shutil.rmtree(out.parent)
    print_table(
        ("export", "times real time, by CPU", "elapsed", "MB a take", "pictures equal"), rows
    )
    raw = sum(c.color[0].nbytes + c.depth[0].nbytes for c in take.cameras.values()) * len(take)
    print(f"The take is {megabytes(take.path):.1f} MB, and its raw pictures {raw / 1e6:.0f} MB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--takes", type=int, default=8)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        dataset = Dataset.create(Path(folder) / "data")
        multiply(dataset, add_trimmed_demo(dataset, given.seconds), given.takes)
        measure(dataset, Path(folder))


if __name__ == "__main__":
    main()
