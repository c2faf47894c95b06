"""Resampling frames to a constant rate, and pairing them with the frames of a matte."""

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
MATTE_REACH = 1.5
"""A matte's last frame still serves for frames that start within this many of its durations."""


def at_rate(frames: Iterator[Frame], rate: Fraction) -> Iterator[Frame]:
    """Drop or repeat frames to give a constant rate, and at least one frame.

    Each output frame is the input frame that is on screen at its midpoint.
    """
    tick = 0
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        end = following.time if following else frame.time + frame.duration
        is_last = following is None
        while (tick + Fraction(1, 2)) / rate <= end or (is_last and tick == 0):
            yield replace(frame, time=tick / rate, duration=1 / rate)
            tick += 1


def with_matte(frames: Iterator[Frame], mattes: Iterator[Frame], name: Path) -> Iterator[Frame]:
    """Give each frame, as its `mask`, the matte's frame that is on screen at its midpoint.

    Raises if the matte ends before the clip does. `name` is the matte's path.
    """

    def next_matte() -> Frame | None:
        with errors_about(name):
            return next(mattes, None)

    current = None
    upcoming = next_matte()
    for frame in frames:
        middle = frame.time + frame.duration / 2
        while upcoming and (current is None or upcoming.time < middle):
            current = upcoming
            upcoming = next_matte()
        if current is None or (
            not upcoming and frame.time > current.time + MATTE_REACH * current.duration
        ):
            raise ImpastoError(
                f"the matte {name} ends at {float(frame.time):.1f} s, before the clip"
            )
        yield replace(frame, mask=_mask_of(current, is_compressed=not is_pattern(name)))


def _mask_of(matte: Frame, is_compressed: bool) -> np.ndarray:
    """Return a matte frame's alpha if it has any, or else its brightness, as bytes.

    The brightness of a compressed matte is stretched, so that its black and white are pure again.
    """
    picture = Picture(matte.pixels, matte.alpha)
    if not is_compressed or picture.is_transparent:
        return read_mask_bytes(picture.to_array())
    span = MATTE_TOLERANCE, 255 - MATTE_TOLERANCE
    table = np.interp(np.arange(256), span, (0, 255)).round().astype(np.uint8)
    return cv2.LUT(cv2.cvtColor(matte.pixels, cv2.COLOR_RGB2GRAY), table)
