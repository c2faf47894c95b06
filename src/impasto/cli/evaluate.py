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
from impasto.networks.options import NetworkOptions
from impasto.progress import Report

if TYPE_CHECKING:
    from impasto.evaluation.scores import Table

evaluate = App(name="evaluate", help="Measure folders of results, from Impasto or another tool.")
FLAT = Parameter(name="*")
Folders = Annotated[list[Path], Parameter(help="A folder of results for each method.")]


@FLAT
@dataclass(frozen=True, kw_only=True)
class Reports:
    output: Annotated[tuple[Path, ...], Parameter(alias="-o")] = ()
    """Also write a .html, .json or .csv file. Repeat it for several."""
    force: bool = False
    """Replace files that exist."""

    def make(self, measure: Callable[[Report], "Table | list[Table]"], *reads: Path | None) -> None:
        """`reads` are the files of labels, which no report may replace."""
        from impasto.evaluation.report import as_lines, write_report, writer_for

        refuse_input(self.output, *reads)
        for path in self.output:
            writer_for(path)
            if not self.force:
                refuse_existing(path)
        with progress_bar("measuring") as report:
            found = measure(report)
        tables = found if isinstance(found, list) else [found]
        for table in tables:
            for line in as_lines(table, shutil.get_terminal_size((120, 0)).columns):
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
    chosen = asdict(options)
    reports.make(
        lambda r: impasto.deception_rate(results, paintings, photos, report=r, **chosen),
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
    reports.make(lambda r: impasto.content_retention(results, photos, report=r, **asdict(options)))


@evaluate.command
def detail(results: Folders, /, *, photos: Path, reports: Reports = Reports()) -> None:
    """Detail kept: how much of a photo's finest detail is still in its result.

    Args:
        photos: The photos that the results were made from.
    """
    reports.make(lambda r: impasto.detail_kept(results, photos, report=r))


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
        lambda r: impasto.rsscd(results, paintings, photos, report=r, **asdict(options)),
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
        lambda r: impasto.person_detection(results, labels, report=r, **asdict(options)), labels
    )


@evaluate.command
def masks(results: Folders, /, *, truth: Path, reports: Reports = Reports()) -> None:
    """How well importance masks match the true ones.

    Args:
        truth: A folder of true masks, with the same names.
    """
    reports.make(lambda r: impasto.mask_quality(results, truth, report=r))


@evaluate.command
def flicker(results: Folders, /, *, clips: Path, reports: Reports = Reports()) -> None:
    """How much painted clips flicker.

    Args:
        clips: The unpainted clips, with the same names.
    """
    reports.make(lambda r: impasto.flicker(results, clips, report=r))


@evaluate.command(name="report")
def join(files: list[Path], /, *, reports: Reports = Reports()) -> None:
    """Join JSON reports into one.

    Args:
        files: What earlier commands wrote with -o NAME.json.
    """
    from impasto.evaluation.report import read_report

    reports.make(lambda r: [table for path in files for table in read_report(path)], *files)
