"""The default model: finds the demo most like a video, and carries its path to the new scene."""

from __future__ import annotations

from functools import cached_property, partial
from typing import NamedTuple, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.ensemble import ExtraTreesClassifier

from mime_collect.arrays import Floats, Indices
from mime_collect.baxter.joints import ARM
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.cloning.things import (
    BASE,
    CORNERS,
    DWELL,
    GAP,
    HALF_X,
    HALF_Y,
    HEIGHT,
    HOLLOW,
    MEAN_HEIGHT,
    TOP_X,
    TOP_Y,
    WHEN,
    YAW,
    X,
    Y,
    found_again,
    gaps_to,
)
from mime_collect.cloning.warping import aligned, fingertip_frames, warped
from mime_collect.learning.model_files import Arrays

_USED_M = 0.09  # the robot's fingertips came this near to a thing
_TOUCHED_M, _PASSED_BY_M = 0.02, 0.15  # how near a person's hands came to one
_TREES = 100
_ENOUGH_AGREEMENT, _STRANGEST_SHARE = 0.6, 0.01
_STORED = ("glances", "action", "used", "times", "joints", "grippers")
# How much two things may differ in each column for one unit of cost.
_PLACE = {X: 0.1, Y: 0.1, BASE: 1, YAW: 0.4}
_SIZE = {HALF_X: 0.012, HALF_Y: 0.012, HEIGHT: 0.012}
_SHAPE = {CORNERS: 0.3, HOLLOW: 0.3, MEAN_HEIGHT: 0.02, TOP_X: 0.02, TOP_Y: 0.02}
_USE = {GAP: 0.03, DWELL: 0.2, WHEN: 0.15}
_TOLERANCES = {**_PLACE, **_SIZE, **_SHAPE, **_USE}
# In the same units: a video as unlike as most of its task's, the arm that the person did not use,
# a thing that the demo used and the video lacks, and one that the person touched and the demo lacks.
_OTHER_VIDEO, _OTHER_ARM, _MISSING_THING, _SPARE_THING = 10.0, 30.0, 20.0, 10.0


class Known(NamedTuple):
    """What the model keeps of one training demo. Without depth, `action` and `used` are empty."""

    task: str
    glances: Floats
    action: Floats
    used: Floats  # the things that the robot worked on
    path: Trajectory

    @property
    def busier_arm(self) -> int:
        return int(
            np.argmax([np.ptp(self.path.joints[:, arm], axis=0).sum() for arm in ARM.values()])
        )

    @classmethod
    def of(cls, task: str, features: Arrays, path: Trajectory) -> Known:
        by_colour = cls(task, features["glances"], np.empty(0), np.empty((0, WHEN + 1)), path)
        if not has_depth(features):
            return by_colour
        things, is_there = found_again(features["shown"], features["things"])
        tips = fingertip_frames(path.joints)[..., :3, 3] - (0, 0, things[0, BASE])
        gaps_m = np.array([gaps_to(thing, tips).min() for thing in things])
        is_used = gaps_m <= _USED_M
        if not (is_used.any() and is_there[is_used].all()):
            return by_colour
        return cls(task, features["glances"], features["action"], things[is_used], path)


class Answer(NamedTuple):
    path: Trajectory
    warning: str = ""  # why it may not do the task
    refusal: str = ""  # why there is no way to do it; the path then stands still


class _Pairing(NamedTuple):
    """Which things stand in for those that a demo used."""

    cost: float
    rows: Indices  # among all the things
    old: Floats
    new: Floats


def has_depth(features: Arrays) -> bool:
    """Whether things were measured in both the video and the scene."""
    return "shown" in features and "things" in features


class _Recall:
    """Tells a video's task, and how unlike it each demo's video is, by one kind of feature."""

    def __init__(self, demos: Sequence[Known], feature: str, seed: int) -> None:
        self._demos, self._feature = demos, feature
        self._videos = np.array([getattr(demo, feature) for demo in demos], np.float32)
        self._tasks = np.array([demo.task for demo in demos])
        self._arms = np.array([demo.busier_arm for demo in demos])
        self._forest = partial(ExtraTreesClassifier, _TREES, max_features=0.2, random_state=seed)
        self._tell_task = self._forest().fit(self._videos, self._tasks)
        self._tell_arm = self._forest().fit(self._videos, self._arms)

    @cached_property
    def _least_agreement(self) -> float:
        """The share of trees that agree on nearly every known video, among those that never saw it."""
        if len(self._tell_task.classes_) < 2:
            return 0.0
        forest = self._forest(bootstrap=True, oob_score=True).fit(self._videos, self._tasks)
        return float(np.quantile(forest.oob_decision_function_.max(axis=1), _STRANGEST_SHARE))

    def is_strange(self, features: Arrays) -> bool:
        """Whether the trees agree less on this video's task than on a video of a task they know."""
        agreement = self._tell_task.predict_proba(features[self._feature][None]).max()
        return bool(agreement < _ENOUGH_AGREEMENT and agreement < self._least_agreement)

    def task(self, features: Arrays) -> str:
        return str(self._tell_task.predict(features[self._feature][None])[0])

    def candidates(self, features: Arrays) -> tuple[list[Known], Floats]:
        """The demos of the likeliest task, and the cost of taking each for this video."""
        video = features[self._feature][None]
        rows = np.flatnonzero(self._tasks == self.task(features))
        spread = self._videos[rows].std(axis=0) + 0.2 * self._videos.std(axis=0) + 1e-6
        distances = (((self._videos[rows] - video) / spread) ** 2).mean(axis=1)
        is_other_arm = self._arms[rows, None] != self._tell_arm.classes_
        costs = _OTHER_VIDEO * distances / (distances.mean() + 1e-9)
        costs += _OTHER_ARM * is_other_arm @ self._tell_arm.predict_proba(video)[0]
        return [self._demos[row] for row in rows], costs


