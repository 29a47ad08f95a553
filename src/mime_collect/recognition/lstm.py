"""The paper's second classifier: one LSTM layer and a linear layer, judged at every step."""

from __future__ import annotations

import copy
from typing import Any, Iterable

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from mime_collect.arrays import Floats, Indices
from mime_collect.learning.model_files import Arrays
from mime_collect.learning.torch_tools import best_device, from_arrays, seeded, to_arrays
from mime_collect.recognition.classifier import SeriesClassifier
from mime_collect.runtime.progress import progress

_HELD_OUT = 0.1
_FITTED = 0.9  # accuracy on the training set
# In training, each series starts up to this share late, under noise of this many deviations.
_LATE_START, _NOISE = 0.2, 0.3
_MIN_BATCHES = 24  # an epoch passes over a small set several times, so that patience means the same


class _Network(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, dimensions: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(dimensions))
        self.register_buffer("deviation", torch.ones(dimensions))
        self.lstm = nn.LSTM(dimensions, hidden, batch_first=True)
        self.linear = nn.Linear(hidden, classes)

    def forward(self, steps: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        outputs, state = self.lstm((steps - self.mean) / self.deviation, state)
        return self.linear(outputs), state


class _Stopping:
    """Says which epoch to keep, and when to stop.

    A few held-out series are a noisy judge, and their loss rises with confidence even while their
    errors fall. So it counts errors, keeps the latest epoch that is not clearly worse than the best,
    and judges none before the network has fitted its training set.
    """

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._fewest_errors = np.inf
        self._waited = 0

    def keeps(self, errors: int, training_accuracy: float) -> bool:
        if training_accuracy < _FITTED and self._fewest_errors == np.inf:
            return True
        self._waited = 0 if errors < self._fewest_errors else self._waited + 1
        self._fewest_errors = min(self._fewest_errors, errors)
        return bool(errors <= self._fewest_errors + np.sqrt(self._fewest_errors))

    @property
    def done(self) -> bool:
        return self._waited >= self._patience


def _varied(series: Floats, scale: Floats, rng: np.random.Generator) -> Floats:
    """A loss at every step rewards knowing a series by its first few values. This hides those."""
    rest = series[int(rng.uniform(0, _LATE_START) * len(series)) :]
    return np.asarray(rest + _NOISE * scale * rng.standard_normal(rest.shape))


class LstmClassifier(SeriesClassifier):
    """Cross-entropy summed over every step, Adam, and the last step's prediction.

    Inputs are standardized with the training set's mean and deviation, and varied in training.
    """

    method = "lstm"

    def __init__(
        self,
        hidden_size: int = 128,
        learning_rate: float = 0.003,
        batch_size: int = 64,
        max_epochs: int = 60,
        patience: int = 8,
        random_state: int = 0,
    ) -> None:
        self.hidden_size = hidden_size
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.random_state = random_state

    def fit(
        self,
        X: Iterable[ArrayLike],
        y: ArrayLike,
        validation: tuple[Iterable[ArrayLike], ArrayLike] | None = None,
    ) -> LstmClassifier:
        """Stops early on `validation`, or without it on a tenth of each class, which is held out."""
        train, codes = self._prepare(X, y)
        rng = np.random.default_rng(self.random_state)
        if validation is not None and (known := np.isin(validation[1], self.classes_)).any():
            held = [one for one, keep in zip(self._queries(validation[0]), known) if keep]
            held_codes = np.searchsorted(self.classes_, np.asarray(validation[1])[known])
        else:
            members = [
                rng.permutation(np.flatnonzero(codes == code)) for code in range(len(self.classes_))
            ]
            out = np.concatenate([rows[: round(len(rows) * _HELD_OUT)] for rows in members])
            rest = np.setdiff1d(np.arange(len(train)), out)
            out = out if len(out) else rest  # too few to spare any
            held, held_codes = [train[i] for i in out], codes[out]
            train, codes = [train[i] for i in rest], codes[rest]
        with seeded(int(self.random_state)):
            self._train(train, codes, held, held_codes, rng)
        return self

    def _build(self) -> None:
        self.network_ = _Network(self.n_features_in_, int(self.hidden_size), len(self.classes_)).to(
            best_device()
        )

    def _train(
        self,
        train: list[Floats],
        codes: Indices,
        held: list[Floats],
        held_codes: Indices,
        rng: np.random.Generator,
    ) -> None:
        self._build()
        network, scaler = self.network_, StandardScaler().fit(np.concatenate(train))
        network.mean.copy_(torch.as_tensor(scaler.mean_))
        deviation = np.sqrt(scaler.var_)
        scale = np.where(deviation > 1e-3 * deviation.max(), deviation, 1)  # 1 for what is still
        network.deviation.copy_(torch.as_tensor(scale))
        optimizer = torch.optim.Adam(network.parameters(), float(self.learning_rate))
        slowing = torch.optim.lr_scheduler.ReduceLROnPlateau(
            optimizer, factor=0.4, patience=int(self.patience) // 3, threshold=0.01
        )
        stopping, kept = _Stopping(self.patience), copy.deepcopy(network.state_dict())
        for _ in progress(range(self.max_epochs), "LSTM", unit="epoch"):
            results = [
                self._learn([_varied(train[i], scale, rng) for i in rows], codes[rows], optimizer)
                for rows in self._batches(train, rng)
            ]
            loss, accuracy = np.mean(results, axis=0)
            slowing.step(loss)
            errors = int((self._probabilities(held).argmax(axis=1) != held_codes).sum())
            if stopping.keeps(errors, accuracy):
                kept = copy.deepcopy(network.state_dict())
            if stopping.done:
                break
        network.load_state_dict(kept)

    def _learn(
        self, series: list[Floats], codes: Indices, optimizer: torch.optim.Adam
    ) -> tuple[float, float]:
        """Take one step on a batch, and return its mean loss and its accuracy."""
        logits, lengths = self._logits(series)
        targets = torch.as_tensor(codes, device=logits.device)[:, None].expand(-1, logits.shape[1])
        real = torch.arange(logits.shape[1], device=logits.device) < lengths[:, None]
        loss = nn.functional.cross_entropy(logits[real], targets[real], reduction="sum")
        optimizer.zero_grad()
        torch.autograd.backward(loss / len(series))
        nn.utils.clip_grad_norm_(self.network_.parameters(), 5.0)
        optimizer.step()
        right = logits[torch.arange(len(logits)), lengths - 1].argmax(dim=1) == targets[:, 0]
        return loss.item() / int(lengths.sum()), float(right.float().mean())

    def _batches(self, series: list[Floats], rng: np.random.Generator) -> list[Indices]:
        """Shuffled batches of roughly similar lengths, which spares padding."""
        batches: list[Indices] = []
        while len(batches) < _MIN_BATCHES:
            order = np.argsort([len(one) for one in series] * rng.lognormal(0, 0.4, len(series)))
            batches += np.array_split(order, -(-len(series) // self.batch_size))
        return [batches[index] for index in rng.permutation(len(batches))]

    def _logits(self, series: list[Floats]) -> tuple[Tensor, Tensor]:
        # Padding follows each series, so it cannot reach the steps that count.
        padded = nn.utils.rnn.pad_sequence(
            [torch.as_tensor(one, dtype=torch.float32) for one in series], True
        )
        device = self.network_.mean.device
        return self.network_(padded.to(device))[0], torch.tensor(
            [len(one) for one in series], device=device
        )

    @torch.no_grad()
    def _probabilities(self, series: list[Floats]) -> Floats:
        parts = [np.empty((0, len(self.classes_)))]
        for start in range(0, len(series), 128):
            logits, lengths = self._logits(series[start : start + 128])
            parts.append(
                logits[torch.arange(len(logits)), lengths - 1].softmax(dim=1).cpu().numpy()
            )
        return np.concatenate(parts)

    @torch.no_grad()
    def step(self, point: Floats, state: Any = None) -> tuple[Floats, Any]:
        """Probabilities after one more (D,) step, and the state to pass with the next."""
        steps = torch.as_tensor(point, dtype=torch.float32, device=self.network_.mean.device)[
            None, None
        ]
        logits, state = self.network_(steps, state)
        return logits[0, 0].softmax(dim=0).cpu().numpy(), state

    def _arrays(self) -> Arrays:
        return to_arrays(self.network_)

    def _restore(self, arrays: Arrays) -> None:
        self._build()
        from_arrays(self.network_, arrays)
