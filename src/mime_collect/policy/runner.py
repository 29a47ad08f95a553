"""Runs a policy through the guard, one cycle at a time, on a robot or in simulation."""

from __future__ import annotations

import threading
from concurrent.futures import Future
from math import inf
from typing import Any, Callable, NamedTuple

import numpy as np

from mime_collect.baxter.faults import SQUEEZED
from mime_collect.baxter.status import RobotStatus
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.motion.execution import AT_POSE_RAD, MotionError
from mime_collect.motion.following import GRIP_CHANGE, PathFollower
from mime_collect.motion.guard import Guard
from mime_collect.policy.policies import (
    Images,
    Observation,
    Policy,
    PolicyError,
    chunk_path,
    observation,
)

LATE_S, FIRST_LATE_S = 2.0, 10.0  # a server may have to warm up
_HALF_CYCLE_S = 0.01

Submit = Callable[[Callable[[], Any]], "Future[Any]"]


def at_once(work: Callable[[], Any], future: Future[Any] | None = None) -> Future[Any]:
    """For simulated time, which stands still meanwhile."""
    future = future or Future()
    try:
        future.set_result(work())
    except Exception as error:  # whatever a policy raises, the arms must stop and say so
        future.set_exception(error)
    return future


def in_background(work: Callable[[], Any]) -> Future[Any]:
    """On a daemon thread, since a server that never answers must not keep this program alive."""
    future: Future[Any] = Future()
    threading.Thread(target=at_once, args=(work, future), daemon=True).start()
    return future


class _Answer(NamedTuple):
    path: Trajectory | None
    row: int | None = None  # of the chunk before, at the observation; None for a whole trajectory


class Runner:
    """One episode. The arms move only while `step` is being called, so a button need only end that.

    A chunk is played to its end, and the next is asked for just early enough to follow without a
    pause. Where a chunk is not clear, the arms wait, and the policy is asked again.
    """

    def __init__(
        self, guard: Guard, policy: Policy, images: Images = lambda _: {}, submit: Submit = at_once
    ) -> None:
        self._guard, self._policy, self._images, self._submit = guard, policy, images, submit
        self._trust = policy.demonstrated, policy.previewed
        guard.command_check(RobotStatus(), *self._trust)  # so that no step waits for its model
        self._motion: PathFollower | None = None
        self._robot = RobotStatus()
        self._pending: Future[_Answer | None] | None = None
        self._earlier: list[Observation] = []  # for the next request
        self._tick_s = 1 / (policy.schema.rate_hz or 1)
        self._asked_at, self._latency_s, self._late_s = -inf, inf, FIRST_LATE_S
        self._must_arrive = self._has_arrived = self._has_finished = False
        self._stop: MotionError | None = None

    @property
    def fraction(self) -> float | None:
        """Of the trajectory that is being played. Chunks have no end in sight."""
        return self._motion.fraction if self._motion and self._must_arrive else None

    def step(self, now: float, robot: RobotStatus) -> bool:
        """True once the policy has finished and the arms have arrived.

        Raises `MotionError` with why the arms must stop, and from then on sends nothing more.
        """
        if self._stop:
            raise self._stop
        try:
            if any(robot.cuffs.values()):
                raise MotionError(f"{SQUEEZED.cause}.")
            return self._step(now, robot)
        except MotionError as error:
            self._stop = error
            raise

    def _step(self, now: float, robot: RobotStatus) -> bool:
        self._robot, here = robot, Trajectory(np.zeros(1), robot.joints[None])
        motion = self._motion = self._motion or self._guard.follow(robot, here, *self._trust)
        if self._pending is None and self._is_due(now, motion):
            self._asked_at, self._pending = now, self._submit(lambda: self._ask(motion))
        if self._pending and self._pending.done():
            if error := self._pending.exception():
                words = str(error) or type(error).__name__
                is_told = isinstance(error, MotionError)
                raise PolicyError(words if is_told else f"The policy failed: {words}") from error
            answer, self._pending = self._pending.result(), None
            if answer:
                self._join(robot, motion, answer)
                looking_s = self._policy.history * self._tick_s
                self._latency_s, self._late_s = now - self._asked_at + looking_s, LATE_S
        elif self._pending and now - self._asked_at > self._late_s:
            raise PolicyError(f"The policy is late: no answer came within {self._late_s:.0f} s.")
        self._has_arrived = motion.step(now, robot)
        return self._has_arrived and self._has_finished

    def _is_due(self, now: float, motion: PathFollower) -> bool:
        if self._earlier:
            return now - self._asked_at >= self._tick_s - _HALF_CYCLE_S
        if self._must_arrive:
            return self._has_arrived and not self._has_finished
        if motion.is_stuck:
            return now - self._asked_at >= self._tick_s
        return motion.left_s <= self._latency_s and not motion.is_gripping

    def _ask(self, motion: PathFollower) -> _Answer | None:
        """None if it only looked, since the policy wants more observations first."""
        schema = self._policy.schema
        images = self._images(list(schema.sizes))  # first, since it may wait for a new frame
        robot, row = self._robot, motion.row
        seen = observation(self._policy, robot, images)
        if len(self._earlier) < self._policy.history:
            self._earlier.append(seen)
            return None
        if self._earlier:
            seen["history"], self._earlier = self._earlier, []
        chunk = self._policy.act(seen)
        if chunk is None or isinstance(chunk, Trajectory):
            return _Answer(chunk)
        model = self._guard.workspace.model
        return _Answer(chunk_path(schema, chunk, robot.joints, motion.target, model), row)

    def _join(self, robot: RobotStatus, motion: PathFollower, answer: _Answer) -> None:
        path, row = answer
        self._has_finished, self._must_arrive = path is None, row is None
        if path is not None:
            motion.redirect(robot, path if row is None else _rest(path, motion, motion.row - row))


def _rest(chunk: Trajectory, motion: PathFollower, played: int) -> Trajectory:
    """From the last command along what is left of a chunk, `played` ticks after its observation.

    A policy sees arms that lag, so its first rows may lie behind the last command. To go back for
    them would make the arms shuffle.
    """
    times, poses, grippers = chunk
    assert grippers is not None
    first = min(played, len(poses) - 1)
    is_passed = ((motion.target - poses[:-1]) * np.diff(poses, axis=0)).sum(axis=1) > 0
    is_passed &= ~(np.abs(grippers[1:] - grippers[first]) > GRIP_CHANGE).any(axis=1)
    first += int(np.append(is_passed[first:], False).argmin())
    # A row that is as good as reached works the grippers at once: the next chunk may replace it.
    is_near = np.abs(poses[first] - motion.target).max() < AT_POSE_RAD
    opening = grippers[first] if is_near else motion.gripper_targets
    return Trajectory(
        np.append(times[first] - times[0], times[first:]),
        np.vstack([motion.target, poses[first:]]),
        np.vstack([opening, grippers[first:]]),
    )
