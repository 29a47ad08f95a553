"""Figures for a whole command, and for a call in this process."""

import statistics
import subprocess
import sys
import time
from typing import NamedTuple

# Through a small parent, since a child's peak starts from its parent's size.
_MEASURED = """
import resource, subprocess, sys
command = [sys.executable, "-m", "mime_collect.cli", *sys.argv[1:]]
subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the peak of its largest process

    def __str__(self):
        return f"{self.seconds:.1f} s"


def mime(*arguments, elapsed=False):
    """In CPU seconds of all its processes, or `elapsed` ones for a command that waits."""
    command = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
    began = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    cpu_s, kilobytes = map(float, result.stdout.split())
    return Cost(time.perf_counter() - began if elapsed else cpu_s, kilobytes / 1000)


def call(work, repeats=5):
    """The median CPU time."""
    used_s = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        used_s.append(time.process_time() - began)
    return milliseconds(statistics.median(used_s) * 1000)


def call_each(work, items):
    waiting = iter(items)
    return call(lambda: work(next(waiting)), len(items))


def milliseconds(count):
    return f"{count:.1f} ms" if count < 10 else f"{count:,.0f} ms"
