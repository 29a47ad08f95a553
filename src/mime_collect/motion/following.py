"""Following a checked path: slowly, with an arm that lags, and only while all is well."""

from __future__ import annotations

from collections import deque
from math import inf
from typing import Callable, Sequence

import numpy as np

from mime_collect.arrays import Floats, interp_rows
from mime_collect.baxter.faults import DISABLED, WILL_NOT_START
from mime_collect.baxter.grippers import CLOSED, OPEN, SUCTION_BELOW
from mime_collect.baxter.joints import LOWER_RAD, MAX_SPEED_RAD_S, SIDES, SPEED_RAD_S, UPPER_RAD
from mime_collect.baxter.status import STALL_S, RobotStatus
from mime_collect.baxter.trajectory import Trajectory, least_intervals_s
from mime_collect.motion.execution import (
    AT_POSE_RAD,
    STALLED,
    Driver,
    MotionError,
    check_safe,
    head_is_turned,
)
from mime_collect.motion.planning import check_can_move

COMMAND_TIMEOUT_S = 0.2
MAX_LAG_S = 0.5
_ARRIVED_RAD = 0.05
_SETTLING_S = 1.0  # after which an arm that is at its pose will come no nearer
_LEAD_RAD = 0.1  # the path waits for arms that are further off it
_PUSHED_RAD = 0.3
_PATIENCE_S = 4.0
_MAX_STEP_S = 0.1
_HEAD_SPEED_RATIO = 0.3
_SUPPRESSING_FIRST_S = 0.3  # so that the robot has heard of it by the time that it is enabled

_WRISTS = MAX_SPEED_RAD_S.min() < MAX_SPEED_RAD_S
_SLACK_S = 0.03  # a free joint strays by less than the speed limit covers in this time
_CATCHING_UP_S = 0.5  # for the last of it
_STARTED_RAD = 0.005
GRIP_CHANGE, _GRIPPING_RAD = 20.0, 0.01  # such a change waits until the arms are this near

# Why the arms may not be sent from one pose to the next, with these openings; empty if they may.
Obstacle = Callable[[RobotStatus, Floats, Floats, Floats], str]


