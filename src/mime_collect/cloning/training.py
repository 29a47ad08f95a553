"""Trains a cloning model, keeps its best epoch on validation, and resumes after an interruption."""

from __future__ import annotations

import logging
import time
from pathlib import Path
from typing import Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from mime_collect.cloning.examples import Example, digest, usual_pace
from mime_collect.cloning.metrics import squared_errors
from mime_collect.cloning.paper_policy import PaperPolicy
from mime_collect.cloning.policy import Policy
from mime_collect.cloning.spatial_policy import SpatialPolicy
from mime_collect.cloning.transfer import Known, Transfer
from mime_collect.learning.torch_tools import best_device, seeded
from mime_collect.runtime.files import write_whole
from mime_collect.runtime.progress import progress

POLICIES: dict[str, type[Policy]] = {"paper": PaperPolicy, "spatial": SpatialPolicy}
MODELS = (*POLICIES, Transfer.name)
CHECKPOINT_PERIOD_S = 10.0
_WARMING_UP = 0.05  # of the training
_BATCH = 32
_MIN_BATCHES = 10  # an epoch passes over a small set several times
_log = logging.getLogger(__name__)


class _Run:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.optimizer = torch.optim.AdamW(policy.parameters(), weight_decay=0.05)
        self.epoch, self.best_error = 0, float("inf")
        self.best = self.weights()

    def weights(self) -> dict[str, Tensor]:
        return {name: tensor.clone() for name, tensor in self.policy.state_dict().items()}

    def save(self, path: Path) -> None:
        groups = {"now": self.weights(), "best": self.best, **self.optimizer.state_dict()["state"]}
        tensors = {
            f"{group}/{name}": tensor
            for group, named in groups.items()
            for name, tensor in named.items()
        }
        tensors["run/progress"] = torch.tensor([self.epoch, self.best_error], dtype=torch.float64)
        write_whole(path, safetensors.torch.save(tensors), durable=False)

    def restore(self, path: Path) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in safetensors.torch.load(path.read_bytes()).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        epoch, self.best_error = groups.pop("run")["progress"].tolist()
        self.policy.load_state_dict(groups.pop("now"))
        self.epoch, self.best = int(epoch), groups.pop("best")
        moments = {int(index): state for index, state in groups.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})

    def train_epoch(self, train: Sequence[Example], epochs: int, seed: int) -> None:
        policy = self.policy.train()
        batches: list[Tensor] = []
        with seeded(seed * 1000 + self.epoch):  # by epoch, so that a resumed run is the same run
            while len(batches) < _MIN_BATCHES:
                batches += torch.randperm(len(train)).tensor_split(-(-len(train) // _BATCH))
            for index, rows in enumerate(batches):
                done = (self.epoch + (index + 1) / len(batches)) / epochs
                rate = min(done / _WARMING_UP, 1.02 - done)  # then it falls, but never to zero
                self.optimizer.param_groups[0]["lr"] = policy.learning_rate * rate
                loss = policy.loss([train[row] for row in rows])
                self.optimizer.zero_grad()
                torch.autograd.backward(loss)
                torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
                self.optimizer.step()
        self.epoch += 1


def _error(policy: Policy, examples: Sequence[Example]) -> float:
    predicted = policy.predict([example.features for example in examples])
    return float(np.mean([squared_errors(*pair)[0] for pair in zip(predicted, examples)]))


def train_model(
    name: str,
    train: Sequence[Example],
    validation: Sequence[Example],
    checkpoints: Path,
    seed: int = 0,
    epochs: int | None = None,
) -> Transfer | Policy:
    if name == Transfer.name:
        return Transfer([Known.of(e.task, e.features, e.path) for e in train], seed)
    return _train_policy(name, train, validation, checkpoints, seed, epochs)


def _train_policy(
    name: str,
    train: Sequence[Example],
    validation: Sequence[Example],
    checkpoints: Path,
    seed: int,
    epochs: int | None,
) -> Policy:
    """With no validation demos, the last epoch is kept."""
    epochs = epochs or POLICIES[name].epochs
    checkpoint = checkpoints / f"{name}-{seed}-{epochs}-{digest([*train, *validation])}.safetensors"
    with seeded(seed):
        run = _Run(POLICIES[name].for_data(train, seed).to(best_device()))
    run.policy.pace = usual_pace(train)
    try:
        run.restore(checkpoint)
        _log.info("resuming the %s model at epoch %d", name, run.epoch + 1)
    except (FileNotFoundError, safetensors.SafetensorError):
        pass
    saved_at = time.monotonic()
    for _ in progress(
        range(run.epoch, epochs), f"Training {name} on {len(train)} demos", unit="epoch"
    ):
        run.train_epoch(train, epochs, seed)
        error = _error(run.policy, validation) if validation else 0.0
        if error <= run.best_error:
            run.best_error, run.best = error, run.weights()
        if time.monotonic() - saved_at > CHECKPOINT_PERIOD_S:
            run.save(checkpoint)
            saved_at = time.monotonic()
    run.policy.load_state_dict(run.best)
    checkpoint.unlink(missing_ok=True)
    return run.policy
