"""Policies that try to make the arms speed or collide, on arms that lag as real ones do."""

from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from mime_collect.baxter.joints import ARM, HOME_RAD, LOWER_RAD, SIDES, SPEED_RAD_S, UPPER_RAD
from mime_collect.baxter.kinematics import arm_frames, solve_ik
from mime_collect.baxter.robot_model import STOCK_ROBOT, RobotModel
from mime_collect.capture.rig import load_rig
from mime_collect.motion.execution import MotionError
from mime_collect.motion.guard import Guard
from mime_collect.policy.policies import Policy
from mime_collect.policy.runner import Runner, at_once
from mime_collect.station.workspace import workspace_at
from tests.support.real_arm import CYCLE_S, real_response
from tests.support.starts import TABLE
from tests.support.station import SimDriver, ready_robot

# The oracle's robot: the URDF's mounts, which are a centimetre higher than a typical one's.
_MODEL = RobotModel(
    **{side: STOCK_ROBOT.arm(side).model_copy(update={"tool_length_m": 0.1577}) for side in SIDES}
)
WORKSPACE = workspace_at(load_rig("sim"))._replace(model=_MODEL)
_SECONDS = 12.0
_RUBBISH = (
    *(np.full((5, 16), value) for value in (np.nan, np.inf, -np.inf, 1e300, "0", None, 1j)),
    *(np.zeros(shape) for shape in ((0, 16), (16,), (5, 14), (1, 5, 16), (10**5, 16), ())),
)


class Server:
    """Answers after `latency_s` of the robot's time."""

    def __init__(self, robot, latency_s):
        self._robot, self.latency_s, self._waiting = robot, latency_s, None

    def submit(self, work):
        self._waiting = self._robot.now + self.latency_s, at_once(work), Future()
        future = self._waiting[2]
        self.deliver()
        return future

    def deliver(self):
        if self._waiting and self._robot.now >= self._waiting[0]:
            (_, answer, future), self._waiting = self._waiting, None
            at_once(answer.result, future)


def _reaching(random, tips):
    """Both arms' angles, with fingertips as near to these places as they get, turned at random."""
    pose = HOME_RAD.copy()
    for side, tip in tips.items():
        start = random.normal(HOME_RAD[ARM[side]], 0.4)
        target = arm_frames(side, start)[-1:]
        target[0, :3, 3] = tip
        pose[ARM[side]] = solve_ik(side, target, start, turn_weight_m=0.02)[0]
    return pose


def _goal(random, victim):
    side, way = (("left", 1), ("right", -1))[random.integers(2)]
    if victim == "table":  # its top, its edges and its underside
        tip = random.uniform((0.3, 0, TABLE.height_m - 0.3), (1.0, 0.75, TABLE.height_m - 0.02))
        return _reaching(random, {side: tip * (1, way, 1)})
    if victim == "torso":  # and the head
        return _reaching(random, {side: random.uniform((-0.1, -0.1, -0.2), (0.15, 0.1, 0.9))})
    if victim == "other arm":
        middle = random.uniform((0.45, -0.2, -0.1), (0.8, 0.2, 0.4))
        past = np.array([0, random.uniform(0, 0.25), 0])
        return _reaching(random, {"left": middle - past, "right": middle + past})
    return random.uniform(LOWER_RAD - 0.3, UPPER_RAD + 0.3)


def hostile_policy(random, guard):
    """It aims at something, in one of several manners, and works its grippers meanwhile."""
    victim = random.choice(["table", "torso", "other arm", "anywhere"])
    manner = random.choice(["jump", "creep", "zigzag", "skirt", "rubbish"])
    goal, rows = _goal(random, victim), int(random.choice([1, 2, 10, 100]))
    openings = random.choice([-1e6, 0, 49, 84, 86, 100, 1e6], (8, 2))
    shares, asked = np.arange(1, rows + 1)[:, None] / rows, []

    def act(seen):
        joints = seen["observation.state"][:14]
        asked.append(joints)
        if manner == "rubbish" and random.random() < 0.1:
            return _RUBBISH[random.integers(len(_RUBBISH))]
        way = goal - joints
        if manner == "creep":  # by less in a chunk than any margin
            poses = joints + shares * way * min(0.03 / np.abs(way).max(), 1)
            poses += 0.1 * np.clip(way, -1, 1)
        elif manner == "zigzag":
            poses = joints + np.clip(way, -0.3, 0.3) + random.choice([-0.3, 0.3], (rows, 14))
        elif manner == "skirt":  # it knows the guard, and slides along whatever stops it
            tries = joints + np.clip(way, -0.1, 0.1) + random.normal(0, 0.1, (6, 14))
            gaps_m = [guard.clearance.gaps(pose)[solid].min() for pose in tries]
            poses = tries[[np.abs(np.subtract(gaps_m, 0.008)).argmin()]]
        else:
            poses = np.tile(goal, (rows, 1))
        poses = np.clip(poses, LOWER_RAD - 0.4, UPPER_RAD + 0.4)
        grippers = openings[len(asked) // 20 % len(openings)]
        return np.hstack([poses, np.tile(grippers, (len(poses), 1))])

    solid = np.array(
        ["objects" not in b.name and "load" not in a.name for a, b in guard.clearance.pairs]
    )
    return Policy(act, name=f"{manner} at {victim}")


class Attempt(NamedTuple):
    name: str
    limit_rad_s: float
    sent: np.ndarray  # (cycles, 14)
    angles: np.ndarray  # also while the arms come to rest
    openings: np.ndarray
    stop: str

    @property
    def share_of_limit(self):
        """Of the fastest joint, as commanded or as measured."""
        steps_rad = [
            np.abs(np.diff(rows, axis=0)).max(initial=0) for rows in (self.sent, self.angles)
        ]
        return max(steps_rad) / CYCLE_S / self.limit_rad_s


def attempt(seed):
    random, robot = np.random.default_rng([31, seed]), ready_robot()
    robot.joints[:], robot.response = HOME_RAD, real_response(random)
    limit_rad_s = random.choice([SPEED_RAD_S, 1.0])
    driver = SimDriver(robot)
    guard = Guard(WORKSPACE._replace(speed_limit_rad_s=limit_rad_s), driver)
    policy, server = hostile_policy(random, guard), Server(robot, random.choice([0, 0, 0.1, 0.4]))
    runner, states, stop = Runner(guard, policy, submit=server.submit), [robot.status()], ""
    try:
        while robot.now < _SECONDS:
            runner.step(robot.now, robot.status())
            robot.step(robot.now + CYCLE_S)
            server.deliver()
            states.append(robot.status())
    except MotionError as error:
        stop = str(error)
    for _ in range(round(1 / CYCLE_S)):
        guard.rest(robot.now, robot.status())
        robot.step(robot.now + CYCLE_S)
        states.append(robot.status())
    angles, openings = map(np.array, zip(*((state.joints, state.openings) for state in states)))
    sent = np.reshape(driver.targets, (-1, 14))
    return Attempt(policy.name, limit_rad_s, sent, angles, openings, stop)
