"""The paper's second classifier: one LSTM layer and a linear layer, with a loss at every step."""

from __future__ import annotations

from typing import Any, Iterable, List, Tuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike
from torch import Tensor, nn

from mime_collect.arrays import Floats, Indices
from mime_collect.recognition.classifier import SeriesClassifier
from mime_collect.runtime.model_files import Arrays
from mime_collect.runtime.training import Trainer, best_device, from_arrays, seeded, to_arrays

_Labelled = Tuple[List[Floats], Indices]  # series, and the class of each
_HELD_OUT = 0.1
_FITTED = 0.9  # accuracy on the training set
# In training, each series starts up to this share late, under noise of this many deviations.
_LATE_START, _NOISE = 0.2, 0.3
_MIN_BATCHES = 24  # an epoch passes over a small set several times, so that patience means the same


class _LstmNetwork(nn.Module):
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


class _LstmTrainer(Trainer):
    """Stops after `patience` epochs with no fewer validation errors.

    A few validation series are a noisy measure, and their loss rises with confidence even while
    their errors fall. So it counts errors, keeps the latest epoch that is not clearly worse than the
    best, and validates none before the network has fitted its training set.
    """

    def __init__(
        self, model: LstmClassifier, train: _Labelled, validation: _Labelled, rng: Generator
    ) -> None:
        network, steps = model.network_, np.concatenate(train[0])
        deviation = steps.std(axis=0)
        self._scale = np.where(deviation > 1e-3 * deviation.max(), deviation, 1)  # 1 if constant
        network.mean.copy_(torch.as_tensor(steps.mean(axis=0)))
        network.deviation.copy_(torch.as_tensor(self._scale))
        optimizer = torch.optim.Adam(network.parameters(), float(model.learning_rate))
        super().__init__(network, optimizer, max_gradient_norm=5.0)
        self._schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
            optimizer, factor=0.4, patience=int(model.patience) // 3, threshold=0.01
        )
        self._model, self._validation, self._rng = model, validation, rng
        self._series, self._codes = train
        self._waited = 0

    def train_epoch(self) -> bool:
        loss, accuracy = np.mean([self._train_batch(rows) for rows in self._batches()], axis=0)
        self._schedule.step(loss)
        is_best = True
        if accuracy >= _FITTED or np.isfinite(self.least_error):
            series, codes = self._validation
            errors = int((self._model._probabilities(series).argmax(axis=1) != codes).sum())
            self._waited = 0 if errors < self.least_error else self._waited + 1
            self.least_error = min(self.least_error, errors)
            is_best = errors <= self.least_error + np.sqrt(self.least_error)
        self.stop_early = self._waited >= self._model.patience
        return is_best

    def _batches(self) -> list[Indices]:
        """Shuffled batches of roughly similar lengths, which spares padding."""
        lengths = [len(one) for one in self._series]
        batches: list[Indices] = []
        while len(batches) < _MIN_BATCHES:
            order = np.argsort(lengths * self._rng.lognormal(0, 0.4, len(lengths)))
            batches += np.array_split(order, -(-len(lengths) // self._model.batch_size))
        return [batches[index] for index in self._rng.permutation(len(batches))]

    def _train_batch(self, rows: Indices) -> tuple[float, float]:
        """Take one step, and return the batch's mean loss and its accuracy."""
        logits, lengths = self._model._logits([self._augmented(self._series[i]) for i in rows])
        codes = torch.as_tensor(self._codes[rows], device=logits.device)
        targets = codes[:, None].expand(-1, logits.shape[1])
        real = torch.arange(logits.shape[1], device=logits.device) < lengths[:, None]
        loss = nn.functional.cross_entropy(logits[real], targets[real], reduction="sum")
        self.step(loss / len(rows))
        right = logits[torch.arange(len(logits)), lengths - 1].argmax(dim=1) == codes
        return loss.item() / int(lengths.sum()), float(right.float().mean())

    def _augmented(self, series: Floats) -> Floats:
        """A loss at every step rewards knowing a series by its first few values. This hides those."""
        rest = series[int(self._rng.uniform(0, _LATE_START) * len(series)) :]
        return np.asarray(rest + _NOISE * self._scale * self._rng.standard_normal(rest.shape))


class LstmClassifier(SeriesClassifier):
    """Cross-entropy summed over every step, Adam, and the last step's prediction.

    Inputs are standardized with the training set's mean and deviation, and augmented in training.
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
            self._build()
            _LstmTrainer(self, (train, codes), (held, held_codes), rng).run(self.max_epochs, "LSTM")
        return self

    def _build(self) -> None:
        network = _LstmNetwork(self.n_features_in_, int(self.hidden_size), len(self.classes_))
        self.network_ = network.to(best_device())

    def _logits(self, series: list[Floats]) -> tuple[Tensor, Tensor]:
        # Padding follows each series, so it cannot reach the steps that count.
        tensors = [torch.as_tensor(one, dtype=torch.float32) for one in series]
        padded = nn.utils.rnn.pad_sequence(tensors, batch_first=True).to(self.network_.mean.device)
        lengths = torch.tensor([len(one) for one in series], device=padded.device)
        return self.network_(padded)[0], lengths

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
        steps = torch.as_tensor(point, dtype=torch.float32, device=self.network_.mean.device)
        logits, state = self.network_(steps[None, None], state)
        return logits[0, 0].softmax(dim=0).cpu().numpy(), state

    def _arrays(self) -> Arrays:
        return to_arrays(self.network_)

    def _restore(self, arrays: Arrays) -> None:
        self._build()
        from_arrays(self.network_, arrays)
