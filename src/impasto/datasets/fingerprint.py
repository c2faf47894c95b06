"""Telling one collection of files from another by their contents, without reading them all."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

MAX_FILES = 5_000
"""Of a larger collection, about this many files are looked at, evenly spread."""
PROBE_BYTES = 4096


def fingerprint(collections: Iterable[Sequence[Path]]) -> str:
    """A short digest of the files' sizes and middles. It stays the same when their folders move."""
    digest = hashlib.sha256()
    for paths in collections:
        stride = max(len(paths) // MAX_FILES, 1)
        for probe in sorted(map(_probe, paths[::stride])):
            digest.update(probe)
    return digest.hexdigest()[:12]


def _probe(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            file.seek(max(size - PROBE_BYTES, 0) // 2)
            return size.to_bytes(8) + file.read(PROBE_BYTES)
    except OSError:
        # A label file may list a picture that is missing. It is reported when it is drawn.
        return b""
