"""Cloning results as a table and as pictures."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from mime_collect.arrays import Image
from mime_collect.baxter.grippers import SHUT_BELOW
from mime_collect.baxter.joints import SIDES
from mime_collect.baxter.trajectory import Trajectory
from mime_collect.cloning.warping import fingertip_frames
from mime_collect.dataset.camera import Camera
from mime_collect.learning.estimates import in_words
from mime_collect.learning.plots import draw_against_data, new_plot

_MEASURES = {  # each one's label and style
    "success": ("success", ".0%"),
    "grasped": ("grasps made", ".0%"),
    "grasp_cm": ("at the grasp, median cm", ".1f"),
    "grasp_timing_s": ("gripper timing, median s", ".2f"),
    "fingertips_cm": ("fingertips, cm", ".1f"),
    "mse": ("MSE, rad²", ".4f"),
    "mse_min": ("MSE, nearest truth", ".4f"),
}


def table(results: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The paper's Table 2 and success by task, then all measures, then the ablations."""
    methods = list(results["methods"].values())
    rows = []

    def add(measure: str, of_what: str, found: list[dict[str, Any]]) -> None:
        label, style = _MEASURES[measure]
        if any(measure in one for one in found):
            rows.append([f"{label}: {of_what}", *(in_words(o.get(measure), style) for o in found)])

    for measure in ("mse", "success"):
        for task in sorted(methods[0]["by_task"]):
            add(measure, task, [method["by_task"][task]["measures"] for method in methods])
    for measure in ("mse", "success"):
        for name in dict.fromkeys(name for method in methods for name in method["ablations"]):
            add(measure, name.replace("_", " "), [m["ablations"].get(name, {}) for m in methods])
    for measure in reversed(_MEASURES):
        add(measure, "all", [method["measures"] for method in methods])
    return ["(95% interval) of demos", *results["methods"]], rows


def draw_figures(results: dict[str, Any], folder: Path) -> list[Path]:
    """The paper's Figure 6, where there is more than one amount of data."""
    curves = {
        name: m["by_fraction"]
        for name, m in results["methods"].items()
        if len(m.get("by_fraction", ())) > 1
    }
    if not curves:
        return []
    with new_plot(folder / "mse-by-data.png", "Behaviour cloning", results["simulated"]) as axes:
        draw_against_data(axes, curves)
        axes.set(ylim=(0, None))
        axes.set(ylabel=f"MSE (rad²) on {results['demos']['test']} demos, 95% interval")
    return [folder / "mse-by-data.png"]


def draw_in_scene(
    path: Path, rgb: Image, camera: Camera | None, paths: dict[str, Trajectory], simulated: bool
) -> None:
    """Fingertip paths side by side: in the `camera`'s picture, or without one as seen from above."""
    title = "Fingertips, with dots where the gripper is closed"
    with new_plot(path, title, simulated, (5.5 * len(paths), 4.8), columns=len(paths)) as panels:
        for axes, (name, trajectory) in zip(np.atleast_1d(panels), paths.items()):
            tips = fingertip_frames(trajectory.joints)[..., :3, 3]
            places = camera.project(tips, 0) if camera else tips[..., [1, 0]]
            for hand, side in enumerate(SIDES):
                (line,) = axes.plot(*places[:, hand].T, label=side)
                if trajectory.grippers is not None:
                    shut = trajectory.grippers[:, hand] < SHUT_BELOW
                    axes.plot(*places[shut, hand].T, ".", color=line.get_color())
            axes.set(title=name, aspect="equal")
            axes.legend(loc="upper right")
            if camera:
                axes.imshow(rgb)
                axes.set(
                    xlim=(0, rgb.shape[1] - 1), ylim=(rgb.shape[0] - 1, 0), xticks=[], yticks=[]
                )
            else:
                axes.set(xlim=(0.9, -0.9), ylim=(0, 1.3), xlabel="y (m)", ylabel="x (m)")
