"""Which files are Impasto's own results, where nothing else can tell them from originals.

That is so in an output folder that lies within an input folder. A result is noted as an empty file
in the cache, named by the hash of its contents. Without its note it counts as an original.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from impasto.media.files import cache_folder


def note_result(path: Path) -> None:
    with suppress(OSError):
        note = _note_of(path)
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.touch()


def is_noted_result(path: Path) -> bool:
    try:
        return _note_of(path).exists()
    except OSError:
        return False


def _note_of(path: Path) -> Path:
    with path.open("rb") as file:
        return cache_folder() / "results" / hashlib.file_digest(file, "sha256").hexdigest()
