"""What the benchmarks share: the real frames, timing and printing."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import cv2

from mime_collect.cli.app import print_table

__all__ = ["kinect_frames", "median_ms", "print_table", "real_data", "there_and_back"]


def real_data():
    folder = os.environ.get("MIME_TEST_DATA")
    if not folder:
        sys.exit("set MIME_TEST_DATA to the folder of real recordings; see benchmarks/README.md")
    return Path(folder)


def kinect_frames(size=(640, 480)):
    """50 consecutive real (RGB, depth) pairs, which are 640x480 unless scaled."""
    paths = sorted((real_data() / "kinect-7scenes").glob("*.color.png"))
    return [
        (
            cv2.resize(cv2.imread(str(path))[..., ::-1], size),
            cv2.resize(
                cv2.imread(str(path).replace(".color", ".depth"), -1),
                size,
                interpolation=cv2.INTER_NEAREST,
            ),
        )
        for path in paths
    ]


def there_and_back(index, count):
    """Loops a clip forwards and backwards, so that it has no cut and no repeated frame."""
    index %= 2 * count - 2
    return index if index < count else 2 * count - 2 - index


def median_ms(work, repeats=5):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def lerobot_python(description):
    """The peer that the command line names, if any."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--lerobot-python",
        help="the Python of an environment with lerobot[dataset] and lerobot-lancedb",
    )
    return parser.parse_args().lerobot_python


def run_peer(python, script, *arguments):
    """The last line that one of these scripts prints in LeRobot's environment."""
    command = [python, "-I", Path(__file__).with_name(f"{script}.py"), *map(str, arguments)]
    printed = subprocess.check_output(command, env={**os.environ, "HF_HUB_OFFLINE": "1"}, text=True)
    return printed.strip().rpartition("\n")[2]
