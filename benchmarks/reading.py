"""The CPU cost of a shuffled 640x480 RGBD sample from 200 takes, beside LeRobot's on the same real frames."""

import statistics
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import torch
from torch.utils.data import DataLoader

from benchmarks.common import lerobot_python, print_table, real_data, run_peer
from benchmarks.datasets import add_kinect_demo, multiply
from mime_collect import Dataset
from mime_collect.frame_dataset import FrameDataset
from tests.support.takes import mime

TAKES, SECONDS, BATCH, ROUNDS = 200, 3, 32, 3
PEERS = {
    "LeRobot, depth as exact images": "image",
    "LeRobot, depth as lossy video (its default)": "video",
    "lerobot-lancedb, depth as lossy video": "lance",
    "LeRobot, on our export": "export",
}


def sample_s(loader, batches):
    timed = iter(loader)
    next(timed)
    began = time.process_time()
    count = sum(len(batch["action"]) for batch in islice(timed, batches))
    return (time.process_time() - began) / count


def pair_kb(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return sum(path.stat().st_size for path in files) / (TAKES * SECONDS * 30) / 1000


def write_datasets(folder, peer):
    dataset = Dataset.create(folder / "ours")
    multiply(dataset, add_kinect_demo(dataset, SECONDS, ["head"], human=False), TAKES)
    if peer:
        run_peer(peer, "lerobot_writer_peer", real_data(), folder, TAKES, SECONDS * 30)
        options = ("--format=lerobot", "--status=all", "--depth")
        mime("export", dataset.path, folder / "export", *options)


def measure(folder, peer):
    """The loaders take turns, so that a change in the machine's speed meets them all."""
    frames = FrameDataset(list(Dataset(folder / "ours")))
    ours = {
        "frames.shuffled()": lambda: sample_s(DataLoader(frames.shuffled(), BATCH), 100),
        "shuffle=True": lambda: sample_s(DataLoader(frames, BATCH, shuffle=True), 20),
    }
    times = {name: [] for name in (*ours, *(PEERS if peer else ()))}
    for _ in range(ROUNDS):
        for name, taken in times.items():
            print(f"{name} ...", flush=True)
            if name in ours:
                taken.append(ours[name]())
            else:
                taken.append(float(run_peer(peer, "lerobot_loader_peer", folder / PEERS[name])))
    rows, own_s = [], statistics.median(times["frames.shuffled()"])
    for name, taken in times.items():
        median_s, size_kb = statistics.median(taken), pair_kb(folder / PEERS.get(name, "ours"))
        spread = f"{median_s * 1000:.1f} ({min(taken) * 1000:.1f} to {max(taken) * 1000:.1f})"
        rows.append((name, spread, f"{median_s / own_s:.1f}x", f"{size_kb:.0f}"))
    print_table(("", "CPU ms a sample", "vs shuffled()", "kB a pair"), rows)


def main():
    peer = lerobot_python(__doc__)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        write_datasets(Path(folder), peer)
        measure(Path(folder), peer)


if __name__ == "__main__":
    main()
