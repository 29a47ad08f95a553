"""Simulated demos with video of 160x120."""

from benchmarks.interfaces.timing import mime

CASES = {f"{count:,}": (count,) for count in (200, 1000)}


def measure(folder, count):
    data, model = folder / "data", folder / "model"
    yield "simulate", mime("simulate", data, "--per-task", count // 20, "--width", 160)
    yield "train, features included", mime("clone", "train", data, "-o", model)
    yield (
        "evaluate --model",
        mime("clone", "evaluate", data, "-o", folder / "test", "--model", model),
    )
    demo = ("--dataset", data, "--demo", "sim-0-00000-pour")
    yield "predict", mime("clone", "predict", model, "-o", folder / "path", *demo)
    if count == 200:
        yield "reproduce --repeats 0", mime("reproduce", data, "-o", folder / "all", "--repeats", 0)
