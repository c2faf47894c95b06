"""Excerpts of clips for the benchmarks."""

from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from impasto.media.formats import clip_container
from impasto.media.sizes import Size
from impasto.media.video.clip import Clip, Excerpt, Frame
from impasto.media.video.encoding import ClipWriter
from impasto.media.video.sources import open_clip


def write_excerpt(source: Path, target: Path, count: int, size: Size, rate: int) -> None:
    """Write the first `count` frames, cropped and resized to `size`, at `rate` frames a second."""
    step = Fraction(1, rate)
    writer = ClipWriter(target, clip_container(target), Clip(iter(()), size, step, 1 / step))
    with open_clip(source, Excerpt()) as clip:
        for index, frame in enumerate(islice(clip.frames, count)):
            pixels = np.array(ImageOps.fit(Image.fromarray(frame.pixels), size))
            writer.write(Frame(pixels, index * step, step))
    writer.close(whole=True)
