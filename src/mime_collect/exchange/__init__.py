"""Data in and out: other formats, and other stations."""
