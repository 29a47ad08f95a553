"""Runs in LeRobot's own environment: writes 10 s of one real RGBD camera, and reads it at random."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import PIL.Image
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def main():
    paths = sorted(Path(sys.argv[1], "kinect-7scenes").glob("*.color.png"))
    pairs = [
        [np.array(PIL.Image.open(str(p).replace("color", part))) for part in ("color", "depth")]
        for p in paths
    ]
    torch.set_num_threads(1)
    for depth_type, label in (("video", "defaults, lossy depth"), ("image", "exact depth")):
        root, names = Path(sys.argv[2], depth_type), ["height", "width", "channels"]
        features = {
            "observation.images.head": {"dtype": "video", "shape": (480, 640, 3), "names": names},
            "observation.images.depth": {
                "dtype": depth_type,
                "shape": (480, 640, 1),
                "names": names,
                "info": {"is_depth_map": True},
            },
        }
        dataset = LeRobotDataset.create("local/peer", 30, features, root=root)
        for index in range(300):
            rgb, depth = pairs[abs((index + 49) % 98 - 49)]
            depth = depth.astype(np.uint16)[..., None]
            depth[0, 0] = 1000 + index  # or Parquet would store the looped frames once
            dataset.add_frame(
                {"observation.images.head": rgb, "observation.images.depth": depth, "task": "push"}
            )
        began = time.perf_counter()
        dataset.save_episode()
        dataset.finalize()
        stop_s = time.perf_counter() - began
        size = sum(path.stat().st_size for path in root.rglob("*") if path.is_file())
        dataset = LeRobotDataset("local/peer", root=root)
        dataset[0]
        began = time.process_time()
        for index in np.random.default_rng(0).permutation(300)[:100].tolist():
            dataset[index]
        print(json.dumps([label, (time.process_time() - began) * 10, size / 300e3, stop_s]))


if __name__ == "__main__":
    main()
