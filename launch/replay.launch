<launch>
  <arg name="dataset" doc="A copy of the dataset as it was when the session began."/>
  <arg name="bag" doc="A bag of a collection session."/>
  <arg name="rig" default="" doc="The session's rig; by default the shipped one that fits the bag."/>

  <!-- Runs while this file is read: it refuses a real Baxter before any parameter is set or node evicted. -->
  <param name="/mime/launch" type="yaml"
         command='$(find mime_collect)/scripts/nodes/preflight replay "--dataset=$(arg dataset)" "--bag=$(arg bag)" "--rig=$(arg rig)"'/>

  <node pkg="mime_collect" type="replay" name="mime_replay" output="screen" required="true"/>
  <include file="$(dirname)/include/station.launch">
    <arg name="driver" value="none"/>
  </include>
</launch>
