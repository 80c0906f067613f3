"""Personalised music emotion prediction and speech emotion clustering.

The jobs are in `pmer.speech` and `pmer.music`; docs/python.md shows them. Names load on first
use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pmer.errors import PmerError

if TYPE_CHECKING:
    from pmer import music, speech
    from pmer.io.audio import Sound
    from pmer.io.columns import columns
    from pmer.loading import load

__version__ = "0.2.0"
__all__ = ["PmerError", "Sound", "columns", "load", "music", "speech"]

_HOMES = {"Sound": "pmer.io.audio", "columns": "pmer.io.columns", "load": "pmer.loading"}


def __getattr__(name: str) -> Any:
    if name in ("music", "speech"):
        return import_module(f"pmer.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'pmer' has no attribute {name!r}")
