import threading
from functools import partial

import numpy as np
import pytest

from mime_collect import MimeError
from mime_collect.baxter.joints import HOME_RAD, SPEED_RAD_S
from mime_collect.baxter.kinematics import fingertips
from mime_collect.episodes.parts import Parts
from mime_collect.episodes.planning import Schema
from mime_collect.episodes.rows import ExportRows
from mime_collect.episodes.transitions import ACTION_SPACES, Transitions, whole_rate_hz
from mime_collect.exchange.exporters.images import MaskedImages
from mime_collect.exchange.exporters.options import Options
from mime_collect.exchange.exporters.selection import Selection
from mime_collect.motion.execution import MotionError
from mime_collect.policy.policies import (
    Policy,
    PolicyError,
    chunk_path,
    observation,
    replay,
    served_schema,
)
from mime_collect.policy.runner import Runner, in_background
from mime_collect.sim.robot import ArmResponse
from tests.motion.test_guard import at_home, path_through
from tests.support.hostile import Server, attempt
from tests.support.real_arm import CYCLE_S
from tests.support.starts import TABLE, pose, standing
from tests.support.takes import add_demo

LAGS = [(0.05, 0), (0.45, 0), (0, 0.45), (0.2, 0.2)]


def turning(rows, joint=0):
    """At 1.2 rad/s from where the arm is seen, as a policy that learnt from guided takes."""
    ahead = np.outer(np.arange(1, rows + 1) * 0.04, np.eye(16)[joint])
    return lambda seen: seen["observation.state"] + ahead


class Episode:
    def __init__(self, policy, lag=(0, 0), latency_s=0.0):
        self.robot, self.driver, guard = at_home()
        self.robot.response, self.server = ArmResponse(*lag), Server(self.robot, latency_s)
        policy = policy if isinstance(policy, Policy) else Policy(policy)
        self.runner = Runner(guard, policy, submit=self.server.submit)
        self.stepped_at = []

    def run(self, seconds, each_cycle=lambda: None):
        robot = self.robot
        for _ in range(round(seconds / CYCLE_S)):
            self.stepped_at.append(robot.now)
            if self.runner.step(robot.now, robot.status()):
                return True
            robot.step(robot.now + CYCLE_S)
            self.server.deliver()
            each_cycle()
        return False


@pytest.mark.parametrize("lag", LAGS)
@pytest.mark.parametrize("latency_s", [0, 0.15])
def test_chunks_are_slowed_and_join_without_a_pause_or_a_step_back(lag, latency_s):
    episode = Episode(turning(10), lag, latency_s)
    episode.run(3.5)
    times, joints = np.array(episode.stepped_at), np.array(episode.driver.targets)
    assert len(joints) == len(times)
    speeds = np.diff(joints[times > 0.3, 0]) / CYCLE_S
    assert speeds.min() > 0
    assert 0.85 * SPEED_RAD_S < speeds.mean() <= speeds.max() <= SPEED_RAD_S


@pytest.mark.parametrize(("pushed_rad", "within_s"), [(0, 4.6), (0.4, 0.1)])
def test_a_chunk_in_every_cycle_does_not_hide_a_held_or_pushed_arm(pushed_rad, within_s):
    def hold():
        episode.robot.joints[0] = held

    def ramp(_):
        return [[HOME_RAD[0] + episode.robot.now / 4, *HOME_RAD[1:], 100, 100]]

    episode = Episode(Policy(ramp, Schema(Parts(), "joints", 1000, {})))
    episode.run(1)
    held = episode.robot.joints[0] - pushed_rad
    with pytest.raises(MotionError, match="not following"):
        episode.run(within_s, hold)
    assert np.max(episode.driver.targets, axis=0)[0] < held + pushed_rad + 0.13


