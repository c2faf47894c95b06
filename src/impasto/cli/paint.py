"""`impasto paint`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import impasto
from impasto.cli.batch import Batch, Output
from impasto.cli.console import say
from impasto.cli.jobs import Job, Staged
from impasto.cli.process import loading
from impasto.errors import ImpastoError, errors_about
from impasto.media.formats import CLIP_SUFFIXES, PICTURE_SUFFIXES
from impasto.painting.blend import split_weight
from impasto.painting.options import PaintOptions
from impasto.progress import Report

Options = Annotated[PaintOptions, Parameter(name="*")]
PIPE = Path("-")


def paint(
    inputs: list[Path],
    /,
    *,
    output: Output = None,
    options: Options = PaintOptions(),
    like: tuple[str, ...] = (),
    mask: Path | None = None,
    start: float = 0,
    duration: float | None = None,
    force: bool = False,
) -> int:
    """Paint photos and clips in an artist's style.

    Args:
        inputs: Photos, clips, folders of them, a sequence such as in_%04d.png, or - for a photo on
            standard input.
        output: A file, a folder ending in /, a sequence, or - for standard output. Without it, a
            result goes beside its input.
        like: Paint like this picture, which takes minutes on a CPU. Repeat it, as FILE:WEIGHT, to
            blend.
        mask: A picture that is white on the subject. For a clip, also a clip or a sequence.
        start: Begin a clip at this second.
        duration: Paint only this many seconds of a clip.
        force: Replace results that exist.
    """
    with loading():
        painter = impasto.Painter(like=weighted_paintings(like), mask=mask, **options.given())
    if PIPE in inputs or output == "-":
        if len(inputs) > 1:
            raise ImpastoError("a pipe carries one photo")
        _paint_piped(painter, inputs[0], output, force)
        return 0

    def work(job: Job, report: Report) -> None:
        painter.paint_file(
            job.source, job.target, start=start, duration=duration, force=force, report=report
        )

    def read_ahead(job: Job) -> Staged | None:
        from impasto.painting.stills import StagedStill

        # Optimisation is too slow to gain from this, and saves its own result after Ctrl-C.
        if like or not job.source.is_file() or impasto.is_clip(job.source):
            return None
        return StagedStill(painter.pipeline, painter.still_mask, job.source, job.target, force)

    batch = Batch(
        suffixes=PICTURE_SUFFIXES | CLIP_SUFFIXES,
        label=painter.label,
        suffix_for=lambda source: impasto.result_suffix(source, options.codec),
        artists=impasto.artists(options.model),
        also_read=painter.inputs,
        needs_a_clip=[name for name in options.CLIPS_ONLY if options.given().get(name)],
    )
    return batch.run(inputs, output, work, read_ahead)


def weighted_paintings(like: tuple[str, ...]) -> list[tuple[str, float]] | None:
    """Parse each --like as FILE or FILE:WEIGHT, or return None if there are none.

    The name of a file that exists is never split, even if it has a colon.
    """
    return [(given, 1.0) if Path(given).exists() else split_weight(given) for given in like] or None


def _paint_piped(painter: impasto.Painter, source: Path, output: str | None, force: bool) -> None:
    to_pipe = output in (None, "-")
    if to_pipe and sys.stdout.isatty():
        raise ImpastoError("the painting would go to the terminal: pipe it, or give -o FILE")
    with errors_about("standard input" if source == PIPE else source):
        painter.paint_file(
            sys.stdin.buffer if source == PIPE else source,
            sys.stdout.buffer if to_pipe else str(output),
            force=force,
        )
    if not to_pipe:
        say(output)
