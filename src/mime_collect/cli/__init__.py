"""`mime`: parses, calls the library, prints. Commands import what they need when they run."""
