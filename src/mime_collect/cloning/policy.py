"""What the cloning networks share."""

from __future__ import annotations

from typing import Any, ClassVar, Dict, Sequence

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from mime_collect.baxter.grippers import OPEN
from mime_collect.baxter.joints import JOINT_NAMES, SIDES
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.cloning.examples import CLIP_FEATURES, Example
from mime_collect.cloning.inputs import STEPS, from_steps
from mime_collect.learning.model_files import Arrays

Batch = Dict[str, Tensor]
_PACE_SPREAD = 0.25
_HIDDEN_SHARE = 0.4
_BATCH = 64  # demos


class Standardize(nn.Module):
    """Centres and scales a feature by the training set, so that what never changes drops out."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(*shape))
        self.register_buffer("deviation", torch.ones(*shape))

    def fit(self, values: Sequence[Any]) -> None:
        scaler = StandardScaler()
        for start in range(0, len(values), _BATCH):
            rows = np.array(values[start : start + _BATCH], np.float32)
            scaler.partial_fit(rows.reshape(-1, self.mean.numel()))
        deviation = np.sqrt(scaler.var_).reshape(self.mean.shape)
        self.mean.copy_(torch.as_tensor(scaler.mean_.reshape(self.mean.shape)))
        self.deviation.copy_(torch.as_tensor(deviation + 0.2 * deviation.mean() + 1e-6))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation


def _vary(batch: Batch) -> Batch:
    """Each video at another uneven pace and with some features hidden, against learning it by heart."""
    count, device = len(batch["clips"]), batch["clips"].device
    knots = (torch.randn(count, 1, 6) * _PACE_SPREAD).exp()
    paces = nn.functional.interpolate(knots, STEPS, mode="linear")[:, 0].cumsum(dim=1)
    steps = (
        ((paces - paces[:, :1]) / (paces[:, -1:] - paces[:, :1]) * (STEPS - 1))
        .round()
        .long()
        .to(device)
    )
    varied = dict(batch)
    for name in (name for name in CLIP_FEATURES if name in batch):
        kept = torch.rand(count, 1, batch[name].shape[2], device=device) > _HIDDEN_SHARE
        varied[name] = (
            batch[name][torch.arange(count, device=device)[:, None], steps]
            * kept
            / (1 - _HIDDEN_SHARE)
        )
    return varied


class Policy(nn.Module):
    """`sizes` holds all that is needed to build the same network again."""

    name: ClassVar[str]
    epochs: ClassVar[int]
    learning_rate: ClassVar[float]
    sizes: dict[str, Any]
    scalers: nn.ModuleDict  # one for each feature that it reads
    pace = 1.0  # how much longer than its video a trajectory lasts

    def __init__(self, state_size: int, grippers: bool) -> None:
        super().__init__()
        layers = (nn.Linear(state_size, 64), nn.GELU(), nn.Linear(64, len(SIDES)))
        self.openness = nn.Sequential(*layers) if grippers else None

    @classmethod
    def for_data(cls, train: Sequence[Example], seed: int) -> Policy:
        """An untrained model, with all that is fitted directly fitted on `train` alone."""
        raise NotImplementedError

    def joint_loss(self, batch: Batch, truth: Tensor) -> tuple[Tensor, Tensor]:
        """The loss against (B, 50, 14) angles, and the (B, 50, `state_size`) state of each step."""
        raise NotImplementedError

    def trajectories(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """(B, 50, 14) angles, and the state of each step."""
        raise NotImplementedError

    def loss(self, examples: Sequence[Example]) -> Tensor:
        """The grippers are read off the state, and have no say in what it learns."""
        batch, device = self.batch([one.features for one in examples]), self._device
        steps = torch.as_tensor(np.array([one.steps for one in examples], np.float32)).to(device)
        angles, positions = steps.tensor_split([len(JOINT_NAMES)], dim=2)
        loss, states = self.joint_loss(batch, angles)
        if self.openness is None:
            return loss
        # A gripper that was not recorded must not teach that grippers stay open.
        known = torch.as_tensor(np.array([one.known_grippers for one in examples], np.float32))
        return loss + nn.functional.binary_cross_entropy_with_logits(
            self.openness(states.detach()), positions / OPEN, known[:, None].to(device)
        )

    @property
    def _device(self) -> torch.device:
        return next(self.parameters()).device

    def fit_scalers(self, train: Sequence[Example]) -> None:
        for name, scaler in self.scalers.items():
            assert isinstance(scaler, Standardize)
            scaler.fit([example.features[name] for example in train])

    def batch(self, features: Sequence[Arrays]) -> Batch:
        stacked = {
            name: torch.from_numpy(np.stack([one[name] for one in features]))
            for name in self.scalers
        }
        batch = {
            name: self.scalers[name](values.to(self._device).float())
            for name, values in stacked.items()
        }
        return _vary(batch) if self.training else batch

    @torch.no_grad()
    def predict(self, features: Sequence[Arrays]) -> list[Trajectory]:
        self.eval()
        parts = []
        for start in range(0, len(features), _BATCH):
            steps, states = self.trajectories(self.batch(features[start : start + _BATCH]))
            if self.openness is not None:
                steps = torch.cat([steps, self.openness(states).sigmoid() * OPEN], dim=2)
            parts.append(steps.double().cpu().numpy())
        return [
            from_steps(steps, one["duration_s"][0] * self.pace)
            for steps, one in zip(np.concatenate(parts), features)
        ]
