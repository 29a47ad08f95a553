# The MIME paper's rig: a Kinect on the head and a SoftKinetic DS325 on each wrist.
# To start the wrist drivers with `drivers:=true`, copy this file and fill in the serial numbers.
rate_hz: 30
cameras:
  head:
    color: /camera/rgb/image_color
    depth: /camera/depth_registered/image_raw
    driver: freenect
  left_wrist:
    color: /left_wrist/rgb/image_color
    depth: /left_wrist/depth/image_raw
    driver: softkinetic
    serial:
  right_wrist:
    color: /right_wrist/rgb/image_color
    depth: /right_wrist/depth/image_raw
    driver: softkinetic
    serial:
