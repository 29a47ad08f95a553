"""Publishes `RIG`'s topics live. Depth pixel (0, 0) counts the frames."""

import sys
import time

import rospy
from sensor_msgs.msg import Image, JointState

from tests.support.messages import image, joint_state
from tests.support.takes import depth_map, picture, swing

rospy.init_node("player")
color, depth = (
    rospy.Publisher(f"/head/{part}", Image, queue_size=100) for part in ("color", "depth")
)
joints = rospy.Publisher("/robot/joint_states", JointState, queue_size=100)
for index in range(9000):
    if rospy.is_shutdown():
        break
    counted = depth_map(index)
    counted[0, 0] = index
    for publisher, message in (
        (color, image(picture(index), (sys.argv[1:] or ["rgb8"])[0])),
        (depth, image(counted, "16UC1")),
        (joints, joint_state(0, swing([index / 30])[0])),
    ):
        message.header.stamp = rospy.Time.now()
        publisher.publish(message)
    time.sleep(1 / 30 - time.monotonic() % (1 / 30))
