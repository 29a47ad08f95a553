"""Runs every benchmark that has peers or a target, one after another."""

import os
import subprocess
import sys

LEROBOT = os.environ.get("MIME_LEROBOT_PYTHON")
for name, *options in (
    ["recording"],
    ["recording", "--cameras=6", "--seconds=30", "--peer-seconds=0"],
    ["recording", "--paper-rig", "--seconds=30", "--peer-seconds=0"],
    ["reading", *[f"--lerobot-python={LEROBOT}"] * bool(LEROBOT)],
    ["station"],
    ["review"],
    ["quality"],
    ["dtw"],
    ["recognition"],
    ["interfaces"],
):
    print(f"\n== {name} {' '.join(options)}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=True)
