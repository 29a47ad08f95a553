"""The peer that labs write for themselves: message_filters, cv_bridge and gzip in HDF5."""

import sys
import threading

import h5py
import message_filters
import numpy as np
import rospy
from cv_bridge import CvBridge
from sensor_msgs.msg import Image, JointState

path, *image_topics = sys.argv[1:]
rospy.init_node("filters_h5py")
file, bridge, lock = h5py.File(path, "w"), CvBridge(), threading.Lock()


def append(name, row):
    if name not in file:
        file.create_dataset(
            name,
            (0, *row.shape),
            row.dtype,
            maxshape=(None, *row.shape),
            chunks=(1, *row.shape),
            compression="gzip",
            compression_opts=1,
        )
    file[name].resize(len(file[name]) + 1, axis=0)
    file[name][-1] = row


def store(*images):
    with lock:
        for topic, message in zip(image_topics, images if file else ()):
            append(f"{topic}/pixels", bridge.imgmsg_to_cv2(message))
            append(f"{topic}/stamp", np.array([message.header.stamp.to_nsec()]))
        if file and latest:
            append("joints", np.array(latest[0].position))


latest = []
rospy.Subscriber(
    "/robot/joint_states", JointState, lambda message: latest.__setitem__(slice(None), [message])
)
subscribers = [
    message_filters.Subscriber(topic, Image, queue_size=10, buff_size=2**24)
    for topic in image_topics
]
message_filters.ApproximateTimeSynchronizer(subscribers, 30, 0.02).registerCallback(store)
rospy.spin()
with lock:
    file.close()
