"""The robot replays a guided take while a take records, and the guided take outlives every mishap."""

import random

import numpy as np
import pytest

from mime_collect.baxter.joints import HOME_RAD
from mime_collect.capture.take_builder import TakeBuilder
from mime_collect.station.dialog import COUNTDOWN_S
from mime_collect.storage.records import SERIOUS, Finding, write_json
from tests.station.test_random_shift import disturb
from tests.support.station import Bench

WAVE_RAD = (0, 0, 0, 0, 0, 0, 0.6)  # of the left arm, there and back


class Replaying(Bench):
    """At that screen; by default the one that offers the replay."""

    def __init__(self, dataset, turns_rad=WAVE_RAD, test_demo=False, screen="replay"):
        dataset.layout.tasks.write_text("paper_tasks: false\ntasks: {wave: {hands_off: true}}")
        dataset.roster.add("Ana", trained=True)
        if test_demo:
            dataset.begin_demo("wave", "Bo")
            dataset.layout.settings.write_text("splits: {train: 0.01, val: 0, test: 0.99}")
        super().__init__(dataset)
        self.finding, self.turns_rad, self.recorder.store = "", turns_rad, self.store
        self.demo_id = self.until(screen).demo
        self.driver.targets.clear()  # of going home

    def store(self, layout, demo_id, kind, name, interruption):
        times = np.arange(61) / 20
        joints = np.tile(HOME_RAD, (len(times), 1))
        joints[:, :7] += np.outer(np.sin(times * np.pi / 3) ** 2, self.turns_rad)
        builder = TakeBuilder(kind.replace("hands-off", "robot"), 20, interruption=interruption)
        builder.add_arms(times, joints)
        builder.save(layout.take(demo_id, name))
        found = Finding("object-unmoved", SERIOUS, "", 0, 1, self.finding, take=name)._asdict()
        path = layout.take(demo_id, name).with_suffix(".findings.json")
        write_json(path, {"findings": [found] if self.finding else []})

    def start(self):
        self.press()
        while not self.recorder.current:
            self.wait(0.05)
        self.wait(1)

    def finished(self):
        self.wait(1)
        demo = self.dataset[self.demo_id]
        assert demo.complete
        return demo.take_names[1:], demo.training_takes()


@pytest.mark.parametrize("test_demo", [False, True])
def test_a_replay_that_worked_is_kept_for_training(dataset, test_demo):
    bench, recorded = Replaying(dataset, test_demo=test_demo), []
    assert bench.screen.reference.take.name == f"robot-{1 + test_demo}"
    assert bench.press(place="left") == "replay"
    bench.wait(3)
    assert not bench.driver.targets
    bench.watchers.append(
        lambda *_: bench.recorder.current and recorded.append(bench.robot.joints[6])
    )
    bench.robot.hold("torso_left", "ok")
    bench.wait(COUNTDOWN_S - 0.1)
    assert not bench.driver.targets
    bench.until("worked")
    assert np.ptp(recorded) == pytest.approx(WAVE_RAD[6], abs=0.03)
    bench.press()
    guided = ["robot-1", "robot-2"][: 1 + test_demo]
    assert bench.finished() == ([*guided, "hands-off-1"], ["hands-off-1"])


MISHAPS = {
    "a button": lambda bench: bench.robot.hold("left", "back"),
    "a cuff": lambda bench: bench.robot.hold("right", "lower_cuff"),
    "the e-stop": lambda bench: bench.robot.set_estop(True),
    "a dead recorder": lambda bench: bench.recorder.die(),
    "a restart": lambda bench: bench.restart(),
}


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("again", [True, False])
def test_a_stopped_replay_is_tried_again_or_given_up(dataset, mishap, again):
    bench = Replaying(dataset)
    bench.start()
    MISHAPS[mishap](bench)
    bench.wait(0.3)
    commands = len(bench.driver.targets)
    bench.wait(3)
    assert len(bench.driver.targets) == commands
    bench.robot.set_estop(False)
    bench.recorder.alive = True
    bench.until("replay")
    if again:
        bench.until("worked")
    bench.press("ok" if again else "back")
    expected = (["robot-1", "hands-off-2"], ["hands-off-2"]) if again else (["robot-1"],) * 2
    assert bench.finished() == expected


def test_where_the_checks_doubt_a_replay_ok_discards_it_and_back_overrules_them(dataset):
    bench = Replaying(dataset)
    bench.finding = "The object is still where it began."
    assert bench.until("failed").sentence == bench.finding
    assert bench.press() == "replay"
    assert bench.screen.sentence.startswith("That did not work.")
    bench.until("failed")
    bench.press("back")
    assert bench.finished()[1] == ["hands-off-2"]


@pytest.mark.parametrize("screen", ["replay", "worked"])
def test_signing_out_keeps_the_guided_take_and_no_unjudged_replay(dataset, screen):
    bench = Replaying(dataset)
    bench.until(screen)
    assert bench.press("show") == "name"
    assert bench.finished() == (["robot-1"], ["robot-1"])


def test_a_restart_asks_about_the_replay_and_offers_no_discarding(dataset):
    bench = Replaying(dataset)
    bench.until("worked")
    bench.restart()
    assert not bench.until("resume").back
    assert bench.press() == "worked"
    bench.press()
    assert bench.finished()[1] == ["hands-off-1"]


def test_a_take_that_goes_through_the_table_is_not_replayed(dataset):
    bench = Replaying(dataset, turns_rad=(-0.6, 1.5, 1.19, -1.2, 0, 0, 0), screen="keep")
    assert "table" in bench.until("no-replay").sentence
    bench.press()
    assert not bench.driver.targets
    assert bench.finished() == (["robot-1"], ["robot-1"])


@pytest.mark.parametrize("seed", range(2))
def test_random_presses_and_faults_move_no_arm_unasked_and_lose_no_replayed_take(dataset, seed):
    bench, rng, asked, replayed = Replaying(dataset), random.Random(seed), [""], set()

    def watch(shown, press, robot):
        if press and press.button != "wheel":
            asked[0] = shown.key if shown and press.button == "ok" and press.on_torso else ""
        if "arms" in bench.driver.calls:
            assert asked[0] in ("home", "replay")
            assert robot.enabled
            assert not any(robot.cuffs.values())
        if bench.recorder.current and bench.recorder.current[2] == "hands-off":
            replayed.add(bench.recorder.current[1])

    bench.watchers.append(watch)
    for _ in range(300):
        disturb(bench, rng)
        bench.wait(rng.choice([0.2, 0.6, 1.2, 3, 8]))
    assert replayed
    for demo in map(dataset.__getitem__, replayed):
        assert not demo.robot[0].hands_off
        if demo.finished:
            assert demo.complete
            assert all(demo.outcomes[take.name] for take in demo.robot if take.hands_off)
