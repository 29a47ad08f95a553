"""The loop from demo to policy, and seeing the table, on simulated demos of one task."""

from contextlib import closing
from functools import partial

import numpy as np

from benchmarks.datasets import multiply
from benchmarks.interfaces.timing import call, mime
from mime_collect import Dataset
from mime_collect.policy.protocol import RemotePolicy, listen
from mime_collect.scene import find_objects, match_objects
from tests.support.servers import running

CASES = {"160x120, 20 demos": (160, 20), "640x480, 8,000 demos": (640, 8000)}


def stay(seen):
    return [seen["observation.state"]] * 10


def measure(folder, width, demos):
    data, chosen = folder / "data", ("--task=push", f"--width={width}")
    yield "simulate --hands-off, one demo", mime("simulate", data, *chosen, "--hands-off")
    dataset = Dataset(data)
    demo = dataset[0]
    multiply(dataset, demo, demos)
    mime("list", data)  # which makes the index

    take = demo.robot[-1]
    head = take.cameras["head"]
    color, points = head.color[0], head.points(0)
    yield "an unopened take's objects(0)", call(lambda: demo.take(take.name).objects(0))
    yield "find_objects()", call(partial(find_objects, color, points, take.table))
    yield "match_objects()", call(partial(match_objects, take.objects(0), take.objects(-1)))
    yield "its joint_commands", call(lambda: demo.take(take.name).joint_commands)
    yield "its guided", call(lambda: demo.take(take.name).guided)

    with running(listen(stay, 0, name="stay")) as url:
        seen = {"observation.state": np.zeros(16), "observation.images.head": color}
        with closing(RemotePolicy(url)) as remote:
            yield "a request and its reply, both ends", call(partial(remote, seen), 50)
        trying = ("run", url, "--dataset", data, "--task=push", "--simulated", "--episodes=1")
        yield "run --simulated, one episode", mime(*trying)
        yield "the same with --take-over", mime(*trying, "--take-over")
    ids = [f"--demo={each.id}" for each in (demo, dataset[-1])]
    exporting = ("export", data, folder / "out", "--format=lerobot", "--rollouts", *ids)
    yield "export --rollouts, two demos", mime(*exporting)
    mime("roster", "add", data, "Ana")
    yield "edit demos", mime("edit", data, "demos", "copy-00001", "--participant=Ana", "--yes")
    yield "edit delete", mime("edit", data, "delete", "copy-00002", "--yes")
