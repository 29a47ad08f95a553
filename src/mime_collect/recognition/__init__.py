"""Which task a joint trajectory shows: section 4.1 of the MIME paper, and a better classifier."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mime_collect.recognition.dtw import DtwClassifier
    from mime_collect.recognition.lstm import LstmClassifier
    from mime_collect.recognition.rocket import RocketClassifier

__all__ = ["DtwClassifier", "LstmClassifier", "RocketClassifier"]
METHODS = {"dtw": "DtwClassifier", "lstm": "LstmClassifier", "rocket": "RocketClassifier"}


def __getattr__(name: str) -> Any:
    # Each brings its own heavy library, so only the one asked for is loaded.
    for module, classifier in METHODS.items():
        if classifier == name:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
