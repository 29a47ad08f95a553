"""One look for every plot, drawn without a display."""

from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from matplotlib.figure import Figure


@contextmanager
def new_plot(
    path: Path, title: str, simulated: bool, inches: tuple[float, float] = (6.4, 4.2), rows: int = 1
) -> Iterator[Any]:
    """Axes to draw on, which are then saved. A plot of simulated data says so."""
    figure = Figure(figsize=inches, layout="constrained")
    figure.suptitle(title + " (simulated data)" * simulated)
    yield figure.subplots(rows, sharex=True)
    figure.savefig(path, dpi=110)
