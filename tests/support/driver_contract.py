"""What every driver must do, run as a node against the simulated rig. Argument: sdk or topics."""

import sys
import time

import rospy
from std_msgs.msg import String

from mime_collect.baxter.joints import HOME_RAD
from mime_collect.baxter.motion import Motion, is_at
from mime_collect.capture.rig import RobotTopics
from mime_collect.ros import names
from mime_collect.ros.drivers import make_driver
from mime_collect.ros.robot_listener import RobotListener
from tests.support.ros import eventually

rospy.init_node("contract")
status = RobotListener(RobotTopics()).status
hand = rospy.Publisher(names.SIM_INPUT, String, queue_size=5)
eventually(
    lambda: len(status().grippers) == len(status().cuffs) == 2 and hand.get_num_connections()
)
driver = make_driver(sys.argv[1])
eventually(lambda: driver.enable() or status().enabled)
time.sleep(0.5)

for side in ("left", "right"):
    assert status().grippers[side].needs_calibration
    driver.calibrate_gripper(side)
eventually(lambda: not any(gripper.needs_calibration for gripper in status().grippers.values()))
time.sleep(0.2)
driver.command_gripper("right", 20.0)
eventually(lambda: [gripper.position for gripper in status().grippers.values()] == [100, 20])

driver.command_head(0.6, 0.3)
eventually(lambda: status().head_pan > 0.59)
motion = Motion(driver, status(), HOME_RAD[None])
while not motion.step(time.monotonic(), status()):
    time.sleep(0.02)
assert is_at(status(), HOME_RAD)

hand.publish("estop on")
eventually(lambda: status().estop_pressed)
hand.publish("estop off")
eventually(lambda: not status().estop_pressed)
time.sleep(0.2)
driver.enable()
time.sleep(0.5)
assert status().stopped, "enabling must not reset a stopped robot"
eventually(lambda: driver.reset() or not status().stopped)
assert not status().enabled
eventually(lambda: driver.enable() or status().enabled)
print(f"{type(driver).__name__} keeps the contract")
