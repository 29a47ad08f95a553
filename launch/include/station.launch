<launch>
  <!-- The nodes that the real robot, the simulated rig and a replay have in common. -->
  <arg name="driver"/>
  <arg name="record_bag" default=""/>

  <node pkg="mime_collect" type="recorder" name="mime_recorder" output="screen" respawn="true" respawn_delay="1"/>
  <node pkg="mime_collect" type="station" name="mime_station" output="screen" respawn="true" respawn_delay="1">
    <param name="driver" value="$(arg driver)"/>
  </node>
  <node pkg="mime_collect" type="session_bag" name="mime_session_bag" output="screen"
        if="$(eval record_bag != '')"/>
</launch>
