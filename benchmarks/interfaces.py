"""Times the commands and the Python API on small and large takes and datasets."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import kinect_frames, print_table, there_and_back
from benchmarks.datasets import multiply
from mime_collect import Dataset
from mime_collect.quality.checking import check_demos
from tests.support.messages import RIG_TEXT, image, joint_state, write_bag
from tests.support.takes import add_demo, swing

READ_ALL = (
    "import sys, mime_collect\nfor d in mime_collect.Dataset(sys.argv[1]):\n  c = "
    "d.robot[0].cameras['head']\n  for _ in zip(c.color, c.depth): pass"
)
SELECT = "import sys, mime_collect; mime_collect.Dataset(sys.argv[1]).select(task='pour')"


# Through a small parent, since a child's peak starts from its parent's size.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(*arguments):
    """Seconds and peak megabytes of a fresh Python."""
    began = time.perf_counter()
    peak_kb = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *map(str, arguments)])
    return f"{time.perf_counter() - began:.2f} s, {int(peak_kb) / 1000:.0f} MB"


def mime(*arguments):
    return timed("-m", "mime_collect.cli", *arguments)


def events(seconds, size):
    pairs = [
        (cv2.resize(rgb, size), cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST))
        for rgb, depth in kinect_frames()
    ]
    for tick in range(seconds * 300):
        at = tick / 300
        if tick % 10 == 0:
            rgb, depth = pairs[there_and_back(tick // 10, 50)]
            yield "/head/color", image(rgb, "rgb8", at), at
            yield "/head/depth", image(depth, "16UC1", at), at
        if tick % 3 == 0:
            yield "/robot/joint_states", joint_state(at, swing(np.array([at]))[0]), at


def one_take(folder, seconds, size):
    (folder / "rig.yaml").write_text(RIG_TEXT)
    bag, data = write_bag(folder / "take.bag", events(seconds, size)), folder / "data"
    column = {"import BAG": mime("import", bag, "--dataset", data, "--rig", folder / "rig.yaml")}
    bag.unlink()
    column.update(
        {
            "check --again": mime("check", data, "--again"),
            "verify": mime("verify", data),
            "read every frame": timed("-c", READ_ALL, data),
        }
    )
    for form in ("lerobot", "robomimic", "bag"):
        column[f"export {form}"] = mime(
            "export", data, folder / form, "--format", form, "--status", "all"
        )
        (shutil.rmtree if (folder / form).is_dir() else os.remove)(folder / form)
    return column


def many_demos(folder, count):
    dataset = Dataset.create(folder / "data")
    demo = check_demos(dataset, [add_demo(dataset, "push", seconds=0.3, video=False)])[0]
    multiply(dataset, demo, count)
    data = dataset.path
    return {
        "list, first time": mime("list", data),
        "list": mime("list", data),
        "Dataset.select": timed("-c", SELECT, data),
        "verdict": mime("verdict", data, demo.id, "accept", "--reviewer", "benchmark"),
        "report": mime("report", data, "-o", folder / "report.html"),
        "verify": mime("verify", data),
        "recover": mime("recover", data),
        "merge": mime("merge", data, "--dataset", folder / "merged"),
        "merge again": mime("merge", data, "--dataset", folder / "merged"),
        "forget": mime("forget", "person 1", "--dataset", data, "--yes"),
    }


def table(heading, measure, cases):
    columns = []
    for name, arguments in cases.items():
        print(f"{name} ...", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), *arguments))
    print_table(
        [heading, *cases], [[row, *(column[row] for column in columns)] for row in columns[0]]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["takes", "datasets"])
    parts = parser.parse_args().parts
    if "datasets" in parts:
        table("demos", many_demos, {f"{count:,}": (count,) for count in (10, 1000, 20000)})
    if "takes" in parts:
        sizes = [
            (2, (320, 240)),
            (60, (320, 240)),
            (600, (320, 240)),
            (2, (1280, 720)),
            (20, (1280, 720)),
        ]
        table("one RGBD camera", one_take, {f"{s} s, {w}x{h}": (s, (w, h)) for s, (w, h) in sizes})
