"""Recognition results as a table and as pictures."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from mime_collect.learning.estimates import in_words
from mime_collect.learning.plots import draw_against_data, new_plot


def table(results: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    methods = results["methods"]
    tasks = next(iter(methods.values()))["by_task"]
    rows = [
        [task, *(in_words(m["estimates_by_task"][task], ".0%") for m in methods.values())]
        for task in tasks
    ]
    rows.append(["all", *(in_words(m["estimate"], ".1%") for m in methods.values())])
    return ["correct (95% interval) of demos", *methods], rows


def draw_figures(results: dict[str, Any], folder: Path) -> list[Path]:
    """A confusion matrix for each method (the paper's Figure 4), and accuracy against data."""
    paths, simulated = [], results["simulated"]
    for method, scores in results["methods"].items():
        counts, tasks = np.array(scores["confusion"]), scores["tasks"]
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        paths.append(folder / f"confusion-{method}.png")
        title = f"{method}, first seed: {counts.trace()} of {counts.sum()} correct"
        with new_plot(paths[-1], title, simulated, (7.5, 7)) as axes:
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            axes.set_xticks(range(len(tasks)), tasks, rotation=90)
            axes.set_yticks(range(len(tasks)), tasks)
            axes.set(xlabel="Predicted task", ylabel="True task")
            for row, column in zip(*np.nonzero(counts)):
                ink = "white" if shares[row, column] > 0.5 else "black"
                axes.text(
                    column, row, counts[row, column], ha="center", va="center", color=ink, size=8
                )
    curves = {
        method: scores["estimates_by_fraction"]
        for method, scores in results["methods"].items()
        if len(scores.get("estimates_by_fraction", ())) > 1
    }
    if curves:
        paths.append(folder / "accuracy-by-data.png")
        with new_plot(paths[-1], "Task recognition", simulated) as axes:
            draw_against_data(axes, curves)
            axes.set(ylim=(0, 1.02))
            axes.set(ylabel=f"Accuracy on {results['demos']['test']} demos, 95% interval")
            axes.yaxis.set_major_formatter("{x:.0%}")
    return paths
