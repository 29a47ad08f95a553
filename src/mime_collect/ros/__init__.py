"""Nodes and robot drivers: thin, and the only code that imports ROS."""
