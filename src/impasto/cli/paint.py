"""`impasto paint`, `impasto artists` and `impasto demo`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import impasto
from impasto.cli.batch import Batch, Job, Output
from impasto.cli.console import progress_bar, say
from impasto.media.files import refuse_input, written_atomically
from impasto.media.formats import (
    CLIP_SUFFIXES,
    PICTURE_SUFFIXES,
)
from impasto.painting.blend import split_weight
from impasto.painting.options import PaintOptions
from impasto.progress import Report

Options = Annotated[PaintOptions, Parameter(name="*")]
DEMO_SIDE = 768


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
        inputs: Photos, clips, or folders of them.
        output: A file, or a folder ending in /. Without it, a result goes beside its input.
        like: Paint like this picture, which takes minutes on a CPU. Repeat it, as FILE:WEIGHT, to
            blend.
        mask: A picture that is white where the photo must stay recognisable.
        start: Begin a clip at this second.
        duration: Paint only this many seconds of a clip.
        force: Replace results that exist.
    """
    from impasto.media.inputs import result_suffix
    from impasto.painting.painter import Painter

    paintings = [(given, 1.0) if Path(given).exists() else split_weight(given) for given in like]
    painter = Painter(like=paintings or None, mask=mask, **options.given())

    def work(job: Job, report: Report) -> None:
        painter.paint_file(
            job.source, job.target, start=start, duration=duration, force=force, report=report
        )

    batch = Batch(
        PICTURE_SUFFIXES | CLIP_SUFFIXES,
        painter.label,
        result_suffix,
        artists=impasto.artists(options.model),
        also_read=painter.inputs,
    )
    return batch.run(inputs, output, work)


def artists(*, model: Path | None = None) -> None:
    """List the artists to paint as.

    Args:
        model: A model file to list in place of the bundled one.
    """
    for name in impasto.artists(model):
        say(name)


def demo(
    photo: Path | None = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("impasto-demo.jpg"),
    model: Path | None = None,
    force: bool = False,
) -> int:
    """Write a sheet of one photo in every artist's style.

    Args:
        photo: The photo to use in place of the sample.
        output: The sheet's file.
        model: A model file to use in place of the bundled one.
        force: Replace the sheet if it exists.
    """
    from impasto.media.images import read_picture
    from impasto.media.sheets import contact_sheet, sample_photos
    from impasto.media.writing import encode, writable_format
    from impasto.painting.painter import paint as paint_as

    photo = photo or sample_photos()[0]
    picture = read_picture(photo)
    # Each cell is painted on the canvas that the whole photo would get, and then fitted.
    brush = PaintOptions().brush_for(picture.size)
    canvas = picture.fitted(round(max(picture.size) / brush)).rgb
    refuse_input(output, photo)
    names = impasto.artists(model)
    kind = writable_format(output, (DEMO_SIDE, DEMO_SIDE))
    with written_atomically(output, force=force) as draft, progress_bar("demo") as report:
        cells = [("photo", picture.fitted(DEMO_SIDE).rgb)]
        for name in names:
            cells.append((name, paint_as(canvas, name, model=model)))
            report((len(cells) - 1) / len(names))
        draft.write_bytes(encode(contact_sheet(cells, min(len(cells), 3)), kind))
    say(output)
    return 0
