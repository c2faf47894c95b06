"""The exceptions that Impasto raises, and the checks that raise them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from typing import Any


class ImpastoError(Exception):
    """Bad input, or something missing. The message is one line that says what to mend."""

    def __init__(self, cause: str, file: str | PathLike[str] | None = None) -> None:
        super().__init__(cause if file is None else f"{file}: {cause}")
        self.cause, self.file = cause, file


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during an optimisation. `so_far` is what the call would have returned by then."""

    def __init__(self, so_far: Any) -> None:
        super().__init__()
        self.so_far = so_far


@contextmanager
def naming(file: str | PathLike[str]) -> Iterator[None]:
    """Report what goes wrong in the block as an `ImpastoError` about `file`."""
    try:
        yield
    except ImpastoError as error:
        if error.file is not None:
            raise
        raise ImpastoError(error.cause, file) from error
    except OSError as error:
        raise ImpastoError(error.strerror or str(error), file) from error


def check_range(option: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise ImpastoError(f"{option} must lie between {lowest} and {highest}, not {value}")


def check_ranges(options: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    """An option that is None has no range."""
    for name, (lowest, highest) in ranges.items():
        if (value := getattr(options, name)) is not None:
            check_range(name, value, lowest, highest)


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ImpastoError(f"{option} is one of {', '.join(choices)}, not {value!r}")


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImpastoError(
            f"{error.name} is missing; in Impasto's folder, run: pip install '.[{extra}]'"
        ) from error
