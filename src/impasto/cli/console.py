"""What the command line shows. Names of files are text here, never markup or escape codes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from impasto.progress import Report, ignore


def _one_line(message: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(message))


def say(message: object) -> None:
    print(_one_line(message), flush=True)


def complain(message: object) -> None:
    print(f"impasto: {_one_line(message)}", file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Report]:
    """A bar on the terminal, if there is one, that goes when the work ends."""
    if not sys.stderr.isatty():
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
