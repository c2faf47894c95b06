"""`impasto export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import impasto
from impasto.cli.console import say
from impasto.painting.options import PaintOptions


def export(
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    artist: tuple[str, ...] = PaintOptions.artist,
    model: Path | None = PaintOptions.model,
    seed: int = PaintOptions.seed,
    force: bool = False,
) -> None:
    """Write the model as an ONNX file, to paint without Python.

    Args:
        output: The file, NAME.onnx.
        artist: Fix this artist or blend in the file. Without it, the artists are an input.
        model: As for impasto paint.
        seed: As for impasto paint.
        force: Replace the file if it exists.
    """
    impasto.export_onnx(output, artist, model=model, seed=seed, force=force)
    say(output)
