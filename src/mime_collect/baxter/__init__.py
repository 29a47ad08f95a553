"""What is true of every Baxter. Nothing here does I/O."""
