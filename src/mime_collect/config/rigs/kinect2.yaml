# A Kinect v2 on the head, through iai_kinect2, at 960x540. Add wrists as in the other rigs.
rate_hz: 30
cameras:
  head:
    color: /kinect2/qhd/image_color_rect
    depth: /kinect2/qhd/image_depth_rect
    driver: kinect2
