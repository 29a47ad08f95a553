"""The procedure that a participant follows by the robot's buttons and screen. No ROS here."""
