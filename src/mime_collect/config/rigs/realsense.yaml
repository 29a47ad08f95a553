# A Kinect on the head and a RealSense on each wrist, through this package's node or realsense-ros.
# To start the wrist drivers with `drivers:=true`, copy this file and fill in the serial numbers.
rate_hz: 30
cameras:
  head:
    color: /camera/rgb/image_color
    depth: /camera/depth_registered/image_raw
    driver: freenect
  left_wrist:
    color: /left_wrist/color/image_raw
    depth: /left_wrist/aligned_depth_to_color/image_raw
    driver: realsense
    serial:
  right_wrist:
    color: /right_wrist/color/image_raw
    depth: /right_wrist/aligned_depth_to_color/image_raw
    driver: realsense
    serial:
