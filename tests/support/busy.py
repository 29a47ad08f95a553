"""Does one job over and over, printing what is safely done, until it is killed."""

import sys
import time
from functools import partial
from itertools import count
from pathlib import Path

from mime_collect import Dataset
from mime_collect.calibration.recordings import store_recording
from mime_collect.capture.recorder import Recorder
from mime_collect.exchange.importing import find_sources, import_sources
from mime_collect.exchange.merging import merge
from mime_collect.quality.reviewer import Reviewer
from mime_collect.runtime.parallel import Workers
from mime_collect.study import corrections
from tests.support.messages import RIG, deliver, session
from tests.support.stored_files import any_calibration

job, dataset, source = sys.argv[1], Dataset(sys.argv[2]), Path(sys.argv[3])
if job == "cache":
    from mime_collect.frame_dataset import FrameDataset  # too slow to import for every job
if job in ("hands-off", "rollouts", "simulate"):
    from mime_collect.policy.policies import Policy
    from mime_collect.policy.schedule import Turn
    from mime_collect.sim.corpus import run_simulated, simulate
    from tests.station.test_replaying import Replaying
    from tests.station.test_rollouts import Run, turning
recorder, events, turns = Recorder(RIG), session(0.2), count(1)


def record(slowly):
    recorder.start(dataset.layout, dataset.begin_demo("pour", "ana").id)
    for event in events:
        deliver(recorder, [event])
        if slowly:
            time.sleep(0.003)
            recorder.recording.journal.flush()
    print(recorder.stop().demo_id)


def calibrate():
    calibration = any_calibration(store_recording(dataset.layout, source).name)
    calibration.save(dataset.layout)
    print(calibration.id)


def correct():
    demos, turn = dataset.select(), next(turns)
    if len(demos) > 1:
        corrections.rename_participant(dataset, demos[0].participant, f"name {turn}", "Bo")
        corrections.rename_task(dataset, demos[0].task, f"task-{turn}", "Bo")
        corrections.delete_demos(dataset, demos[:1], "Bo")
        print(demos[0].id)


def fill_cache():
    for path in dataset.layout.demo_caches.glob("*/*.frames-*"):
        path.unlink()
    FrameDataset(dataset.select(), size=(24, 32))


def replay():
    """It takes up whatever demo the last process left."""
    bench = Replaying(dataset, screen="worked")
    bench.press()
    bench.finished()
    print(bench.demo_id)


def simulate_both():
    seed = len(dataset.begun()) + next(turns)
    simulate(dataset, 1, seed, None, Workers(1), tasks=["push"], hands_off=True)
    print(*run_simulated(dataset, "push", [Turn(Policy(turning, name="net"), None)]))


def roll_out():
    run = Run(dataset, Turn(Policy(turning, name="net"), None))
    run.start()
    run.press("show", "left")
    demo_id = run.until("judge").demo
    run.press()
    print(demo_id)


work = {
    "record": partial(record, slowly=True),
    "save": partial(record, slowly=False),
    "import": lambda: list(import_sources(find_sources(source), dataset, workers=Workers(1))),
    "merge": lambda: merge(Dataset(source), dataset),
    "review": lambda: print(Reviewer(dataset, "Bo").reject(dataset[0])[0].id),
    "calibrate": calibrate,
    "correct": correct,
    "cache": fill_cache,
    "hands-off": replay,
    "rollouts": roll_out,
    "simulate": simulate_both,
}[job]
deliver(recorder, events)
print("ready")
while True:
    work()
