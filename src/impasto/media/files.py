"""Finding files, and writing them so that nothing is lost."""

import os
import secrets
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from impasto.errors import ImpastoError, errors_about

TEMP_FILE_GLOB = ".impasto-*.part"
"""The glob pattern of the temporary files that `written_atomically` makes."""
MAX_NAME_BYTES = 255


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List the files at any depth that have one of `suffixes`, sorted and without hidden ones."""
    return sorted(path for path in all_files_under(folder) if path.suffix.lower() in suffixes)


def all_files_under(folder: Path) -> Iterator[Path]:
    """Yield every file at any depth that is not hidden. Links are followed unless they loop."""

    def refuse(error: OSError) -> None:
        raise ImpastoError(error.strerror or str(error), error.filename)

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        depth = len(here.relative_to(folder).parts)
        ancestors = [step.resolve() for step in (here, *here.parents[:depth])]
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".")
            and not any(step.is_relative_to((here / name).resolve()) for step in ancestors)
        ]
        yield from (here / name for name in names if not name.startswith("."))


def cache_folder() -> Path:
    return Path(os.environ.get("IMPASTO_CACHE") or user_cache_path("impasto"))


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise ImpastoError("already exists; --force replaces it", path)


def identity(file: Path | BinaryIO) -> object:
    """Return a key that is equal for one file on disk, however it is reached.

    That holds through links, on disks that ignore case, and for an open file such as a redirected
    standard input. A pipe, a socket or a buffer equals nothing else.
    """
    if not isinstance(file, Path):
        return _identity_of_open_file(file)
    try:
        state = file.stat()
    except OSError:
        return file.absolute()
    return (state.st_dev, state.st_ino) if state.st_ino else file.resolve()


def _identity_of_open_file(file: BinaryIO) -> object:
    try:
        state = os.fstat(file.fileno())
    except AttributeError, OSError, ValueError:
        return object()
    is_on_disk = stat.S_ISREG(state.st_mode) and state.st_ino
    return (state.st_dev, state.st_ino) if is_on_disk else object()


def refuse_input(outputs: Iterable[Path | BinaryIO], *inputs: Path | BinaryIO | None) -> None:
    """Raise if any of `outputs` is the same file as one of `inputs`."""
    read = {identity(file) for file in inputs if file is not None}
    for output in outputs:
        if identity(output) not in read:
            continue
        if isinstance(output, Path):
            raise ImpastoError("is an input, and is never overwritten", output)
        raise ImpastoError("the output is an input, and is never overwritten")


def with_ending(path: Path, ending: str) -> Path:
    """Replace the suffix with `ending`, and shorten the stem if the name would be too long."""
    stem = path.stem
    while stem and len(os.fsencode(stem + ending)) > MAX_NAME_BYTES:
        stem = stem[:-1]
    return path.with_name(stem + ending)


def unused_name(path: Path, label: str) -> Path:
    """Return the first free path among NAME.LABEL.SUFFIX, NAME.LABEL-2.SUFFIX and so on."""
    labels = chain([label], (f"{label}-{number}" for number in count(2)))
    names = (with_ending(path, f".{label}{path.suffix}") for label in labels)
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def written_atomically(path: Path, *, force: bool) -> Iterator[Path]:
    """Yield a temporary file (the draft), which is renamed to `path` if the block succeeds.

    The draft is made on entry, so a folder that cannot be written fails before any long work.
    """
    if not force:
        refuse_existing(path)
    draft = path.with_name(TEMP_FILE_GLOB.replace("*", secrets.token_hex(6)))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
    except OSError as error:
        cause = "a file is in its way" if isinstance(error, FileExistsError) else error.strerror
        raise ImpastoError(f"cannot write in that folder ({cause})", path) from error
    try:
        with errors_about(path):
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if not force:
                refuse_existing(path)
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
