"""`impasto paint`, `impasto artists` and `impasto demo`."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from impasto.cli.batch import Batch, Job, Output
from impasto.cli.console import progress_bar, say
from impasto.errors import ImpastoError, Interrupted, naming
from impasto.media.files import written_atomically
from impasto.media.formats import (
    ANIMATION_CONTAINERS,
    CLIP_CONTAINERS,
    CLIP_SUFFIXES,
    PICTURE_SUFFIXES,
    WRITABLE,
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
    options: Options = PaintOptions(),  # noqa: B008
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
    from impasto.media.images import encode, is_animated, read_picture, writable_format
    from impasto.media.picture import fit
    from impasto.modelfile import BUNDLED, read_card
    from impasto.painting.painter import Painter

    paintings = [(given, 1.0) if Path(given).exists() else split_weight(given) for given in like]
    painter = Painter(like=paintings or None, mask=mask, **asdict(options))

    def is_clip(source: Path) -> bool:
        return source.suffix.lower() in CLIP_SUFFIXES or is_animated(source)

    def suffix_for(source: Path) -> str:
        suffix = source.suffix.lower()
        if suffix in CLIP_SUFFIXES:
            return source.suffix if suffix in CLIP_CONTAINERS else ".mp4"
        with suppress(ImpastoError):  # Reported when its turn comes.
            if suffix in WRITABLE and suffix not in ANIMATION_CONTAINERS and is_animated(source):
                return ".webp"
        return source.suffix if suffix in WRITABLE else ".png"

    def work(job: Job, report: Report) -> None:
        if is_clip(job.source):
            painter.paint_clip(
                job.source, job.target, start=start, duration=duration, force=force, report=report
            )
            return
        picture = read_picture(job.source)
        kind = writable_format(job.target, fit(picture.size, options.size or max(picture.size)))
        stopped = False
        with written_atomically(job.target, force=force) as draft:
            try:
                with naming(job.source):
                    picture = painter.paint_picture(picture, report)
            except Interrupted as stop:
                picture, stopped = stop.so_far, True
            encode(picture.to_pil(), kind, draft)
        if stopped:
            raise KeyboardInterrupt(f"the picture so far is in {job.target}")

    model = options.model or BUNDLED
    batch = Batch(
        PICTURE_SUFFIXES | CLIP_SUFFIXES,
        painter.label,
        suffix_for,
        artists=read_card(model).artists,
        also_read=[Path(path) for path in (mask, model, *dict(paintings)) if path],
    )
    return batch.run(inputs, output, work)


def artists(*, model: Path | None = None) -> None:
    """List the artists to paint as.

    Args:
        model: A model file to list in place of the bundled one.
    """
    from impasto.modelfile import BUNDLED, read_card

    for name in read_card(model or BUNDLED).artists:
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
    from impasto.media.images import encode, read_picture, writable_format
    from impasto.media.sheets import contact_sheet, sample_photos
    from impasto.modelfile import BUNDLED, read_card
    from impasto.painting.painter import paint as paint_as

    photo = photo or sample_photos()[0]
    rgb = read_picture(photo).fitted(DEMO_SIDE).rgb
    if output.exists() and output.samefile(photo):
        raise ImpastoError("is an input, and is never overwritten", output)
    names = read_card(model or BUNDLED).artists
    kind = writable_format(output, (DEMO_SIDE, DEMO_SIDE))
    with written_atomically(output, force=force) as draft, progress_bar("demo") as report:
        cells = [("photo", rgb)]
        for name in names:
            cells.append((name, paint_as(rgb, name, model=model)))
            report((len(cells) - 1) / len(names))
        encode(contact_sheet(cells, min(len(cells), 3)), kind, draft)
    say(output)
    return 0
