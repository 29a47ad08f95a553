"""One look for every plot, drawn without a display."""

from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np
from matplotlib.figure import Figure

from mime_collect.baxter.grippers import SHUT_BELOW
from mime_collect.baxter.joints import ARM, ARM_JOINTS
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.learning.estimates import Estimate


@contextmanager
def new_plot(
    path: Path,
    title: str,
    simulated: bool,
    inches: tuple[float, float] = (6.4, 4.2),
    rows: int = 1,
    columns: int = 1,
) -> Iterator[Any]:
    """Axes to draw on, which are then saved. A plot of simulated data says so."""
    figure = Figure(figsize=inches, layout="constrained")
    figure.suptitle(f"{title} (simulated data)" if simulated else title)
    yield figure.subplots(rows, columns, sharex=True)
    figure.savefig(path, dpi=110)


def draw_against_data(axes: Any, curves: Mapping[str, Mapping[str, Estimate]]) -> None:
    """Each method's estimates, by the fraction of the training data that it had."""
    for place, (method, curve) in enumerate(curves.items()):
        percents = np.array([float(fraction) * 100 for fraction in curve])
        value, low, high = np.array([(e["value"], e["low"], e["high"]) for e in curve.values()]).T
        aside = 0.7 * (place - (len(curves) - 1) / 2)  # so that no interval hides another
        bars = np.abs([value - low, high - value])
        axes.errorbar(percents + aside, value, bars, fmt="o-", ms=4, capsize=2, label=method)
    axes.set(xlabel="Training data used (%)", xticks=percents, xlim=(0, 105))
    axes.grid(axis="y", alpha=0.3)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def draw_trajectory(
    path: Path, trajectory: Trajectory, title: str, simulated: bool = False
) -> None:
    with new_plot(path, title, simulated, (8, 6), rows=2) as panels:
        for hand, (axes, (side, arm)) in enumerate(zip(panels, ARM.items())):
            axes.plot(trajectory.times, trajectory.joints[:, arm], label=ARM_JOINTS)
            axes.set(ylabel=f"{side.capitalize()} arm (rad)")
            if trajectory.grippers is not None:
                shut = trajectory.grippers[:, hand] < SHUT_BELOW
                shade = {"color": "0.9", "label": "closed", "transform": axes.get_xaxis_transform()}
                axes.fill_between(trajectory.times, 0, 1, where=shut, **shade)
        panels[0].legend(
            ncols=8, columnspacing=1, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False
        )
        panels[1].set(xlabel="Seconds")
