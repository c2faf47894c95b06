"""Paths as callers give them."""

import os
from collections.abc import Sequence
from pathlib import Path

AnyPath = str | os.PathLike[str]
AnyPaths = AnyPath | Sequence[AnyPath]


def as_paths(places: AnyPaths) -> list[Path]:
    return [Path(places)] if isinstance(places, str | os.PathLike) else list(map(Path, places))


def own_name(folder: Path) -> str:
    """The name of a folder, also when it is given as "."."""
    return Path(os.path.normpath(folder.absolute())).name
