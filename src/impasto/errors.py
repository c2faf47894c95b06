"""The exceptions that Impasto raises, and the checks that raise them."""

import logging
import re
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from typing import Any

NOTICES = logging.getLogger("impasto")
"""The logger for what was left out of a job that otherwise went well."""
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
"""The signals that stop a job as Ctrl-C does. Windows has no SIGHUP."""


class ImpastoError(Exception):
    """Bad input, or something missing. The message is one line that says what to mend."""

    def __init__(self, cause: str, file: str | PathLike[str] | None = None) -> None:
        super().__init__(cause if file is None else f"{file}: {cause}")
        self.cause = cause
        self.file = file


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during an optimisation. `so_far` is what the call would have returned by then."""

    def __init__(self, so_far: Any) -> None:
        super().__init__()
        self.so_far = so_far


@contextmanager
def errors_about(file: str | PathLike[str] | None) -> Iterator[None]:
    """Report what goes wrong in the block as an `ImpastoError` about `file`."""
    try:
        yield
    except ImpastoError as error:
        if error.file is not None:
            raise
        raise ImpastoError(error.cause, file) from error
    except OSError as error:
        raise ImpastoError(error.strerror or str(error), file) from error


def cause_of(error: Exception) -> str:
    """One line for any failure. One that is not an `ImpastoError` is not blamed on the input."""
    if isinstance(error, ImpastoError):
        return error.cause
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    # torch's and OpenCV's allocators raise their libraries' general errors.
    speaks_of_memory = re.search("(out of|allocate|sufficient) memory", str(error))
    if isinstance(error, MemoryError) or speaks_of_memory:
        return "not enough memory; a smaller --size needs less"
    return f"Impasto failed on it ({type(error).__name__}: {error})"


def check_range(option: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise ImpastoError(f"{option} must lie between {lowest} and {highest}, not {value}")


def check_ranges(options: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Refuse a field of `options` that is outside its range. None, or a word like auto, passes."""
    for name, (lowest, highest) in ranges.items():
        if isinstance(value := getattr(options, name), int | float):
            check_range(name, value, lowest, highest)


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Report a failed import in the block with the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImpastoError(
            f"{error.name} is missing; in Impasto's folder, run: pip install '.[{extra}]'"
        ) from error


@contextmanager
def quiet(library: str) -> Iterator[None]:
    """Within the block, the logger of this `library` passes on only errors."""
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
