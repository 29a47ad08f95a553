"""Shuffled samples a CPU second: three RGBD cameras of real frames at 120x160, and 50 actions."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import cv2
import torch
from torch.utils.data import DataLoader

from benchmarks.common import lerobot_python, print_table, run_peer
from benchmarks.datasets import CAMERAS, add_kinect_demo, multiply
from benchmarks.reading import BATCH, sample_s
from mime_collect import Dataset
from mime_collect.frame_dataset import FrameDataset
from tests.support.takes import mime

SECONDS, BATCHES = 10, 30


def loaded(demos, **options):
    return FrameDataset(demos, CAMERAS, chunk=50, **options)


def samples_a_second(frames):
    return 1 / sample_s(DataLoader(frames, BATCH, shuffle=True), BATCHES)


def lerobot(python, dataset, demo, out, *options):
    mime(
        "export",
        dataset.path,
        out,
        "--format=lerobot",
        "--status=all",
        f"--demo={demo.id}",
        "--jobs=1",
        *options,
    )
    return 1 / float(run_peer(python, "lerobot_loader_peer", out, "--chunk=50", "--size", 120, 160))


def held_bytes(demos):
    tracemalloc.start()
    frames = loaded(demos)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del frames
    return held


def main():
    peer = lerobot_python(__doc__)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        dataset = Dataset.create(Path(scratch, "data"))
        demo = add_kinect_demo(dataset, SECONDS, human=False)
        began = time.process_time()
        frames = loaded([demo], size=(120, 160))
        cached = sum(path.stat().st_size for path in dataset.layout.demo_cache(demo.id).iterdir())
        print(
            f"caching a {SECONDS} s take: {time.process_time() - began:.1f} CPU s, "
            f"{cached / demo.robot[0].path.stat().st_size:.0%} of its size"
        )
        rows = [("FrameDataset", samples_a_second(frames))]
        exports = {
            "640x480": ["--depth"],
            "120x160": ["--depth", "--size=120x160"],
            "120x160, colour only": ["--size=120x160"],
        }
        for number, (name, options) in enumerate(exports.items() if peer else ()):
            rate = lerobot(peer, dataset, demo, Path(scratch, f"export-{number}"), *options)
            rows.append((f"LeRobot, export at {name}", rate))
        rows.append(
            (
                "FrameDataset, colour only",
                samples_a_second(loaded([demo], size=(120, 160), depth=False)),
            )
        )
        multiply(dataset, demo, 60)
        demos = dataset.select()
        growth = (held_bytes(demos) - held_bytes(demos[:10])) / 50
        print(f"memory: {growth / 1000:.1f} kB a take, whatever its length")
    print_table(("", "samples a CPU second"), [(name, f"{rate:.0f}") for name, rate in rows])


if __name__ == "__main__":
    main()
