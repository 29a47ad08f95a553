"""Times every command, service and public Python call, on small and large inputs."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.common import print_table

PARTS = ("takes", "datasets", "recognition", "cloning", "services")


def run(name):
    """A part's `measure` yields its rows for one of its `CASES`."""
    part, columns = import_module(f"benchmarks.interfaces.{name}"), []
    for case, arguments in part.CASES.items():
        columns.append({})
        with tempfile.TemporaryDirectory() as folder:
            for row, figure in part.measure(Path(folder), *arguments):
                print(f"  {case}, {row}: {figure}", flush=True)
                columns[-1][row] = figure
    rows = [[row, *(column.get(row, "") for column in columns)] for row in columns[0]]
    print_table([name, *part.CASES], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    for name in parser.parse_args().parts:
        run(name)