@pytest.mark.parametrize("lag", LAGS)
def test_a_gripper_waits_for_the_arm_after_a_long_rest_too(lag):
    grasp, closed_at = pose(left=(0.65, 0.3, -0.15)), []
    poses, asked = [HOME_RAD] * 3 + [grasp, HOME_RAD], [[100, 100]] * 3 + [[0, 100]] * 2
    episode = Episode(replay(path_through(*poses, grippers=asked)), lag)

    def note_the_grasp():
        if ("left", 0) in episode.driver.gripper_targets and not closed_at:
            closed_at.append(episode.robot.joints.copy())

    assert episode.run(20, note_the_grasp)
    assert np.abs(closed_at[0] - grasp).max() < 0.02


def test_a_slow_server_of_single_rows_works_the_grippers():
    episode = Episode(lambda _: [[*HOME_RAD, 0, 100]], latency_s=0.1)
    episode.run(1)
    assert episode.robot.grippers["left"].position == 0


def test_a_trajectory_is_followed_by_a_look_only_once_the_arms_are_there():
    goal, seen_at = pose(left=(0.65, 0.3, 0.0)), []

    def look(seen):
        seen_at.append(seen["observation.state"][:14])
        return path_through(goal) if len(seen_at) == 1 else None

    assert Episode(look, (0.45, 0)).run(10)
    assert len(seen_at) == 2
    assert np.abs(seen_at[1] - goal).max() < 0.05


def test_a_blocked_policy_is_asked_again_and_stopped_if_it_insists():
    def pressing(until_s):
        return lambda _: [[*(sunk if episode.robot.now < until_s else HOME_RAD), 100, 100]]

    sunk, episode = pose(left=(0.6, 0.4, -0.3)), Episode(pressing(np.inf))
    with pytest.raises(MotionError, match="left fingers would hit the table"):
        episode.run(10)
    assert 0 < fingertips(episode.robot.joints)[0, 2] - TABLE.height_m < 0.02
    episode = Episode(pressing(episode.robot.now - 2))
    episode.run(10)
    assert np.allclose(episode.robot.joints, HOME_RAD)


def die(_):
    raise MimeError("the policy server is no longer connected")


@pytest.mark.parametrize(
    ("fail", "why"),
    [
        (lambda _: np.full((3, 16), np.nan), "NaN"),
        (lambda _: np.zeros((3, 14)), r"shape \(3, 14\)"),
        (lambda _: np.zeros((0, 16)), r"shape \(0, 16\)"),
        (lambda _: np.full((3, 16), 45), "radians"),
        (die, "no longer connected"),
    ],
)
def test_a_bad_answer_stops_the_arms_for_good_and_says_why(fail, why):
    episode = Episode(lambda seen: (fail if 1 < episode.robot.now < 2 else turning(3))(seen))
    with pytest.raises(PolicyError, match=why):
        episode.run(3)
    sent, episode.robot.now = len(episode.driver.targets), 2.1
    with pytest.raises(PolicyError, match=why):
        episode.run(1)
    assert len(episode.driver.targets) == sent


def test_a_server_that_hangs_holds_up_no_cycle_and_is_late():
    (robot, driver, guard), released = at_home(), threading.Event()
    runner = Runner(guard, Policy(lambda _: released.wait()), submit=in_background)
    with pytest.raises(PolicyError, match="late"):
        list(map(partial(runner.step, robot=robot.status()), np.arange(0, 11, 0.1)))
    released.set()
    assert np.allclose(driver.targets, HOME_RAD)
    episode = Episode(turning(3))
    episode.run(1)
    episode.server.latency_s = 3
    with pytest.raises(PolicyError, match="within 2 s"):
        episode.run(2.5)


def test_a_squeeze_ends_the_policy_for_the_rest_of_the_episode():
    episode = Episode(turning(10))
    episode.run(1)
    episode.robot.hold("right", "lower_cuff")
    for _ in range(2):
        with pytest.raises(MotionError, match=r"^A cuff was squeezed\.$"):
            episode.run(1)
        episode.robot.step(episode.robot.now + 0.3)
    assert len(episode.driver.targets) == 50


