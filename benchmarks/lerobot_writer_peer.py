"""Runs in LeRobot's own environment: stores takes of one real RGBD camera in each of its ways."""

import argparse
from pathlib import Path

import numpy as np
import PIL.Image
from lerobot.datasets.aggregate import aggregate_datasets
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot_lancedb.convert import convert


def write_episode(root, pairs, frames, depth_type):
    names = ["height", "width", "channels"]
    features = {
        "observation.images.head": {"dtype": "video", "shape": (480, 640, 3), "names": names},
        "observation.images.depth": {
            "dtype": depth_type,
            "shape": (480, 640, 1),
            "names": names,
            "info": {"is_depth_map": True},
        },
        "action": {"dtype": "float32", "shape": (16,), "names": None},
    }
    dataset = LeRobotDataset.create("local/peer", 30, features, root=root)
    for index in range(frames):
        rgb, depth = pairs[abs((index + 49) % 98 - 49)]
        depth = depth.astype(np.uint16)[..., None]
        depth[0, 0] = 1000 + index  # or Parquet would store the looped frames once
        images = {"observation.images.head": rgb, "observation.images.depth": depth}
        dataset.add_frame({**images, "action": np.zeros(16, np.float32), "task": "push"})
    dataset.save_episode()
    dataset.finalize()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in (("recordings", Path), ("out", Path), ("takes", int), ("frames", int)):
        parser.add_argument(name, type=kind)
    given = parser.parse_args()
    pairs = [
        [np.array(PIL.Image.open(str(path).replace("color", part))) for part in ("color", "depth")]
        for path in sorted((given.recordings / "kinect-7scenes").glob("*.color.png"))
    ]
    for depth_type in ("video", "image"):
        one = given.out / f"one-{depth_type}"
        write_episode(one, pairs, given.frames, depth_type)
        ids, roots = ["local/peer"] * given.takes, [one] * given.takes
        aggregate_datasets(ids, "local/peer", roots, given.out / depth_type)
    convert(given.out / "lance", root=given.out / "video")  # it cannot hold depth as images


if __name__ == "__main__":
    main()
