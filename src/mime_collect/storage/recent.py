"""Keeps open files and decoders for a while, since making one costs more than a read."""

from __future__ import annotations

import os
import threading
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")


class Recent(Generic[T]):
    """One object for each of the latest few owners. It goes when its owner does, and is not forked."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._clear()
        if hasattr(os, "register_at_fork"):  # Windows does not fork
            os.register_at_fork(after_in_child=self._clear)

    def _clear(self) -> None:
        self._lock = threading.Lock()
        self._kept: WeakKeyDictionary[object, T] = WeakKeyDictionary()

    def borrow(self, owner: object) -> T | None:
        """Until it is kept again, another thread gets None."""
        with self._lock:
            return self._kept.pop(owner, None)

    def keep(self, owner: object, kept: T) -> None:
        with self._lock:
            self._kept[owner] = kept
            if len(self._kept) > self._limit:
                del self._kept[next(iter(self._kept))]  # the oldest