class PathFollower:
    """Takes the arms from where they are along a path, with the head turning to look ahead.

    Only a `Guard` makes one. The path's times are stretched to keep the speed limit.
    The arms move only while `step` is being called, so to stop them is to stop calling it.

    The robot's speed ratio scales all joints' top speeds at once, and a wrist's is twice the others'.
    So there is one rule: the ratio keeps the shoulders and elbows to the limit, and is halved,
    as is the path's pace, while a wrist is later than the arms' lag explains.
    """

    def __init__(
        self,
        driver: Driver,
        robot: RobotStatus,
        path: Trajectory,
        limit_rad_s: float,
        obstacle: Obstacle | None = None,
    ) -> None:
        """A path that was not planned to be clear has each command held against `obstacle`."""
        self.unfolding: Sequence[str] = ()  # the arms that this untucks
        self.target = robot.joints  # the last command
        self.gripper_targets: Floats = np.full(len(SIDES), np.nan)
        self._driver, self._limit_rad_s, self._obstacle = driver, limit_rad_s, obstacle
        self._only_the_end_counts = obstacle is None
        self._head_pan = robot.head_pan if head_is_turned(robot) else None
        self._was_enabled = robot.enabled
        self._lag = _Lag(robot.joints, limit_rad_s)
        self._speed_ratio, self._late_at = 0.0, -inf
        self._last_now: float | None = None
        self._advanced_at = -inf
        self._blocked: tuple[float, Floats] | None = None  # since when, and where
        self.redirect(robot, path)

    def redirect(self, robot: RobotStatus, path: Trajectory) -> None:
        """Go on from the last command along another path. The lag and all the timers carry over."""
        if self._obstacle:
            check_can_move(robot, path.joints)
            path = path._replace(joints=np.clip(path.joints, LOWER_RAD, UPPER_RAD))
        self._poses = np.vstack([self.target, path.joints])
        wished_s = np.maximum(np.diff(path.times, prepend=path.times[0]), 1e-3)
        intervals_s = np.maximum(least_intervals_s(self._poses, self._limit_rad_s), wished_s)
        self._times, self._grippers = np.concatenate([[0.0], np.cumsum(intervals_s)]), path.grippers
        self._progress_s = 0.0  # along `_times`
        self.is_stuck = False  # the arms have caught up with a command that can go no further
        self.is_gripping = False  # the path waits for the arms, so that a gripper acts in its place

    @property
    def fraction(self) -> float:
        return self._progress_s / float(self._times[-1])

    @property
    def left_s(self) -> float:
        return float(self._times[-1]) - self._progress_s

    @property
    def row(self) -> int:
        """The last of the path's rows that has been sent, or else its first."""
        return max(int(np.searchsorted(self._times[1:], self._progress_s, "right")) - 1, 0)

    def step(self, now: float, robot: RobotStatus) -> bool:
        """Send the next command. Returns True on arrival, and raises if the arms must stop."""
        if self._last_now is None:
            self._last_now = self._advanced_at = now
        if now - self._last_now > STALL_S:
            raise MotionError(STALLED)
        check_safe(robot)
        step_s, self._last_now = min(now - self._last_now, _MAX_STEP_S), now
        waited_s = now - self._advanced_at
        for side in self.unfolding:
            self._driver.suppress_avoidance(side)
        if not robot.enabled:
            self._enable(waited_s)
            return False
        self._was_enabled = True
        has_arrived = self._has_arrived(robot.joints, waited_s) and not head_is_turned(robot)
        if has_arrived and self._only_the_end_counts:
            return True
        off_path_rad, wrist_is_late = self._lag.compare(now, step_s, robot.joints, self.target)
        if off_path_rad > _PUSHED_RAD or (off_path_rad > _LEAD_RAD and waited_s > _PATIENCE_S):
            raise MotionError("An arm is not following. Something may be in its way.")
        pace = self._limit_speed(now, wrist_is_late)
        head_goes_first = self.unfolding and head_is_turned(robot)  # the arms pass close by it
        may_advance = off_path_rad <= _LEAD_RAD and not head_goes_first
        refusal = self._advance(now, robot, pace * step_s * may_advance)
        if now - self._advanced_at > _PATIENCE_S and not has_arrived:
            raise MotionError(refusal or "The arms or the head did not arrive in time.")
        self._driver.command_joints(self.target)
        self._turn_head(now, step_s)
        return has_arrived and not refusal and not self.is_gripping

    def _advance(self, now: float, robot: RobotStatus, by_s: float) -> str:
        """Work the grippers, and move the target along the path. Returns what forbids that."""
        asked, waited_s = self._asked_of_grippers(robot), now - self._advanced_at
        before = np.where(np.isnan(self.gripper_targets), robot.openings, self.gripper_targets)
        near_rad = _LEAD_RAD if waited_s > _SETTLING_S else _GRIPPING_RAD
        is_there = np.abs(robot.joints - self.target).max() < near_rad
        self.is_gripping = not is_there and bool((np.abs(asked - before) > GRIP_CHANGE).any())
        if self.is_gripping:
            return ""
        ahead_s = min(self._progress_s + by_s, float(self._times[-1]))
        ahead = interp_rows(self._times, self._poses, ahead_s)
        refusal = self._obstacle(robot, self.target, ahead, asked) if self._obstacle else ""
        self.is_stuck = bool(refusal) and waited_s > MAX_LAG_S
        if refusal:
            # New paths that each run into the same thing are no progress.
            since, _ = self._blocked = self._blocked or (now, self.target)
            if now - since > _PATIENCE_S:
                raise MotionError(refusal)
            return refusal
        for index in np.flatnonzero(np.isfinite(asked) & (asked != self.gripper_targets)):
            self._driver.command_gripper(SIDES[index], float(asked[index]))
        self.gripper_targets = asked
        if ahead_s > self._progress_s:
            self._progress_s, self.target, self._advanced_at = ahead_s, ahead, now
        if self._blocked and np.abs(self.target - self._blocked[1]).max() > _ARRIVED_RAD:
            self._blocked = None
        return ""

    def _enable(self, waited_s: float) -> None:
        """Only to untuck, and only once."""
        if self._was_enabled or not self.unfolding:
            raise MotionError(f"{DISABLED.cause}.")
        if waited_s > _PATIENCE_S:
            raise MotionError(WILL_NOT_START)
        if waited_s > _SUPPRESSING_FIRST_S:
            self._driver.enable()

    def _has_arrived(self, joints: Floats, waited_s: float) -> bool:
        arms_left_rad = float(np.abs(joints - self._poses[-1]).max())
        if self.fraction == 1:
            return arms_left_rad < (AT_POSE_RAD if waited_s > _SETTLING_S else _ARRIVED_RAD)
        # In a replay the arms keep their recorded pace, so they may be there before the path is.
        path_left_rad = float(np.abs(self.target - self._poses[-1]).max())
        return self._only_the_end_counts and arms_left_rad < min(_ARRIVED_RAD, path_left_rad / 2)

    def _limit_speed(self, now: float, wrist_is_late: bool) -> float:
        """Set the speed ratio, and return the share of its pace that the path may then keep."""
        if wrist_is_late:
            self._late_at = now
        is_catching_up = now < self._late_at + _CATCHING_UP_S
        top_rad_s = MAX_SPEED_RAD_S.max() if is_catching_up else MAX_SPEED_RAD_S.min()
        if (ratio := float(self._limit_rad_s / top_rad_s)) != self._speed_ratio:
            self._speed_ratio = ratio
            self._driver.limit_arms(ratio, COMMAND_TIMEOUT_S)
        return float(MAX_SPEED_RAD_S.min() / top_rad_s)

    def _asked_of_grippers(self, robot: RobotStatus) -> Floats:
        """(2,). One that the path says nothing to, or that cannot obey, keeps its last target."""
        asked = self.gripper_targets.copy()
        row = () if self._grippers is None else self._grippers[self.row].tolist()
        for index, position in enumerate(row):
            gripper = robot.grippers.get(SIDES[index])
            if not gripper or not gripper.usable or np.isnan(position):
                continue
            if gripper.kind == "suction":
                asked[index] = CLOSED if position < SUCTION_BELOW else OPEN
            else:  # in whole percent, so that a sensor's noise is not sent on
                asked[index] = round(min(max(position, CLOSED), OPEN))
        return asked

    def _turn_head(self, now: float, step_s: float) -> None:
        if self._head_pan is None:
            return
        turn = min(max(self._head_pan, -SPEED_RAD_S * step_s), SPEED_RAD_S * step_s)
        self._head_pan -= turn
        self._driver.command_head(self._head_pan, _HEAD_SPEED_RATIO)
        if turn and self.fraction in (0, 1):
            self._advanced_at = now


