"""Painting a photo's file, with all its pages, into another."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from impasto.errors import NOTICES, ImpastoError, Interrupted, naming
from impasto.media.files import written_atomically
from impasto.media.images import read_pages
from impasto.media.sequences import is_pattern
from impasto.media.writing import encode, writable_format
from impasto.painting.pipeline import Pipeline
from impasto.progress import Report


def paint_still_file(
    pipeline: Pipeline,
    mask: np.ndarray | None,
    source: Path | BinaryIO,
    target: Path | BinaryIO,
    force: bool,
    report: Report,
) -> None:
    options, painted, stopped = pipeline.options, [], False
    if isinstance(target, Path) and is_pattern(target):
        raise ImpastoError("an image sequence is made from a clip or another sequence", target)
    with closing(read_pages(source)) as pages:
        first = next(pages)
        name = target if isinstance(target, Path) else Path(f"the output{first.suffix}")
        kind = writable_format(name, options.result_size(first.size))
        with _writing(target, force) as write:
            try:
                with naming(source if isinstance(source, Path) else None):
                    for page in chain([first], pages if kind.pages else ()):
                        painted.append(pipeline.paint_picture(page, mask, report).to_pil())
                    if next(pages, None):
                        NOTICES.warning("painted only the first page; a TIFF holds them all")
            except Interrupted as stop:
                painted.append(stop.so_far.to_pil())
                stopped = True
            write(encode(painted[0], kind, painted[1:], options.quality))
    if stopped:
        raise KeyboardInterrupt(f"the picture so far is in {name}")


@contextmanager
def _writing(target: Path | BinaryIO, force: bool) -> Iterator[Callable[[bytes], object]]:
    if isinstance(target, Path):
        with written_atomically(target, force=force) as draft:
            yield draft.write_bytes
    else:
        yield target.write
        target.flush()
