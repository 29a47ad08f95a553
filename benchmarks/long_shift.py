"""Calibrates the simulated rig and runs a long shift, watching each node's memory, threads and files.

Every other task is replayed hands-off. Meanwhile staff rename a task, delete a demo and fill the
loader's cache, once in each period. Then `mime run` stores a policy's rollouts in the same dataset.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict

import numpy as np
import psutil

from benchmarks.common import print_table
from benchmarks.datasets import CAMERAS
from mime_collect import Dataset
from mime_collect.frame_dataset import FrameDataset
from mime_collect.policy.protocol import listen
from mime_collect.quality.assessment import Assessor
from mime_collect.study.corrections import delete_demos, rename_task
from mime_collect.study.verify import verify
from tests.support.live_calibration import calibrate_by_buttons
from tests.support.live_run import LiveRig
from tests.support.ros import RosSandbox
from tests.support.servers import running

NODES = ("mime_recorder", "mime_station", "mime_sim")
PERIODS = 6
MOVING = "The policy is moving"
# Of a simulator that cannot keep up. They would have each replay discarded.
OF_LOAD = "[slow-camera, dropped-frames, clock, joint-gap, gripper-gap]"


def usage(process):
    return process.memory_info().rss // 10**6, process.num_threads(), process.num_fds()


def peaks(launch, until):
    """Each node's most megabytes, threads and open files."""
    readings = defaultdict(list)
    while not readings or time.monotonic() < until:
        time.sleep(2)
        assert launch.poll() is None, "the launch has ended"
        for process in psutil.Process(launch.pid).children():
            for name in (name for name in NODES if f"__name:={name}" in process.cmdline()):
                readings[name].append(usage(process))
    return [" / ".join(str(max(column)) for column in zip(*readings[name])) for name in NODES]


def staff_work(dataset, period):
    demos = dataset.select(complete=True)
    if not demos:
        return
    FrameDataset(demos[-1:], CAMERAS, size=(120, 160))
    rename_task(dataset, demos[-1].task, f"renamed-{period}", "staff")
    if len(demos) > 1:
        delete_demos(dataset, demos[:1], "staff")


def turn_a_wrist(seen):
    return seen["observation.state"] + np.outer(np.arange(1, 9) / 100, np.eye(16)[6])


def run_rollouts(ros, task, episodes):
    """The megabytes, threads and open files of `mime run` in its first and its last episode."""
    rig, readings = LiveRig(ros), []
    with running(listen(turn_a_wrist, 0, name="turner")) as url:
        run = rig.run(url, f"--task={task}", f"--episodes={episodes}", "--participant=sim-expert")
        while run.poll() is None:
            screen = ros.output(run).strip().rpartition("\n")[2]
            time.sleep(3 if MOVING in screen else 0.4)
            if run.poll() is not None or not ros.output(run).strip().endswith(screen):
                continue
            if MOVING in screen:
                readings.append(usage(psutil.Process(run.pid)))
                print(f"episode {len(readings)}", flush=True)
                rig.do("press left ok")  # any button ends it
            elif "Stand clear" not in screen:
                rig.do("press torso_left ok")
        ros.finish(run)
    return readings[0], readings[-1]


def lost_after_sending(stream):
    """The simulator numbers each frame that it sends, and skips those that it is too late to draw."""
    numbers = stream.messages["sequence"]
    return int(numbers.max() - numbers.min()) + 1 - len(stream)


def outcome(dataset):
    demos = dataset.select(complete=True, rollouts=True)
    takes = [take for demo in demos for take in demo.takes]
    rollouts = [demo for demo in demos if demo.policy]
    assessor = Assessor(dataset.tasks, dataset)
    serious = Counter(f.check for demo in demos for f in assessor.findings(demo) if f.serious)
    images = [s for take in takes for s in take.streams.values() if s.kind in ("color", "depth")]
    return {
        "demos kept; deleted": f"{len(demos) - len(rollouts)}; {len(dataset.removed())}",
        "hands-off takes": sum(take.hands_off for take in takes),
        "rollouts; judged": f"{len(rollouts)}; {sum(d.succeeded is not None for d in rollouts)}",
        "demos of renamed tasks": sum(demo.task.startswith("renamed-") for demo in demos),
        "calibrated takes": f"{sum(bool(take.calibration) for take in takes)} of {len(takes)}",
        "frames stored": sum(map(len, images)),
        "frames missing": sum(stream.health.dropped for stream in images),
        "of those, sent by the simulator": sum(map(lost_after_sending, images)),
        "serious findings": dict(serious) or 0,
        "damaged files": len(verify(dataset)[1]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rollouts", type=int, default=15)
    given = parser.parse_args()
    period_s, rows = given.minutes * 60 / PERIODS, []
    with tempfile.TemporaryDirectory() as folder, RosSandbox(folder, quiet=True) as ros:
        print(calibrate_by_buttons(ros, "sim", "sim", ideal=False).splitlines()[-1], flush=True)
        dataset = Dataset(ros.folder / "data")
        replayed = [
            f"  {slug}:\n    hands_off: true\n    ignore_findings: {OF_LOAD}\n"
            for slug in list(dataset.tasks)[::2]
        ]
        dataset.layout.tasks.write_text("tasks:\n" + "".join(replayed))
        launch = ros.launch("sim.launch", dataset="data", demos=10**4, window=False)
        began = time.monotonic()
        for period in range(1, PERIODS + 1):
            staff_work(dataset, period)
            rows.append(
                [f"{period * period_s / 60:.3g}", *peaks(launch, began + period * period_s)]
            )
            print(*rows[-1], sep="   ", flush=True)
        ros.stop(launch)
        print_table(("minute; peak MB / threads / files", *NODES), rows)
        first, last = run_rollouts(ros, dataset.select(complete=True)[-1].task, given.rollouts)
        print(f"MB, threads and files of mime run: {first} at first, and {last} at last")
        deaths = ros.output(launch).count("process has died")
        for what, figure in {**outcome(dataset), "node deaths": deaths}.items():
            print(f"{what}: {figure}")


if __name__ == "__main__":
    main()
