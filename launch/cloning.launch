<launch>
  <arg name="dataset" doc="The dataset whose human takes are asked about."/>
  <arg name="model" doc="A folder from `mime clone train`."/>
  <arg name="rig" default="paper" doc="Gives the head camera's topic, for a live scene."/>
  <arg name="clip_encoder" default="" doc="The folder or file of the model's clip encoder, when offline."/>
  <arg name="scene_encoder" default="" doc="The folder of the model's scene encoder, when offline."/>

  <node pkg="mime_collect" type="cloning" name="mime_cloning" output="screen" required="true">
    <param name="folder" command="pwd"/>
    <param name="dataset" value="$(arg dataset)" type="str"/>
    <param name="model" value="$(arg model)" type="str"/>
    <param name="rig" value="$(arg rig)" type="str"/>
    <param name="clip_encoder" value="$(arg clip_encoder)" type="str"/>
    <param name="scene_encoder" value="$(arg scene_encoder)" type="str"/>
  </node>
</launch>
