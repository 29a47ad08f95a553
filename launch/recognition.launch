<launch>
  <arg name="dataset" doc="The dataset whose takes are asked about."/>
  <arg name="model" doc="A folder from `mime recognize train`."/>
  <arg name="live_model" default="" doc="An lstm for the running guess, if the model is not one."/>

  <node pkg="mime_collect" type="recognition" name="mime_recognition" output="screen" required="true">
    <param name="folder" command="pwd"/>
    <param name="dataset" value="$(arg dataset)" type="str"/>
    <param name="model" value="$(arg model)" type="str"/>
    <param name="live_model" value="$(arg live_model)" type="str"/>
  </node>
</launch>
