"""From the messages of a rig, live or in a bag, to takes."""
