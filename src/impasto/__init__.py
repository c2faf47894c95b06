"""Turn photos and video into paintings in an artist's style."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from impasto.errors import ImpastoError, Interrupted

if TYPE_CHECKING:
    from impasto.masks.subject import importance
    from impasto.painting.painter import Painter, paint

__all__ = ["ImpastoError", "Interrupted", "Painter", "importance", "paint"]

# Imported on first use: torch takes seconds, and `impasto --help` has no need of it.
_HOMES = {"importance": "masks.subject", "Painter": "painting.painter", "paint": "painting.painter"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'impasto' has no attribute {name!r}")
    return getattr(import_module(f"impasto.{_HOMES[name]}"), name)
