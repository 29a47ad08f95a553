"""The two cloning networks, the paper's and the spatial one, and what they share."""

from __future__ import annotations

import logging
from typing import Any, ClassVar, Dict, Sequence

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from mime_collect.arrays import Floats
from mime_collect.baxter.grippers import OPEN
from mime_collect.baxter.joints import JOINT_NAMES, SIDES
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.cloning.examples import CLIP_FEATURES, Example
from mime_collect.cloning.inputs import STEPS, from_steps
from mime_collect.errors import MimeError
from mime_collect.runtime.model_files import Arrays

Batch = Dict[str, Tensor]
_PACE_SPREAD = 0.25
_DROPOUT = 0.4
_BATCH = 64  # demos
_JOINTS = len(JOINT_NAMES)
_log = logging.getLogger(__name__)

# The paper's model
DEPARTURES = (  # from section 4.2 of the paper, besides the clip encoder
    "In training, each video is replayed at a random uneven pace (time warping).",
    "In training, dropout hides 40% of the clip features, 30% of the scene's and 20% of the LSTM's output.",
    "The scene's VGG-16 features are projected to the LSTM's width; the hidden state is their tanh.",
    "Features are standardized by the training set.",
    "Where the paper is silent: one layer of 256 units, AdamW, and the best of 30 epochs on validation.",
    "With too few demos for four poses a cluster, there are fewer than 600 clusters.",
    "A small network reads the grippers off the LSTM's output. Its gradient does not reach the LSTM.",
)
_CLUSTERS = (150, 450)  # for the approach in steps 1 to 25, and for the manipulation after it
_POSES_PER_CLUSTER = 4
_HALF = STEPS // 2

# The spatial model
_SCENE_POINTS = 16
_CHOOSING_LOSS = 0.003
_SHARED_LOSS = 0.1  # keeps a proposal that never wins near the data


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


def _augmented(batch: Batch) -> Batch:
    """Time warping and feature dropout for each video, against overfitting."""
    count, device = len(batch["clips"]), batch["clips"].device
    knots = (torch.randn(count, 1, 6) * _PACE_SPREAD).exp()
    paces = nn.functional.interpolate(knots, STEPS, mode="linear")[:, 0].cumsum(dim=1)
    elapsed = (paces - paces[:, :1]) / (paces[:, -1:] - paces[:, :1])
    steps = (elapsed * (STEPS - 1)).round().long().to(device)
    demos, augmented = torch.arange(count, device=device)[:, None], dict(batch)
    for name in (name for name in CLIP_FEATURES if name in batch):
        kept = torch.rand(count, 1, batch[name].shape[2], device=device) > _DROPOUT
        augmented[name] = batch[name][demos, steps] * kept / (1 - _DROPOUT)
    return augmented


class Policy(nn.Module):
    """`sizes` holds all that is needed to build the same network again."""

    name: ClassVar[str]
    epochs: ClassVar[int]
    learning_rate: ClassVar[float]
    scalers: nn.ModuleDict  # one for each feature that it reads
    pace = 1.0  # how much longer than its video a trajectory lasts

    def __init__(self, state_size: int, **sizes: Any) -> None:
        super().__init__()
        self.sizes = sizes
        layers = (nn.Linear(state_size, 64), nn.GELU(), nn.Linear(64, len(SIDES)))
        self.openness = nn.Sequential(*layers) if sizes["grippers"] else None

    @classmethod
    def for_data(cls, train: Sequence[Example], seed: int) -> Policy:
        """An untrained model, with all that is fitted directly fitted on `train` alone."""
        grippers = any(example.known_grippers.any() for example in train)
        poses = np.array([example.truths[0] for example in train])
        policy = cls._sized_for(train[0].features, poses, grippers, seed)
        for name, scaler in policy.scalers.items():
            assert isinstance(scaler, Standardize)
            scaler.fit([example.features[name] for example in train])
        paces = [e.path.times[-1] / max(e.features["duration_s"][0], 0.1) for e in train]
        policy.pace = float(np.median(paces))
        return policy

    @classmethod
    def _sized_for(cls, features: Arrays, poses: Floats, grippers: bool, seed: int) -> Policy:
        """For one demo's `features`, and the (demos, 50, 14) angles of the training set."""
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
        angles, positions = steps.tensor_split([_JOINTS], dim=2)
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

    def batch(self, features: Sequence[Arrays]) -> Batch:
        batch = {}
        for name, scaler in self.scalers.items():
            stacked = torch.from_numpy(np.stack([one[name] for one in features]))
            batch[name] = scaler(stacked.to(self._device).float())
        return _augmented(batch) if self.training else batch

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


class PaperPolicy(Policy):
    """An LSTM over clip features that names a cluster of joint angles at each step."""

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
        super().__init__(
            hidden, clips=clips, scene=scene, clusters=clusters, hidden=hidden, grippers=grippers
        )
        self.scalers = nn.ModuleDict({"clips": Standardize([clips]), "scene": Standardize([scene])})
        self.register_buffer("centres", torch.zeros(sum(clusters), _JOINTS))
        # VGG's 4,096 features are projected to the LSTM's width; the paper gives neither size.
        self.start = nn.Sequential(nn.Dropout(0.3), nn.Linear(scene, hidden))
        self.lstm = nn.LSTM(clips, hidden, batch_first=True)
        self.classes = nn.Sequential(nn.Dropout(0.2), nn.Linear(hidden, sum(clusters)))

    @classmethod
    def _sized_for(cls, features: Arrays, poses: Floats, grippers: bool, seed: int) -> Policy:
        halves = [half.reshape(-1, _JOINTS) for half in (poses[:, :_HALF], poses[:, _HALF:])]
        distinct = min(len(np.unique(half, axis=0)) for half in halves)
        share = min(distinct / (_POSES_PER_CLUSTER * max(_CLUSTERS)), 1)
        clusters = [max(int(wanted * share), 1) for wanted in _CLUSTERS]
        if share < 1:
            _log.info(
                "%d training demos are too few for 150 + 450 clusters; using %d + %d",
                len(poses),
                *clusters,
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


class SpatialPolicy(Policy):
    """Keeps where objects are, reads the whole video first, and proposes whole trajectories.

    Each proposal learns from the demos that it fits best, so two ways to do a task stay apart.
    """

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
        super().__init__(
            2 * hidden,
            video=video,
            layout=layout,
            hidden=hidden,
            proposals=proposals,
            grippers=grippers,
        )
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
    def _sized_for(cls, features: Arrays, poses: Floats, grippers: bool, seed: int) -> Policy:
        if "layout" not in features:
            raise MimeError(
                "the spatial model needs a convolutional scene encoder, such as timm/vgg16.tv_in1k"
            )
        video = {name: features[name].shape[1] for name in CLIP_FEATURES if name in features}
        policy = cls(video, features["layout"].shape, grippers=grippers)
        policy.usual.copy_(torch.as_tensor(poses.mean(axis=0)))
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


POLICIES: dict[str, type[Policy]] = {"paper": PaperPolicy, "spatial": SpatialPolicy}
