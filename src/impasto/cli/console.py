"""What the command line shows. Names of files are text here, never markup or escape codes."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from impasto.errors import NOTICES
from impasto.progress import Report, ignore


def _one_line(message: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(message))


def _print(line: str, stream: TextIO | None) -> None:
    """Print without failing: escape what the stream cannot encode, and ignore a closed pipe."""
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError:
        # Python flushes the stream again as it exits, and would report the same failure.
        silence(stream.fileno())


def silence(descriptor: int) -> None:
    """Discard whatever is written to this file descriptor from now on."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def say(message: object) -> None:
    _print(_one_line(message), sys.stdout)


def complain(message: object) -> None:
    _print(f"impasto: {_one_line(message)}", sys.stderr)


class _NoticeHandler(logging.Handler):
    def __init__(self, file: Path | None) -> None:
        super().__init__()
        self.prefix = f"{file}: " if file else ""

    def emit(self, record: logging.LogRecord) -> None:
        complain(self.prefix + record.getMessage())


@contextmanager
def showing_notices(about: Path | None = None) -> Iterator[None]:
    """Within the block, each of the library's notices is one line on standard error."""
    before = NOTICES.handlers
    NOTICES.handlers = [_NoticeHandler(about)]
    try:
        yield
    finally:
        NOTICES.handlers = before


@contextmanager
def progress_bar(title: str) -> Iterator[Report]:
    """A bar on the terminal, if there is one, that goes when the work ends."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield ignore
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    with bar:
        task = bar.add_task(_one_line(title), total=1, note="")
        yield lambda share, note="": bar.update(task, completed=share, note=note)
