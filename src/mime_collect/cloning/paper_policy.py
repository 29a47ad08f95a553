"""The MIME paper's model: an LSTM over clip features that names a cluster of joint angles each step."""

from __future__ import annotations

import logging
from typing import Sequence

import numpy as np
import torch
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from mime_collect.baxter.joints import JOINT_NAMES
from mime_collect.cloning.examples import Example
from mime_collect.cloning.inputs import STEPS
from mime_collect.cloning.policy import Batch, Policy, Standardize

DEPARTURES = (  # from section 4.2 of the paper, besides the clip encoder
    "In training, each video is replayed at a random uneven pace (time warping).",
    "In training, dropout hides 40% of the clip features, 30% of the scene's and 20% of the LSTM's output.",
    "The scene's VGG-16 features are projected to the LSTM's width; the hidden state is their tanh.",
    "Features are standardized by the training set.",
    "Where the paper is silent: one layer of 256 units, AdamW, and the best of 30 epochs on validation.",
    "With too few demos for four poses a cluster, there are fewer than 600 clusters.",
    "A small network reads the grippers off the LSTM's output. Its gradient does not reach the LSTM.",
)
CLUSTERS = (150, 450)  # for the approach in steps 1 to 25, and for the manipulation after it
_POSES_PER_CLUSTER = 4
_HALF = STEPS // 2
_log = logging.getLogger(__name__)


class PaperPolicy(Policy):
    name = "paper"
    epochs = 30
    learning_rate = 0.002
    centres: Tensor

    def __init__(
        self,
        clips: int,
        scene: int,
        clusters: Sequence[int],
        hidden: int = 256,
        grippers: bool = False,
    ) -> None:
        super().__init__(hidden, grippers)
        self.sizes = {
            "clips": clips,
            "scene": scene,
            "clusters": list(clusters),
            "hidden": hidden,
            "grippers": grippers,
        }
        self.scalers = nn.ModuleDict({"clips": Standardize([clips]), "scene": Standardize([scene])})
        self.register_buffer("centres", torch.zeros(sum(clusters), len(JOINT_NAMES)))
        # VGG's 4,096 features are projected to the LSTM's width; the paper gives neither size.
        self.start = nn.Sequential(nn.Dropout(0.3), nn.Linear(scene, hidden))
        self.lstm = nn.LSTM(clips, hidden, batch_first=True)
        self.classes = nn.Sequential(nn.Dropout(0.2), nn.Linear(hidden, sum(clusters)))

    @classmethod
    def for_data(cls, train: Sequence[Example], seed: int) -> PaperPolicy:
        poses = np.array([example.truths[0] for example in train])
        halves = [
            half.reshape(-1, len(JOINT_NAMES)) for half in (poses[:, :_HALF], poses[:, _HALF:])
        ]
        distinct = min(len(np.unique(half, axis=0)) for half in halves)
        share = min(distinct / (_POSES_PER_CLUSTER * max(CLUSTERS)), 1)
        clusters = [max(int(wanted * share), 1) for wanted in CLUSTERS]
        if share < 1:
            _log.info(
                "%d training demos are too few for 150 + 450 clusters; using %d + %d",
                len(train),
                *clusters,
            )
        features, grippers = (
            train[0].features,
            any(example.known_grippers.any() for example in train),
        )
        policy = cls(
            features["clips"].shape[1], len(features["scene"]), clusters, grippers=grippers
        )
        with threadpool_limits(1):  # threads add up in any order, so a seed would not repeat
            fits = [
                KMeans(k, n_init=1, max_iter=50, random_state=seed).fit(half.astype(np.float32))
                for k, half in zip(clusters, halves)
            ]
        policy.centres.copy_(
            torch.as_tensor(np.concatenate([fit.cluster_centers_ for fit in fits]))
        )
        policy.fit_scalers(train)
        return policy

    def _states(self, batch: Batch) -> Tensor:
        first = self.start(batch["scene"])[None]
        states: Tensor = self.lstm(batch["clips"], (torch.tanh(first), first))[0]
        return states

    def joint_loss(self, batch: Batch, truth: Tensor) -> tuple[Tensor, Tensor]:
        early, states = self.sizes["clusters"][0], self._states(batch)
        approach = torch.cdist(truth[:, :_HALF], self.centres[:early]).argmin(dim=2)
        manipulation = torch.cdist(truth[:, _HALF:], self.centres[early:]).argmin(dim=2) + early
        clusters = torch.cat([approach, manipulation], 1).flatten()
        return nn.functional.cross_entropy(self.classes(states).flatten(0, 1), clusters), states

    def trajectories(self, batch: Batch) -> tuple[Tensor, Tensor]:
        states = self._states(batch)
        return self.centres[self.classes(states).argmax(dim=2)], states
