"""Records real Kinect frames over real ROS, with each recorder in turn and the player on the same cores."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import cv2
import h5py
import numpy as np
import psutil
import rospy
from mime_collect.srv import StartTake, StopTake
from rosbags.rosbag1 import Reader

from benchmarks.common import kinect_frames, print_table
from benchmarks.player import DS325_RATE_HZ, frame_index
from mime_collect import Dataset
from mime_collect.ros import names
from tests.support.ros import ROOT, RosSandbox, eventually

ROBOT_TOPICS = [
    "/robot/joint_states",
    "/robot/limb/left/endpoint_state",
    "/robot/limb/right/endpoint_state",
]


class Run:
    def __init__(self, ros, cameras, form, seconds):
        self.ros, self.seconds = ros, seconds
        self.topics = [
            f"/camera{camera}/{part}" for camera in range(cameras) for part in ("color", "depth")
        ]
        self.rates = [
            DS325_RATE_HZ if form == "paper" and index > 1 else 30 for index in range(2 * cameras)
        ]
        self.out = ros.folder / "out"
        self.out.mkdir()

    def watch(self, process):
        """Let it record. The window that counts lies a second inside each end."""
        family = [
            psutil.Process(process.pid),
            *psutil.Process(process.pid).children(recursive=True),
        ]
        began, cpu_s = time.time(), sum(sum(p.cpu_times()[:2]) for p in family)
        self.memory_mb = []
        while time.time() < began + self.seconds:
            time.sleep(0.5)
            self.memory_mb.append(sum(p.memory_info().rss for p in family) / 1e6)
        self.cores = (sum(sum(p.cpu_times()[:2]) for p in family) - cpu_s) / (time.time() - began)
        self.window_ns = (int(began + 1) * 10**9, int(time.time() - 1) * 10**9)

    def stop(self, action):
        began = time.perf_counter()
        action()
        self.stop_s = time.perf_counter() - began

    def row(self, name, stamps):
        first, last = self.window_ns
        kept = sum(np.count_nonzero((first <= np.array(s)) & (np.array(s) < last)) for s in stamps)
        size = sum(path.stat().st_size for path in self.out.rglob("*") if path.is_file())
        self.pair_kb = size / max(sum(map(len, stamps)) / 2, 1) / 1000
        quarter = len(self.memory_mb) // 4
        memory = f"{max(self.memory_mb[: quarter + 1]):.0f} / {max(self.memory_mb):.0f}"
        share = kept / (sum(self.rates) * (last - first) / 1e9)
        return [
            name,
            f"{share:.2%}",
            f"{self.pair_kb:.1f}",
            f"{self.stop_s:.3f}",
            f"{self.cores:.2f}",
            memory,
        ]


def ours(run):
    rig = run.ros.folder / "rig.yaml"
    cameras = (
        f"  c{i}: {{color: {c}, depth: {d}}}\n"
        for i, (c, d) in enumerate(zip(run.topics[::2], run.topics[1::2]))
    )
    rig.write_text("cameras:\n" + "".join(cameras))
    node = run.ros.start(
        sys.executable, ROOT / "scripts/nodes/recorder", f"_dataset:={run.out}", f"_rig:={rig}"
    )
    eventually(lambda: names.RECORDER_STATUS in run.ros.published())
    time.sleep(2)
    started = rospy.ServiceProxy(names.START_TAKE, StartTake)(task="pour", participant="benchmark")
    assert started.success, started.message
    run.watch(node)
    run.stop(rospy.ServiceProxy(names.STOP_TAKE, StopTake))
    began = time.perf_counter()
    eventually(lambda: list(run.out.glob("demos/*/*.findings.json")), 300)
    stored_s = time.perf_counter() - began
    peak_mb = psutil.Process(node.pid).memory_info().rss / 1e6
    run.ros.stop(node)
    take = Dataset(run.out)[0].robot[0]
    streams = [
        take.streams[f"c{i // 2}/{topic.rsplit('/', 1)[1]}"] for i, topic in enumerate(run.topics)
    ]
    frames, (color, depth) = kinect_frames(), streams[:2]
    scores = [
        cv2.PSNR(color[j], frames[frame_index(int(color.stamps_ns[j]), 0)][0])
        for j in range(min(len(color), 300))
    ]
    exact = all(
        np.array_equal(depth[j], frames[frame_index(int(depth.stamps_ns[j]), 0)][1])
        for j in range(0, len(depth), 7)
    )
    print(f"  colour {np.mean(scores):.1f} dB; depth exact: {exact}")
    print(
        f"  the file and its findings followed {stored_s:.1f} s after stop, with {peak_mb:.0f} MB in use"
    )
    return [stream.stamps_ns for stream in streams]


def rosbag_record(*options):
    def record(run):
        path = run.out / "take.bag"
        process = run.ros.start(
            "rosbag", "record", *options, "-O", path, *run.topics, *ROBOT_TOPICS
        )
        time.sleep(2)
        run.watch(process)
        run.stop(lambda: (run.ros.stop(process), eventually(path.exists), os.sync()))
        stamps = {topic: [] for topic in run.topics}
        with Reader(path) as bag:
            for connection, _, raw in bag.messages(
                [c for c in bag.connections if c.topic in stamps]
            ):
                seconds, nanoseconds = np.frombuffer(raw, "<u4", 2, 4).tolist()
                stamps[connection.topic].append(seconds * 10**9 + nanoseconds)
        return list(stamps.values())

    return record


def filters_h5py(run):
    process = run.ros.python("benchmarks.filters_h5py", run.out / "take.h5", *run.topics)
    time.sleep(2)
    run.watch(process)
    run.stop(lambda: (run.ros.stop(process), os.sync()))
    with h5py.File(run.out / "take.h5") as file:
        return [file[f"{topic}/stamp"][:, 0] if topic in file else [] for topic in run.topics]


PEERS = {
    "rosbag record": rosbag_record(),
    "rosbag record --lz4": rosbag_record("--lz4"),
    "rosbag, JPEG + PNG topics": rosbag_record(),
    "message_filters + h5py": filters_h5py,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=3)
    parser.add_argument(
        "--paper-rig", action="store_true", help="wrists as DS325: 1280x720 at 25 Hz"
    )
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--peer-seconds", type=float, default=15, help="0 leaves the peers out")
    given = parser.parse_args()
    contenders = {"mime_collect": ours, **(PEERS if given.peer_seconds else {})}
    rows, own = [], None
    with tempfile.TemporaryDirectory() as folder, RosSandbox(folder, quiet=True) as ros:
        os.environ.update(ros.env)
        ros.start_master()
        for name, record in contenders.items():
            print(f"{name} ...", flush=True)
            form = "compressed" if "JPEG" in name else "paper" if given.paper_rig else "kinect"
            player = ros.python("benchmarks.player", given.cameras, form)
            eventually(lambda: "/robot/state" in ros.published(), 120)
            run = Run(ros, given.cameras, form, given.peer_seconds if rows else given.seconds)
            rows.append(run.row(name, record(run)))
            own = own or run
            rows[-1] += [f"{run.pair_kb / own.pair_kb:.1f}x", f"{run.stop_s / own.stop_s:.1f}x"]
            ros.stop(player)
            shutil.rmtree(Path(folder) / "out")
    headings = [
        "",
        "kept",
        "kB a pair",
        "stop s",
        "cores",
        "MB early / peak",
        "bytes vs ours",
        "stop vs ours",
    ]
    print_table(headings, rows)


if __name__ == "__main__":
    main()
