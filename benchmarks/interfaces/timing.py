"""Figures for a whole command, and for a call in this process."""

import subprocess
import sys
import time

from benchmarks.common import median_ms

# Through a small parent, since a child's peak starts from its parent's size.
_PEAK_MEMORY = """
import resource, subprocess, sys
command = [sys.executable, "-m", "mime_collect.cli", *sys.argv[1:]]
subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def mime(*arguments):
    """Seconds, and the peak megabytes of its largest process."""
    command = [sys.executable, "-c", _PEAK_MEMORY, *map(str, arguments)]
    began = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return f"{time.perf_counter() - began:.2f} s, {int(result.stdout) / 1000:.0f} MB"


def call(work, repeats=5):
    return f"{median_ms(work, repeats):,.1f} ms"
