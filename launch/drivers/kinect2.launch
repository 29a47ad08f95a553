<launch>
  <arg name="namespace"/>
  <arg name="serial" default=""/>
  <include file="$(find kinect2_bridge)/launch/kinect2_bridge.launch">
    <arg name="base_name" value="$(arg namespace)"/>
    <arg name="sensor" value="$(arg serial)"/>
  </include>
</launch>