class _Lag:
    """How long the arms take to follow a command, which differs between robots and networks.

    It grows from zero while the arms trail it, but never as fast as a held joint falls behind.
    """

    def __init__(self, joints: Floats, limit_rad_s: float) -> None:
        self.seconds, self._limit_rad_s = 0.0, limit_rad_s
        self._start, self._smoothed = joints, joints.copy()
        self._has_started = False
        self._sent: deque[tuple[float, Floats]] = deque([(-inf, joints)])

    def compare(
        self, now: float, step_s: float, joints: Floats, sent: Floats
    ) -> tuple[float, bool]:
        """How far the arms are off their path, and whether a wrist is late. `sent` is the last command."""
        self._sent.append((now, sent))
        while self._sent[1][0] < now - MAX_LAG_S:
            self._sent.popleft()
        self._smoothed += (sent - self._smoothed) * step_s / max(self.seconds + step_s, 1e-9)
        fastest = np.abs(sent - self._sent[0][1]).argmax()
        self._has_started |= abs(joints - self._start)[fastest] > _STARTED_RAD
        lateness_s = self._lateness_s(joints)
        if abs(sent - self._sent[0][1])[fastest] < _STARTED_RAD:
            # Arms that stand still show their encoders' noise, and nothing of their lag.
            self.seconds = max(self.seconds, step_s if lateness_s[fastest] > 1e-9 else 0.0)
        elif lateness_s[fastest] > 1e-9 and not self._has_started:
            self.seconds += step_s
        elif 1e-9 < lateness_s[fastest] < 2 * _SLACK_S:
            self.seconds += step_s / 2  # as fast as a free arm falls behind when it starts
        elif lateness_s[_WRISTS].max() > _SLACK_S and (sent != self._sent[-2][1]).any():
            self.seconds += step_s / 10  # in case that start misled
        self.seconds = min(self.seconds, MAX_LAG_S)
        is_late = self._lateness_s(joints)[_WRISTS].max() > min(_SLACK_S, self.seconds) + 1e-9
        return float(np.abs(self._free_poses() - joints).max(axis=1).min()), bool(is_late)

    def _free_poses(self) -> Floats:
        """Where free arms could be: at a command within the lag, or easing after the commands."""
        since = self._sent[-1][0] - self.seconds - 1e-6
        return np.array([self._smoothed, *(pose for at, pose in self._sent if at >= since)])

    def _lateness_s(self, joints: Floats) -> Floats:
        """How long each joint needs, at the speed limit, to be where a free one could be."""
        poses = self._free_poses()
        nearest = np.clip(joints, poses.min(axis=0), poses.max(axis=0))
        return np.asarray(np.abs(joints - nearest) / self._limit_rad_s)
