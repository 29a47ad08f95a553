"""A model that keeps where things are, sees the whole video first, and proposes whole trajectories."""

from __future__ import annotations

from typing import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mime_collect.baxter.joints import JOINT_NAMES
from mime_collect.cloning.examples import CLIP_FEATURES, Example
from mime_collect.cloning.inputs import STEPS
from mime_collect.cloning.policy import Batch, Policy, Standardize
from mime_collect.errors import MimeError

_JOINTS = len(JOINT_NAMES)
_SCENE_POINTS = 16
_CHOOSING_LOSS = 0.003
_SHARED_LOSS = 0.1  # keeps a proposal that never wins near the data


class SpatialPolicy(Policy):
    """Each proposal learns from the demos that it fits best, so two ways to do a task stay apart."""

    name = "spatial"
    epochs = 40
    learning_rate = 0.003
    usual: Tensor

    def __init__(
        self,
        video: dict[str, int],
        layout: Sequence[int],
        hidden: int = 128,
        proposals: int = 3,
        grippers: bool = False,
    ) -> None:
        super().__init__(2 * hidden, grippers)
        self.sizes = {
            "video": video,
            "layout": list(layout),
            "hidden": hidden,
            "proposals": proposals,
            "grippers": grippers,
        }
        self.scalers = nn.ModuleDict(
            {**{n: Standardize([size]) for n, size in video.items()}, "layout": Standardize(layout)}
        )
        self.register_buffer("usual", torch.zeros(STEPS, _JOINTS))
        self.watch = nn.Sequential(nn.Linear(sum(video.values()), hidden), nn.GELU())
        self.look = nn.Conv2d(layout[0], _SCENE_POINTS, 1)
        self.place = nn.Sequential(nn.Linear(2 * _SCENE_POINTS, hidden), nn.GELU())
        self.summarize = nn.LSTM(hidden, hidden // 2, batch_first=True, bidirectional=True)
        self.plan = nn.Sequential(
            nn.Linear(3 * hidden, 2 * hidden), nn.GELU(), nn.Linear(2 * hidden, hidden)
        )
        self.steps = nn.Parameter(torch.randn(STEPS, hidden) * 0.1)
        self.unroll = nn.LSTM(2 * hidden, hidden, batch_first=True, bidirectional=True)
        self.angles = nn.Linear(2 * hidden, proposals * _JOINTS)
        self.odds = nn.Linear(hidden, proposals)

    @classmethod
    def for_data(cls, train: Sequence[Example], seed: int) -> SpatialPolicy:
        features = train[0].features
        if "layout" not in features:
            raise MimeError(
                "the spatial model needs a convolutional scene encoder, such as timm/vgg16.tv_in1k"
            )
        video = {name: features[name].shape[1] for name in CLIP_FEATURES if name in features}
        grippers = any(example.known_grippers.any() for example in train)
        policy = cls(video, features["layout"].shape, grippers=grippers)
        policy.usual.copy_(
            torch.as_tensor(np.mean([example.truths[0] for example in train], axis=0))
        )
        policy.fit_scalers(train)
        return policy

    def _scene_points(self, layout: Tensor) -> Tensor:
        heat = self.look(layout).flatten(2).softmax(dim=2).unflatten(2, layout.shape[2:])
        rows, columns = (
            torch.linspace(-2, 2, size, device=layout.device) for size in layout.shape[2:]
        )
        return torch.cat([heat.sum(dim=2) @ columns, heat.sum(dim=3) @ rows], dim=1)

    def _propose(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """(B, proposals, 50, 14) angles, each proposal's log-odds, and each step's state."""
        seen = self.summarize(
            self.watch(torch.cat([batch[name] for name in self.sizes["video"]], dim=2))
        )[0]
        scene = self.place(self._scene_points(batch["layout"]))
        plan = self.plan(torch.cat([seen.mean(dim=1), seen.amax(dim=1), scene], dim=1))
        unrolled = self.unroll(torch.cat([seen, plan[:, None] + self.steps], dim=2))[0]
        proposals = self.usual + self.angles(unrolled).unflatten(2, (-1, _JOINTS)).transpose(1, 2)
        return proposals, self.odds(plan), unrolled

    def joint_loss(self, batch: Batch, truth: Tensor) -> tuple[Tensor, Tensor]:
        proposals, odds, states = self._propose(batch)
        errors = ((proposals - truth[:, None]) ** 2).mean(dim=(2, 3))
        least, winners = errors.min(dim=1)
        choosing = nn.functional.cross_entropy(odds, winners)
        return least.mean() + _SHARED_LOSS * errors.mean() + _CHOOSING_LOSS * choosing, states

    def trajectories(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The proposal that is nearest to all of them by their odds: one real way, not a blend."""
        proposals, odds, states = self._propose(batch)
        apart = ((proposals[:, :, None] - proposals[:, None]) ** 2).mean(dim=(3, 4))
        safest = (apart * odds.softmax(dim=1)[:, None]).sum(dim=2).argmin(dim=1)
        return proposals[torch.arange(len(proposals)), safest], states
