"""`impasto train`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import impasto
from impasto.cli.console import complain, progress_bar, say
from impasto.training.options import TrainOptions


def train(
    paintings: list[Path],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    photos: tuple[Path, ...] = (),
    options: Annotated[TrainOptions, Parameter(name="*")] = TrainOptions(),
    force: bool = False,
) -> None:
    """Teach a model an artist, or one painting. If it is stopped, the same command resumes.

    Args:
        paintings: One painting, a folder of one artist's pictures, or a folder of such folders.
        output: The model's file, NAME.safetensors. Checkpoints and samples go into NAME.run.
        photos: A folder, COCO's instances file or a Places365 list. Repeat it to add more.
        force: Replace the model if it exists, as when a finished run is to go on for longer.
    """
    with progress_bar(output.name) as report:
        impasto.train(
            paintings,
            output,
            photos=photos,
            force=force,
            report=report,
            notify=complain,
            **asdict(options),
        )
    # Under torchrun, only the first process prints the result.
    if os.environ.get("RANK", "0") == "0":
        say(output)
