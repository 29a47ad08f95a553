"""From a press to the new picture on /robot/xdisplay, on the simulated rig with three cameras recording."""

import os
import tempfile
import time

import numpy as np
import rospy
from sensor_msgs.msg import Image

from benchmarks.common import print_table
from mime_collect.baxter import topics
from mime_collect.ros.messages import baxter_type
from tests.support.operator import Operator
from tests.support.ros import RosSandbox, eventually

# One pixel, whose colour is the screen's tone.
_TITLE_BAND = slice(70 * 1024 * 3, 71 * 1024 * 3, 1024 * 3)


def main():
    pressed, screens, latencies, verdicts = [], [], [], []
    with tempfile.TemporaryDirectory() as folder, RosSandbox(folder, quiet=True) as ros:
        os.environ.update(ros.env)
        ros.launch("sim.launch", dataset="data", demos=0, window=False)
        eventually(lambda: topics.STATE in ros.published())
        person = Operator(quiet=True)
        navigator = topics.NAVIGATOR_STATE.format("torso_left"), baxter_type("NavigatorState")
        rospy.Subscriber(
            *navigator,
            lambda m: m.buttons[0] and pressed.append(time.monotonic()),
            tcp_nodelay=True,
        )
        rospy.Subscriber(
            topics.DISPLAY,
            Image,
            lambda m: screens.append((time.monotonic(), m.data[_TITLE_BAND])),
            buff_size=2**24,
        )
        person.sign_in("sim-expert")
        for _ in range(10):
            person.until("robot")
            time.sleep(10)
            recording, pressed[:] = screens[-1][1], []
            person.press()
            person.expect("keep")
            verdicts.append(time.monotonic() - pressed[0])
            time.sleep(0.3)
            latencies.append(
                next(at for at, tone in screens if at > pressed[0] and tone != recording)
                - pressed[0]
            )
            person.press("back")
    rows = [("press to new screen", latencies), ("stop to findings on screen, 10 s take", verdicts)]
    print_table(
        ["simulated rig", "median ms", "worst ms"],
        [(n, f"{np.median(v) * 1e3:.0f}", f"{max(v) * 1e3:.0f}") for n, v in rows],
    )


if __name__ == "__main__":
    main()