class Transfer:
    name = "transfer"

    def __init__(self, demos: Sequence[Known], seed: int = 0) -> None:
        self.demos, self.seed = demos, seed
        self._with_depth = [demo for demo in demos if len(demo.used)]
        self._tasks_without_depth = {d.task for d in demos} - {d.task for d in self._with_depth}

    def arrays(self) -> Arrays:
        """With the demos' tasks and the seed, all that `restored` needs."""
        return {
            f"{row}/{name}": np.asarray(values, np.float32)
            for row, demo in enumerate(self.demos)
            for name, values in zip(_STORED, (demo.glances, demo.action, demo.used, *demo.path))
        }

    @classmethod
    def restored(cls, tasks: Sequence[str], arrays: Arrays, seed: int) -> Transfer:
        demos = []
        for row, task in enumerate(tasks):
            glances, action, used, *path = (arrays[f"{row}/{n}"].astype(float) for n in _STORED)
            demos.append(Known(task, glances, action, used, Trajectory(*path)))
        return cls(demos, seed)

    @cached_property
    def _by_depth(self) -> _Recall:
        return _Recall(self._with_depth, "action", self.seed)

    @cached_property
    def _by_colour(self) -> _Recall:
        return _Recall(self.demos, "glances", self.seed)

    def predict(self, features: Sequence[Arrays]) -> list[Trajectory]:
        return [self.answer(one).path for one in features]

    def answer(self, features: Arrays) -> Answer:
        if lack := self._lacks(features):
            demos, costs = self._by_colour.candidates(features)
            warning = f"this is the most similar demo as recorded, not fitted to the scene: {lack}"
            return Answer(demos[costs.argmin()].path, warning)
        # Things that are not there take part in the choice, so that no other stands in for them.
        things, is_there = found_again(features["shown"], features["things"])
        demos, costs = self._by_depth.candidates(features)
        pairings = [_paired(demo.used, things) for demo in demos]
        best = (costs + [pairing.cost for pairing in pairings]).argmin()
        path, pairing = demos[best].path, pairings[best]
        if self._by_depth.is_strange(features):
            refusal = (
                "the video is like none of the tasks that the model has learnt; the nearest is "
                f"{demos[best].task}. Train it on demos of this task"
            )
            return Answer(_standing_still(path), refusal=refusal)
        if _in_play(pairing.new) < _in_play(demos[best].used):
            refusal = (
                f"the video looks like {demos[best].task}, but not all the things of that task are "
                "to be seen in it. Record it with each thing in view and clear of the others"
            )
            return Answer(_standing_still(path), refusal=refusal)
        if missing := [row for row in pairing.rows if not is_there[row]]:
            return Answer(_standing_still(path), refusal=_lacking(features["shown"][missing[0]]))
        return Answer(warped(path, pairing.old, pairing.new))

    def _lacks(self, features: Arrays) -> str:
        """Why it cannot fit a path to this scene; empty if it can."""
        if not self._with_depth:
            return "its training demos have no calibrated depth"
        if "shown" not in features:
            return "the video has no calibrated depth that shows the things used"
        if "things" not in features:
            return "the scene has no calibrated depth"
        # By depth, a video of such a task could only be taken for another.
        if (
            self._tasks_without_depth
            and self._by_colour.task(features) in self._tasks_without_depth
        ):
            return "its training demos of this task have no calibrated depth"
        return ""


def _paired(used: Floats, things: Floats) -> _Pairing:
    stand_ins = np.array([[aligned(thing, old) for thing in things] for old in used])
    differences = (stand_ins - used[:, None])[..., list(_TOLERANCES)]
    costs = ((differences / list(_TOLERANCES.values())) ** 2).sum(axis=2)
    rows, columns = linear_sum_assignment(costs)
    missing = len(used) - len(rows)
    spare = (np.delete(things, columns, axis=0)[:, GAP] < _TOUCHED_M).sum()
    cost = costs[rows, columns].mean() + _MISSING_THING * missing + _SPARE_THING * spare
    return _Pairing(cost, columns, used[rows], stand_ins[rows, columns])


def _in_play(things: Floats) -> int:
    return int((things[:, GAP] < _PASSED_BY_M).sum())


def _standing_still(path: Trajectory) -> Trajectory:
    return Trajectory(path.times, np.tile(path.joints[0], (len(path.times), 1)))


def _lacking(thing: Floats) -> str:
    length_cm, width_cm = sorted(200 * thing[[HALF_X, HALF_Y]], reverse=True)
    return (
        f"the scene lacks a thing that the task needs: about {length_cm:.0f} by {width_cm:.0f} cm "
        f"and {100 * thing[HEIGHT]:.0f} cm high, at x {thing[X]:.2f} m and y {thing[Y]:.2f} m "
        "in the video. Put it on the table, in the head camera's view and clear of other things"
    )
