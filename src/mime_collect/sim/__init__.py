"""A simulated Baxter with its cameras, table scenes and a scripted demonstrator. No ROS here."""
