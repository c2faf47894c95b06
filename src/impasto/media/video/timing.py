"""Frames on another clock: at a steady rate, or each with its frame of a matte."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from impasto.errors import ImpastoError, errors_about
from impasto.media.images import read_mask_bytes
from impasto.media.picture import Picture
from impasto.media.sequences import is_pattern
from impasto.media.video.clip import Frame
from impasto.opencv import cv2

MATTE_TOLERANCE = 8
"""Levels by which compression moves a matte's black and white."""


def at_rate(frames: Iterator[Frame], rate: Fraction) -> Iterator[Frame]:
    """Frames are dropped or repeated: each tick shows the one that covers its middle."""
    tick = 0
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        end = following.time if following else frame.time + frame.duration
        while (tick + Fraction(1, 2)) / rate <= end or not (tick or following):
            yield replace(frame, time=tick / rate, duration=1 / rate)
            tick += 1


def with_matte(frames: Iterator[Frame], mattes: Iterator[Frame], name: Path) -> Iterator[Frame]:
    """Each frame with the `mask` that is shown in its middle."""

    def next_matte() -> Frame | None:
        with errors_about(name):
            return next(mattes, None)

    current, coming = None, next_matte()
    for frame in frames:
        middle = frame.time + frame.duration / 2
        while coming and (current is None or coming.time < middle):
            current, coming = coming, next_matte()
        if current is None or (not coming and frame.time > current.time + 1.5 * current.duration):
            raise ImpastoError(
                f"the matte {name} ends at {float(frame.time):.1f} s, before the clip"
            )
        yield replace(frame, mask=_levels(current, is_compressed=not is_pattern(name)))


def _levels(matte: Frame, is_compressed: bool) -> np.ndarray:
    """Its opacity, if it has any, or else its brightness."""
    picture = Picture(matte.pixels, matte.alpha)
    if not is_compressed or picture.is_transparent:
        return read_mask_bytes(picture.to_array())
    span = MATTE_TOLERANCE, 255 - MATTE_TOLERANCE
    table = np.interp(np.arange(256), span, (0, 255)).round().astype(np.uint8)
    return cv2.LUT(cv2.cvtColor(matte.pixels, cv2.COLOR_RGB2GRAY), table)
