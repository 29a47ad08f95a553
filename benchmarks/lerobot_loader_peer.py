"""Runs in LeRobot's own environment: the CPU seconds for a shuffled sample, in batches of 32."""

import argparse
import time
from itertools import islice

import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot_lancedb import LanceDBDataset, is_lance_dataset
from torch.nn.functional import interpolate
from torch.utils.data import DataLoader

BATCH, WARM_BATCHES, BATCHES = 32, 3, 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("root")
parser.add_argument("--chunk", type=int, default=1)
parser.add_argument("--size", type=int, nargs=2)
given = parser.parse_args()


def shrink(batch):
    for key, images in batch.items():
        if key.startswith("observation.images") and list(images.shape[-2:]) != given.size:
            batch[key] = interpolate(images, given.size)  # nearest, the cheapest way


torch.set_num_threads(1)
chunk = {"action": [step / 30 for step in range(given.chunk)]} if given.chunk > 1 else None
kind = LanceDBDataset if is_lance_dataset(root=given.root) else LeRobotDataset
dataset = kind("local/peer", root=given.root, delta_timestamps=chunk, return_uint8=True)
batches, count = iter(DataLoader(dataset, BATCH, shuffle=True)), 0
for _ in range(WARM_BATCHES):  # in which it opens its files
    next(batches)
began = time.process_time()
for batch in islice(batches, BATCHES):
    count += len(batch["action"])
    if given.size:
        shrink(batch)
print((time.process_time() - began) / count)
