"""Finding files, and writing them so that nothing is lost."""

import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from impasto.errors import ImpastoError, naming

DRAFTS = ".impasto-*.part"


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Files with one of `suffixes` at any depth, in order, leaving out hidden ones."""

    def refuse(error: OSError) -> None:
        raise ImpastoError(error.strerror or str(error), error.filename)

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise ImpastoError("already exists; --force replaces it", path)


def refuse_input(output: Path, source: Path) -> None:
    if output.exists() and source.exists() and output.samefile(source):
        raise ImpastoError("is an input, and is never overwritten", output)


def unused_name(path: Path) -> Path:
    """`path`, or if that is taken the first free one of NAME-2, NAME-3 and so on."""
    names = chain([path], (path.with_stem(f"{path.stem}-{number}") for number in count(2)))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def written_atomically(path: Path, *, force: bool) -> Iterator[Path]:
    """Give a hidden draft beside `path`, which takes its name only if the block succeeds.

    The draft is made on entry, so a folder that cannot be written fails before any long work.
    """
    if not force:
        refuse_existing(path)
    draft = path.with_name(DRAFTS.replace("*", secrets.token_hex(6)))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
    except OSError as error:
        cause = "a file is in its way" if isinstance(error, FileExistsError) else error.strerror
        raise ImpastoError(f"cannot write in that folder ({cause})", path) from error
    try:
        with naming(path):
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if not force:
                refuse_existing(path)
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
