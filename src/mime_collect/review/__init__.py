"""The Qt reviewer, and the report on a dataset. No ROS here."""
