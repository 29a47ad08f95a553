"""Passes the line in the file `do` to the simulated rig. For `report`, it prints the joints."""

import time
from pathlib import Path

import rospy
from std_msgs.msg import String

from mime_collect.capture.rig import RobotTopics
from mime_collect.ros import names
from mime_collect.ros.robot_listener import RobotListener
from tests.support.ros import eventually

rospy.init_node("hand")
robot = RobotListener(RobotTopics())
hand = rospy.Publisher(names.SIM_INPUT, String, queue_size=5)
order = Path("do")
eventually(lambda: hand.get_num_connections() and robot.status().joints_age_s < 1)
while not rospy.is_shutdown():
    if order.exists():
        print(*robot.status().joints) if order.read_text() == "report" else hand.publish(
            order.read_text()
        )
        order.unlink()
    time.sleep(0.02)
