"""`impasto evaluate`."""

import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

import impasto
from impasto.cli.console import progress_bar, say
from impasto.evaluation.options import DeceptionOptions, RetentionOptions, RsscdOptions
from impasto.media.files import refuse_existing, refuse_input
from impasto.options import NetworkOptions
from impasto.progress import Report

if TYPE_CHECKING:
    from impasto.evaluation.scores import Table

evaluate = App(name="evaluate", help="Measure folders of results, from Impasto or another tool.")
PIPE_WIDTH = 120
"""The characters in a line of a table, if the output is not a terminal."""
FLAT = Parameter(name="*")
"""Makes each field of a dataclass an option of the command."""
Folders = Annotated[list[Path], Parameter(help="A folder of results for each method.")]


@FLAT
@dataclass(frozen=True, kw_only=True)
class Reports:
    output: Annotated[tuple[Path, ...], Parameter(alias="-o")] = ()
    """Also write a .html, .json or .csv file. Repeat it for several."""
    force: bool = False
    """Replace files that exist."""

    def make(self, measure: Callable[[Report], Table | list[Table]], *inputs: Path | None) -> None:
        """Call `measure` under a progress bar, print its tables, and write the reports.

        Outputs that cannot be written are refused first. None may replace one of `inputs`.
        """
        from impasto.evaluation.report import as_lines, write_report, writer_for

        refuse_input(self.output, *inputs)
        for path in self.output:
            writer_for(path)
            if not self.force:
                refuse_existing(path)
        with progress_bar("measuring") as report:
            measured = measure(report)
        tables = measured if isinstance(measured, list) else [measured]
        width = shutil.get_terminal_size((PIPE_WIDTH, 0)).columns
        for table in tables:
            for line in as_lines(table, width):
                say(line)
        for path in dict.fromkeys(self.output):
            write_report(tables, path, force=self.force)
            say(path)


@evaluate.command
def deception(
    results: Folders,
    /,
    *,
    paintings: list[Path],
    photos: Path,
    options: Annotated[DeceptionOptions, FLAT] = DeceptionOptions(),
    reports: Reports = Reports(),
) -> None:
    """How often an artist classifier takes a result for the artist's work.

    Args:
        paintings: A folder with a folder for each artist. Repeat it to add more.
        photos: Unpainted photos, best with those that the results were made from.
    """
    reports.make(
        lambda report: impasto.deception_rate(
            results, paintings, photos, report=report, **asdict(options)
        ),
        options.people,
    )


@evaluate.command
def retention(
    results: Folders,
    /,
    *,
    photos: Path,
    options: Annotated[RetentionOptions, FLAT] = RetentionOptions(),
    reports: Reports = Reports(),
) -> None:
    """How often ImageNet classifiers still name what a result shows.

    Args:
        photos: The unpainted photos, in folders with names such as n01440764.
    """
    reports.make(
        lambda report: impasto.content_retention(results, photos, report=report, **asdict(options))
    )


@evaluate.command
def detail(results: Folders, /, *, photos: Path, reports: Reports = Reports()) -> None:
    """Detail kept: how much of a photo's finest detail is still in its result.

    Args:
        photos: The photos that the results were made from.
    """
    reports.make(lambda report: impasto.detail_kept(results, photos, report=report))


@evaluate.command
def rsscd(
    results: Folders,
    /,
    *,
    paintings: list[Path],
    photos: Path,
    options: Annotated[RsscdOptions, FLAT] = RsscdOptions(),
    reports: Reports = Reports(),
) -> None:
    """How near painted people come to the artist's own.

    Args:
        paintings: One artist's folder, or a folder of such folders.
        photos: The photos that the results were made from.
    """
    reports.make(
        lambda report: impasto.rsscd(results, paintings, photos, report=report, **asdict(options)),
        options.people,
    )


@evaluate.command
def detection(
    results: Folders,
    /,
    *,
    labels: Path,
    options: Annotated[NetworkOptions, FLAT] = NetworkOptions(),
    reports: Reports = Reports(),
) -> None:
    """How well a detector still finds people.

    Args:
        labels: COCO's instances file for the photos that the results were made from.
    """
    reports.make(
        lambda report: impasto.person_detection(results, labels, report=report, **asdict(options)),
        labels,
    )


@evaluate.command
def masks(results: Folders, /, *, truth: Path, reports: Reports = Reports()) -> None:
    """How well importance masks match the true ones.

    Args:
        truth: A folder of true masks, with the same names.
    """
    reports.make(lambda report: impasto.mask_quality(results, truth, report=report))


@evaluate.command
def flicker(results: Folders, /, *, clips: Path, reports: Reports = Reports()) -> None:
    """How much painted clips flicker.

    Args:
        clips: The unpainted clips, with the same names.
    """
    reports.make(lambda report: impasto.flicker(results, clips, report=report))


@evaluate.command(name="report")
def join(files: list[Path], /, *, reports: Reports = Reports()) -> None:
    """Join JSON reports into one.

    Args:
        files: What earlier commands wrote with -o NAME.json.
    """
    from impasto.evaluation.report import read_report

    reports.make(lambda report: [table for path in files for table in read_report(path)], *files)
