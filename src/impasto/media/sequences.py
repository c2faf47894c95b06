"""Image sequences, which are named by a pattern such as in_%04d.png."""

import os
import re
from pathlib import Path

from impasto.media.formats import PICTURE_SUFFIXES

_NUMBER = re.compile(r"%(0\d)?d")


def is_pattern(path: Path) -> bool:
    """A file that really has such a name is that file."""
    numbered = path.suffix.lower() in PICTURE_SUFFIXES and len(_NUMBER.findall(path.stem)) == 1
    return numbered and not os.path.lexists(path)


def frame_path(pattern: Path, number: int) -> Path:
    return pattern.with_name(_NUMBER.sub(lambda found: found[0] % number, pattern.name))


def frames_of(pattern: Path) -> dict[int, Path]:
    """The files that fit, by their numbers, in order."""
    before, _, after = _NUMBER.split(pattern.name)
    name = re.compile(f"{re.escape(before)}([0-9]{{1,18}}){re.escape(after)}")
    paths = pattern.parent.iterdir() if pattern.parent.is_dir() else ()
    found = {path: int(parts[1]) for path in paths if (parts := name.fullmatch(path.name))}
    return dict(sorted((n, path) for path, n in found.items() if path == frame_path(pattern, n)))


def files_of(path: Path) -> list[Path]:
    """The files that a name stands for: itself, or those of an image sequence that exist."""
    return list(frames_of(path).values()) if is_pattern(path) else [path]


def without_number(pattern: Path) -> Path:
    """in_%04d.png as in.png."""
    return pattern.with_stem(_NUMBER.sub("", pattern.stem).strip("_-. ") or "frames")
