"""`mime run`'s procedure, on the simulated robot and with no ROS."""

import numpy as np
import pytest

from mime_collect import MimeError
from mime_collect.baxter.joints import HOME_RAD
from mime_collect.motion.execution import STALLED
from mime_collect.policy.policies import Policy
from mime_collect.policy.runner import at_once
from mime_collect.policy.schedule import Turn, schedule
from mime_collect.station.dialog import Dialog
from mime_collect.station.rollouts import Rollouts
from mime_collect.station.screen import Screen
from mime_collect.station.take_recorder import TakeRecorder
from tests.support.station import Bench, ready_robot
from tests.support.takes import add_demo, add_take


def turning(seen):
    return seen["observation.state"] + np.outer(np.arange(1, 9) / 200, np.eye(16)[6])


class Run(Bench):
    """It stands in for the station too."""

    def __init__(self, dataset, *turns):
        self.turns, robot = turns, ready_robot()
        robot.joints[:] = HOME_RAD
        super().__init__(dataset, robot)

    def restart(self):
        self.dialog = Dialog(self.driver, self.rig, self.dataset.layout)
        recorder = TakeRecorder(self.dialog, self.recorder)
        rollouts = Rollouts(self.dialog, recorder, self.dataset, "pour", "ana")
        self.flow = rollouts.run(self.turns, lambda _: {}, at_once)
        self.begin(self)

    def cycle(self, *heard):
        self.dialog.hear(*heard)
        return next(self.flow, Screen("ended", "", ""))

    def start(self):
        assert self.screen.key == "arrange"
        self.press()
        self.wait(2)

    @property
    def rollouts(self):
        return [demo for demo in self.dataset if demo.policy]


def test_episodes_start_on_the_torso_and_are_judged_blind(dataset):
    scene = add_demo(dataset)
    names = ("first-net", "second-net")
    run = Run(dataset, *(Turn(Policy(turning, name=name), scene) for name in names))
    assert run.screen.reference.take.path == scene.robot[0].path
    run.press(place="left")
    run.wait(3)
    assert not run.driver.targets
    assert not run.rollouts
    for answer in ("ok", "back"):
        run.start()
        assert run.robot.joints[6] > HOME_RAD[6] + 0.05
        run.press("show", "left")
        sent = len(run.driver.targets)
        run.wait(1)
        assert (run.screen.key, len(run.driver.targets)) == ("judge", sent)
        if run.press(answer) == "home":
            run.until("arrange")
    assert run.screen.key == "ended"
    assert {d.policy: d.succeeded for d in run.rollouts} == dict(zip(names, (True, False)))
    assert all(demo.complete for demo in run.rollouts)
    assert "-net" not in str(run.screens)


def test_after_a_squeeze_the_person_finishes_in_the_same_take(dataset):
    run = Run(dataset, Turn(Policy(turning, name="net"), None))
    run.start()
    run.robot.hold("right", "lower_cuff")
    run.wait(0.1)
    sent = len(run.driver.targets)
    run.wait(5)
    assert (run.screen.key, len(run.driver.targets)) == ("taken-over", sent)
    assert run.recorder.current
    assert run.press(place="right") == "ended"
    assert [(demo.take_names, demo.succeeded) for demo in run.rollouts] == [(["robot-1"], False)]


def test_an_emergency_stop_does_not_hide_the_episode(dataset):
    run = Run(dataset, Turn(Policy(turning, name="net"), None))
    run.start()
    run.robot.set_estop(True)
    run.wait(1)
    assert "emergency stop" in run.screen.note
    run.press("back")
    assert [demo.succeeded for demo in run.rollouts] == [False]


def test_a_silent_camera_stops_the_arms_and_the_turn_comes_again(dataset):
    run = Run(dataset, Turn(Policy(turning, name="net"), None))
    run.start()
    run.recorder.troubles = (("head/color", "silent"),)
    run.wait(0.1)
    sent = len(run.driver.targets)
    run.wait(1)
    assert (run.screen.key, len(run.driver.targets)) == ("interrupted", sent)
    run.recorder.troubles = ()
    assert run.until("arrange").progress == "Episode 1 of 1"
    assert not run.rollouts


def test_late_joint_angles_are_not_held_against_the_policy(dataset):
    run = Run(dataset, Turn(Policy(turning, name="net"), None))
    run.start()
    run.joints_age_s = 0.4
    run.wait(0.1)
    run.joints_age_s, sent = 0, len(run.driver.targets)
    run.wait(1)
    assert (run.screen.key, len(run.driver.targets)) == ("interrupted", sent)
    assert run.until("arrange").progress == "Episode 1 of 1"
    assert not run.rollouts


def test_a_policy_that_fails_ends_the_run_and_is_stored_as_a_failure(dataset):
    run = Run(dataset, Turn(Policy(lambda _: np.full((4, 16), np.nan), name="net"), None))
    with pytest.raises(MimeError, match=r"NaN.* was net"):
        run.start()
    assert [demo.succeeded for demo in run.rollouts] == [False]


def test_each_round_gives_all_policies_one_held_out_scene_in_a_new_order(dataset):
    for split in ("train", "val", "test", "test"):
        add_take(dataset.layout, dataset.begin_demo("pour", "ana", split=split).id, video=False)
    policies = [Policy(turning, name=name) for name in "abc"]
    turns = schedule(policies, list(dataset), 91)
    rounds = [turns[first : first + 3] for first in range(0, 90, 3)]
    orders = {"".join(turn.policy.name for turn in each) for each in rounds}
    assert len(turns) == 91
    assert len(orders) > 1
    assert all(sorted(order) == list("abc") for order in orders)
    assert all(len({turn.scene.id for turn in each}) == 1 for each in rounds)
    assert [each[0].scene.split for each in rounds[:4]] == ["test", "test", "val", "test"]
    assert schedule(policies, dataset.select(split="train"), 1)[0].scene is None


def test_a_recorder_that_is_slow_to_start_is_no_stall(dataset):
    run = Run(dataset, Turn(Policy(turning, name="net"), None))
    start = run.recorder.start

    def start_slowly(*arguments):
        run.robot.now += 1.5
        return start(*arguments)

    run.recorder.start = start_slowly
    run.start()
    assert run.screen.sentence == "The policy is moving the arms."
    run.robot.now += 1.5
    run.wait(0.1)
    assert (run.screen.key, run.screen.sentence) == ("interrupted", STALLED)