@pytest.mark.parametrize("size", [None, (24, 40)])
def test_an_observation_is_a_row_of_the_export(dataset, size):
    demos, options = [add_demo(dataset)], Options(size=size, depth=True)
    schema, (episode,) = Selection(dataset, demos, options).plan(options)
    served = served_schema(demos, {"size": size, "depth": True, "the server's own": 1})
    assert served == schema._replace(extras=frozenset())
    rows, robot = ExportRows(episode, schema), standing(demos[0].robot[0].joints[4])
    for side, position in zip(robot.grippers, rows.take.grippers[4]):
        robot.grippers[side] = robot.grippers[side]._replace(position=position)
    images = {name: rows.take.streams[name][4] for name in schema.sizes}
    seen = observation(Policy(die, served), robot, images)
    assert np.allclose(seen["observation.state"], rows.state[4])
    for key, name in (("head", "head/color"), ("head_depth", "head/depth")):
        exported = MaskedImages(rows.take, name, (), size)[4]
        assert np.array_equal(seen[f"observation.images.{key}"].squeeze(), exported)


@pytest.mark.parametrize("space", ACTION_SPACES)
@pytest.mark.parametrize("parts", [Parts(), Parts(("right",), ("right",))])
def test_a_takes_actions_lead_its_hands_the_same_way(dataset, space, parts):
    take = add_demo(dataset, video=False).robot[0]
    actions, start = Transitions(take, parts, actions=space).action[:-1], take.joints[0]
    path = chunk_path(
        Schema(parts, space, whole_rate_hz(take), {}), actions, start, start, take.robot_model
    )
    tips, wanted = fingertips(path.joints), fingertips(take.joints[1:])
    assert np.allclose(tips[:, 1], wanted[:, 1], atol=0.002)
    assert np.allclose(tips[:, 0], wanted[:, 0] if parts == Parts() else tips[0, 0], atol=0.002)
    assert np.allclose(path.grippers[:, 1], actions[:, -1])
    assert np.allclose(path.times, take.times[1:])


@pytest.mark.parametrize(
    ("metadata", "why"),
    [
        ({"rate_hz": 0}, "rate of 0"),
        ({"rate_hz": float("nan")}, "rate of nan"),
        ({"size": [1]}, "size is wrong"),
        ({"size": [0, 10**6]}, "size is wrong"),
        ({"cameras": "head"}, "cameras is wrong"),
        ({"cameras": ["hed"]}, "head"),
        ({"actions": "torques"}, "action space"),
    ],
)
def test_a_servers_first_message_is_checked(dataset, metadata, why):
    with pytest.raises(MimeError, match=why):
        served_schema([add_demo(dataset, seconds=0.2)], metadata)


def test_hostile_policies_neither_speed_nor_collide(real_data):
    """`python -m benchmarks.running` makes 1,000 such tries."""
    pytest.importorskip("fcl")
    from tests.support.collision_oracle import Oracle

    oracle = Oracle(real_data / "baxter-urdf/baxter.urdf", TABLE)
    attempts = [attempt(seed) for seed in range(30)]
    assert sum("would hit" in each.stop for each in attempts) > 5
    for each in attempts:
        assert each.share_of_limit <= 1 + 1e-9, each.name
        assert oracle.collision(each.angles, each.openings) is None, each.name


@pytest.mark.parametrize("rate_hz", [5, 10, 25])
def test_a_policy_that_asks_for_history_gets_earlier_observations_a_tick_apart(rate_hz):
    requests = []

    def act(seen):
        requests.append([one["observation.state"][0] for one in (*seen["history"], seen)])
        return turning(10)(seen)

    episode = Episode(Policy(act, Schema(Parts(), "joints", rate_hz, {}), history=2))
    episode.run(3.5)
    moved_rad = np.diff(requests[1:])
    assert moved_rad.shape[0] > 0
    assert moved_rad.shape[1] == 2
    pace_rad_s = min(0.04 * rate_hz, SPEED_RAD_S)
    assert moved_rad / pace_rad_s == pytest.approx(1 / rate_hz, abs=0.02)
