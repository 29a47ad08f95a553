"""Demos on disk: the format, how it is written safely, and how it is read."""
