"""Deleting a demo for good, with all that was made of it."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator

from mime_collect.dataset.storage.layout import DEMO_RECORD, TAKE_SUFFIX, Layout
from mime_collect.errors import MimeError
from mime_collect.runtime.files import open_lockable, try_lock


def erase(path: Path) -> None:
    """Delete a file or a folder if it is there. What a link to a take or a demo leads to goes too."""
    if path.is_symlink():
        if path.suffix == TAKE_SUFFIX or (path / DEMO_RECORD).exists():
            erase(path.resolve())
        path.unlink()
    elif path.is_dir():
        for child in list(path.iterdir()):
            erase(child)
        path.rmdir()
    else:
        path.unlink(missing_ok=True)


@contextmanager
def journals_locked(layout: Layout, demo_id: str) -> Iterator[None]:
    """Raises while the demo is being recorded."""
    journals = layout.journals_of(demo_id)
    with ExitStack() as locks:
        files = [locks.enter_context(open_lockable(journal, "r+b")) for journal in journals]
        if not all(map(try_lock, files)):
            raise MimeError(f"{demo_id} is being recorded; wait until that take has ended")
        yield


def erase_demo(layout: Layout, demo_id: str) -> None:
    """Delete a demo with its journals, trash and caches."""
    with journals_locked(layout, demo_id):
        for path in (
            *layout.journals.glob(f"{demo_id}.*"),
            layout.demo(demo_id),
            layout.trash / demo_id,
            layout.demo_cache(demo_id),
            layout.registration(demo_id),
        ):
            erase(path)
