"""Painting a photo's file, with all its pages, into another."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from impasto.errors import NOTICES, ImpastoError, Interrupted, errors_about
from impasto.media.files import refuse_existing, written_atomically
from impasto.media.images import read_pages
from impasto.media.sequences import is_pattern
from impasto.media.writing import encode, writable_format
from impasto.painting.pipeline import Pipeline
from impasto.progress import Report


class StagedStill:
    """Paints a photo's file in three stages, each of which may run in a thread of its own.

    The constructor reads the first page, `run` paints, and `write` saves the result.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        mask: np.ndarray | None,
        source: Path | BinaryIO,
        target: Path | BinaryIO,
        force: bool,
    ) -> None:
        if isinstance(target, Path) and is_pattern(target):
            raise ImpastoError("an image sequence is made from a clip or another sequence", target)
        self.pipeline = pipeline
        self.mask = mask
        self.source = source
        self.target = target
        self.force = force
        self.painted: list[Image.Image] = []
        self.pages = read_pages(source)
        self.first = next(self.pages)
        self.name = target if isinstance(target, Path) else Path(f"the output{self.first.suffix}")
        self.format = writable_format(self.name, pipeline.options.result_size(self.first.size))

    def run(self, report: Report) -> None:
        """Paint as many pages as the target's format holds."""
        if isinstance(self.target, Path) and not self.force:
            refuse_existing(self.target)
        with (
            closing(self.pages),
            errors_about(self.source if isinstance(self.source, Path) else None),
        ):
            for page in chain([self.first], self.pages if self.format.pages else ()):
                self.painted.append(self.pipeline.paint_picture(page, self.mask, report).to_pil())
            if next(self.pages, None):
                NOTICES.warning("painted only the first page; a TIFF holds them all")

    def write(self) -> None:
        with _writing(self.target, self.force) as write:
            write(self.encoded())

    def encoded(self) -> bytes:
        first, *others = self.painted
        return encode(first, self.format, others, self.pipeline.options.quality)


def paint_still_file(
    pipeline: Pipeline,
    mask: np.ndarray | None,
    source: Path | BinaryIO,
    target: Path | BinaryIO,
    force: bool,
    report: Report,
) -> None:
    """Read, paint and write a photo. An optimisation that Ctrl-C stops is saved as it stands."""
    still = StagedStill(pipeline, mask, source, target, force)
    stopped = False
    # The target is opened first, so that a folder that cannot be written fails before long work.
    with closing(still.pages), _writing(target, force) as write:
        try:
            still.run(report)
        except Interrupted as stop:
            still.painted.append(stop.so_far.to_pil())
            stopped = True
        write(still.encoded())
    if stopped:
        raise KeyboardInterrupt(f"the picture so far is in {still.name}")


@contextmanager
def _writing(target: Path | BinaryIO, force: bool) -> Iterator[Callable[[bytes], object]]:
    if isinstance(target, Path):
        with written_atomically(target, force=force) as draft:
            yield draft.write_bytes
    else:
        yield target.write
        target.flush()
