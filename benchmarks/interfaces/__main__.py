"""Times every command, service, screen and public Python call, on small and large inputs."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

import cv2

from benchmarks.common import print_table
from benchmarks.interfaces.timing import Cost

PARTS = ("takes", "datasets", "recognition", "cloning", "policies", "screens", "services")


def column(part, case):
    """A part's `measure` yields its rows for one of its `CASES`."""
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for row, figure in part.measure(Path(folder), *part.CASES[case]):
            print(f"  {case}, {row}: {figure}", flush=True)
            figures[row] = figure
    if peaks := {row: cost.megabytes for row, cost in figures.items() if isinstance(cost, Cost)}:
        largest = max(peaks, key=peaks.get)
        figures["most memory"] = f"{peaks[largest]:,.0f} MB, {largest}"
    return figures


def run(name):
    part, began_s = import_module(f"benchmarks.interfaces.{name}"), sum(os.times()[:4])
    columns = [column(part, case) for case in part.CASES]
    rows = [[row, *(figures.get(row, "") for figures in columns)] for row in columns[0]]
    print_table([name, *part.CASES], rows)
    print(f"This part took {(sum(os.times()[:4]) - began_s) / 60:.1f} CPU minutes.\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    cv2.setNumThreads(1)  # idle threads spin, which would count as work
    for name in parser.parse_args().parts:
        run(name)
