<launch>
  <arg name="namespace"/>
  <arg name="serial" default=""/>
  <include file="$(find freenect_launch)/launch/freenect.launch">
    <arg name="camera" value="$(arg namespace)"/>
    <arg name="device_id" value="$(arg serial)" if="$(eval serial != '')"/>
    <arg name="depth_registration" value="true"/>
    <arg name="respawn" value="true"/>
  </include>
</launch>
