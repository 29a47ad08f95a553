"""A new study's folder."""

from __future__ import annotations

from pathlib import Path

from mime_collect.dataset.dataset import Dataset
from mime_collect.dataset.settings import NEW_SETTINGS, NEW_TASKS
from mime_collect.runtime.files import write_whole
from mime_collect.runtime.yaml_file import CONFIG_DIR


def set_up(folder: Path) -> dict[Path, bool]:
    """Make a dataset with files to edit. Says of each whether it is new; none is overwritten."""
    layout = Dataset.create(folder).layout
    templates = {
        layout.tasks: NEW_TASKS,
        layout.settings: NEW_SETTINGS,
        layout.root / "rig.yaml": CONFIG_DIR / "rigs/paper.yaml",
    }
    is_new = {path: not path.exists() for path in templates}
    for path, template in templates.items():
        if is_new[path]:
            write_whole(path, template.read_bytes())
    return is_new
