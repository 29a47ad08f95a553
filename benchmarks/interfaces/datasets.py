"""Demos of one tiny take each, so that the cost is in their number."""

from benchmarks.datasets import tiny_demos
from benchmarks.interfaces.timing import call, mime
from mime_collect import Dataset

CASES = {f"{count:,}": (count,) for count in (10, 1000, 20000)}


def measure(folder, count):
    demo = tiny_demos(data := folder / "data", count)
    yield "list, first time", mime("list", data)
    yield "list", mime("list", data)
    yield "roster add", mime("roster", "add", data, "someone new")
    yield "roster list", mime("roster", "list", data)
    yield "roster remove", mime("roster", "remove", data, "someone new")
    yield "verdict", mime("verdict", data, demo.id, "accept", "--reviewer", "benchmark")
    yield "report", mime("report", data, "-o", folder / "report.html")
    yield "verify", mime("verify", data)
    yield "recover", mime("recover", data)
    yield "merge", mime("merge", data, "--dataset", folder / "merged")
    yield "merge again", mime("merge", data, "--dataset", folder / "merged")
    yield "Dataset(), and every demo", call(lambda: list(Dataset(data)), 3)
    dataset = Dataset(data)
    yield "select() again", call(lambda: dataset.select(task="pour", status="pending"), 3)
    yield "dataset[id]", call(lambda: dataset[demo.id])
    yield "forget", mime("forget", "person 1", "--dataset", data, "--yes")
