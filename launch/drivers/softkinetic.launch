<launch>
  <arg name="namespace"/>
  <arg name="serial" default=""/>
  <node pkg="softkinetic_camera" type="softkinetic_bringup_node" name="$(arg namespace)" args="0" respawn="true" respawn_delay="2">
    <param name="use_serial" value="$(eval serial != '')"/>
    <param name="serial" value="$(arg serial)" type="str"/>
  </node>
</launch>
