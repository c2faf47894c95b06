"""What networks have said of files, kept on disk under a hash of each file's contents."""

import hashlib
import io
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from impasto.errors import ImpastoError, errors_about
from impasto.media.files import cache_folder
from impasto.progress import Report


def cached(
    paths: Sequence[Path],
    question: object,
    answer: Callable[[list[Path]], Iterable[np.ndarray]],
    report: Report,
    note: str,
) -> list[np.ndarray]:
    """An array for each path. `answer` is asked only about new files, and only if there are any.

    The `repr` of `question` must differ wherever the answers could.
    """
    file = cache_folder() / "answers.sqlite"
    keys = [_key(path, question) for path in paths]
    with errors_about(file):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as store:
            store.execute("PRAGMA journal_mode = WAL")
            store.execute("PRAGMA synchronous = NORMAL")
            store.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, value BLOB)")

            def stored(key: bytes) -> tuple[bytes]:
                return store.execute("SELECT value FROM answers WHERE key = ?", (key,)).fetchone()

            new = {key: path for key, path in zip(keys, paths, strict=True) if not stored(key)}
            answers = answer(list(new.values())) if new else ()
            for done, (key, array) in enumerate(zip(new, answers, strict=True), 1):
                buffer = io.BytesIO()
                np.save(buffer, array)
                store.execute("REPLACE INTO answers VALUES (?, ?)", (key, buffer.getvalue()))
                report(done / len(new), note)
            return [np.load(io.BytesIO(stored(key)[0])) for key in keys]
    except sqlite3.Error as error:
        raise ImpastoError(f"{error}; it is only a cache, and can be deleted", file) from error


def _key(path: Path, question: object) -> bytes:
    """The SHA-256 of the question and then the file's contents."""
    digest = hashlib.sha256(repr(question).encode())
    with errors_about(path), path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).digest()
