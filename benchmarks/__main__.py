"""Runs every benchmark that has peers or a target, one after another."""

import os
import subprocess
import sys
from pathlib import Path

LEROBOT = os.environ.get("MIME_LEROBOT_PYTHON")
PYTHON_38 = Path(__file__).parents[1] / ".venv38/bin/python"  # scripts/test makes it
ALONE = ("--seconds=30", "--peer-seconds=0")


def run(name, *options, python=sys.executable):
    print(f"\n== {name} {' '.join(options)}", flush=True)
    subprocess.run([python, "-m", f"benchmarks.{name}", *options], check=True)


run("recording")
run("recording", "--cameras=6", *ALONE)
run("recording", "--paper-rig", *ALONE)
if PYTHON_38.exists():
    print("\nOn Python 3.8:")
    run("recording", *ALONE, python=PYTHON_38)
run("reading", *[f"--lerobot-python={LEROBOT}"] * bool(LEROBOT))
for benchmark in ("station", "review", "quality", "dtw", "recognition", "interfaces"):
    run(benchmark)
