"""Collect, review and learn from kinesthetic demonstrations on Baxter."""

from typing import TYPE_CHECKING, Any

from mime_collect.errors import MimeError

if TYPE_CHECKING:
    from mime_collect.dataset.dataset import Dataset

__all__ = ["Dataset", "MimeError"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `mime --help` does not wait for NumPy.
    if name == "Dataset":
        from mime_collect.dataset.dataset import Dataset

        return Dataset
    raise AttributeError(f"module 'mime_collect' has no attribute {name!r}")
