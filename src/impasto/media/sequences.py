"""Image sequences, which are named by a pattern such as in_%04d.png."""

import os
import re
from pathlib import Path

from impasto.media.formats import PICTURE_SUFFIXES

_NUMBER = re.compile(r"%(0\d)?d")


def is_pattern(path: Path) -> bool:
    """Whether `path` names an image sequence. It does not if a file has that very name."""
    has_one_number = len(_NUMBER.findall(path.stem)) == 1
    return path.suffix.lower() in PICTURE_SUFFIXES and has_one_number and not os.path.lexists(path)


def frame_path(pattern: Path, number: int) -> Path:
    return pattern.with_name(_NUMBER.sub(lambda found: found[0] % number, pattern.name))


def frames_of(pattern: Path) -> dict[int, Path]:
    """Return the existing files that match `pattern`, keyed and sorted by frame number."""
    before, _, after = _NUMBER.split(pattern.name)
    name = re.compile(f"{re.escape(before)}([0-9]{{1,18}}){re.escape(after)}")
    paths = pattern.parent.iterdir() if pattern.parent.is_dir() else ()
    frames = {}
    for path in paths:
        if match := name.fullmatch(path.name):
            number = int(match[1])
            # The padding must match too: in_1.png is no frame of in_%04d.png.
            if path == frame_path(pattern, number):
                frames[number] = path
    return dict(sorted(frames.items()))


def files_of(path: Path) -> list[Path]:
    """The files that a name stands for: itself, or those of an image sequence that exist."""
    return list(frames_of(path).values()) if is_pattern(path) else [path]


def without_number(pattern: Path) -> Path:
    """Drop the frame number from a pattern, so that in_%04d.png becomes in.png."""
    return pattern.with_stem(_NUMBER.sub("", pattern.stem).strip("_-. ") or "frames")
