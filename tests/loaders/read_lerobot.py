"""Runs in LeRobot's own environment: compares every row of an export with what went in."""

import pickle
import sys
from pathlib import Path

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

rows = pickle.loads(Path(sys.argv[2]).read_bytes())
dataset = LeRobotDataset("local/export", root=sys.argv[1])
assert len(dataset) == len(rows)
for index, (task, stamp_ns, state, action, images) in enumerate(rows):
    item = dataset[index]
    assert (item["task"], int(item["stamp.tick"])) == (task, stamp_ns)
    assert np.allclose(item["observation.state"], state, atol=1e-4)
    assert np.allclose(item["action"], action, atol=1e-4)
    for name, (rgb, depth, scale, valid) in images.items():
        assert (
            np.abs(item[f"observation.images.{name}"].permute(1, 2, 0).numpy() * 255 - rgb).mean()
            < 5
        )
        assert np.array_equal(
            np.rint(item[f"observation.images.{name}_depth"][0].numpy() / 1000 / scale), depth
        )
        assert bool(item[f"valid.{name}"]) == valid
assert set(dataset.meta.stats) == set(dataset.features)
print(f"{len(rows)} rows match")
