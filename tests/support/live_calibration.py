"""Calibrates the simulated rig as staff would, with `mime calibrate` and the robot's buttons."""

import time

from mime_collect.baxter import topics
from tests.support.ros import eventually


def calibrate_by_buttons(ros, true_rig, given_rig, ideal=True):
    """Into the sandbox's dataset `data`. Returns what the command printed."""
    launch = ros.launch(
        "sim.launch", dataset="data", rig=true_rig, ideal=ideal, station=False, window=False
    )
    eventually(lambda: topics.STATE in ros.published())
    hand = ros.python("tests.support.hand")
    command = ros.python("mime_collect.cli", "calibrate", "--dataset", "data", "--rig", given_rig)

    def press_until(words):
        while words not in ros.output(command):
            assert command.poll() is None, ros.output(command)
            time.sleep(0.6)
            (ros.folder / "next").write_text("press torso_left ok")
            (ros.folder / "next").rename(ros.folder / "do")

    press_until("Guide the arms")  # enables the robot and its grippers on the way
    press_until("One moment. Working")  # OK does nothing until enough has been seen
    said = ros.finish(command)
    ros.stop(hand)
    ros.stop(launch)
    return said
