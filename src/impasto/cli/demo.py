"""`impasto demo`."""

from dataclasses import dataclass
from itertools import product
from math import ceil, sqrt
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import impasto
from impasto.cli.console import progress_bar, say
from impasto.cli.paint import weighted_paintings
from impasto.errors import ImpastoError
from impasto.media.files import refuse_input, written_atomically
from impasto.painting.options import PaintOptions

CELL_SIDE = 768
MAX_CELLS = 200


@dataclass(frozen=True, kw_only=True)
class DemoOptions(PaintOptions):
    artist: tuple[str, ...] = ()
    """Repeat it to compare; monet+munch is a blend. Without it, all are shown."""
    keep: tuple[float, ...] = ()  # type: ignore[assignment]
    """As for impasto paint. Repeat it to compare."""
    brush: tuple[Literal["auto"] | float, ...] = ()  # type: ignore[assignment]
    """As for impasto paint. Repeat it to compare."""


def demo(
    photo: Path | None = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("impasto-demo.jpg"),
    options: Annotated[DemoOptions, Parameter(name="*")] = DemoOptions(),
    like: tuple[str, ...] = (),
    mask: Path | None = None,
    force: bool = False,
) -> int:
    """Write a labelled grid of one photo, in every artist's style or in the settings to compare.

    Args:
        photo: The photo, or a clip for its first frame, in place of the sample.
        output: The grid's file.
        like: As for impasto paint.
        mask: As for impasto paint.
        force: Replace the grid if it exists.
    """
    import numpy as np

    from impasto.media.pixels import on_white
    from impasto.media.sheets import contact_sheet
    from impasto.media.writing import encode, writable_format

    photo = photo or impasto.sample_photos()[0]
    shared = options.given()
    axes = {name: shared.pop(name, ()) for name in ("artist", "keep", "brush")}
    axes["artist"] = axes["artist"] or (() if like else impasto.artists(options.model))
    axes = {name: values for name, values in axes.items() if values}
    settings = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    if len(settings) > MAX_CELLS:
        raise ImpastoError(f"{len(settings)} cells are past the limit of {MAX_CELLS}")
    painter = impasto.Painter(like=weighted_paintings(like), mask=mask, **shared)
    painters = [painter.varied(strength=0), *(_varied(painter, **each) for each in settings)]
    refuse_input([output], photo, *painter.inputs)
    image = impasto.open_image(photo)
    kind = writable_format(output, (CELL_SIDE, CELL_SIDE))

    with written_atomically(output, force=force) as draft, progress_bar("demo") as report:
        cells = []
        for caption, each in zip(["photo", *map(_caption, settings)], painters, strict=True):
            pixels = np.asarray(each.preview(image, CELL_SIDE).convert("RGBA"))
            cells.append((caption, on_white(pixels[..., :3], pixels[..., 3])))
            report(len(cells) / len(painters))
        sheet = contact_sheet(*_grid(cells, [len(values) for values in axes.values()]))
        draft.write_bytes(encode(sheet, kind, quality=options.quality))
    say(output)
    return 0


def _grid[Cell](cells: list[Cell], axis_lengths: list[int]) -> tuple[list[Cell], int]:
    """The cells in the grid's order, and its number of columns. The first cell is the photo.

    Where several settings are compared, the last one has a column for each of its values, and the
    photo heads every row. Otherwise the grid is about square.
    """
    compared = [length for length in axis_lengths if length > 1]
    if len(compared) < 2:
        return cells, ceil(sqrt(len(cells)))
    photo, *paintings = cells
    per_row = compared[-1]
    ordered = []
    for start in range(0, len(paintings), per_row):
        ordered += [photo, *paintings[start : start + per_row]]
    return ordered, per_row + 1


def _varied(painter: impasto.Painter, artist: str = "", **options: Any) -> impasto.Painter:
    return painter.varied(artist.split("+") if artist else None, **options)


def _caption(setting: dict[str, Any]) -> str:
    words = (
        value if name == "artist" else f"{name} {value if value == 'auto' else format(value, 'g')}"
        for name, value in setting.items()
    )
    return ", ".join(words) or "painted"
