"""What every source of frames gives, be it a file, an animation, a pipe or a camera."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from impasto.errors import ImpastoError, check_range
from impasto.media.formats import MAX_FRAME_SIDE
from impasto.media.sizes import Size, fit
from impasto.media.video.colour import Colour

SEQUENCE_RATE = 25
"""The default frame rate of pictures that have no timestamps, as in an image sequence."""
FALLBACK_RATE = 25
"""The frame rate that is assumed for a video stream if FFmpeg cannot tell its own."""


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray
    """Upright bytes: (height, width, 3) RGB or, if `Clip.planar`, (height * 3/2, width) I420."""
    time: Fraction
    """Seconds from the start of the excerpt."""
    duration: Fraction
    alpha: np.ndarray | None = None
    mask: np.ndarray | None = None
    """This frame's mask from a matte, as bytes of any size."""
    number: int = 0
    """The number in this frame's file name, in an image sequence."""


@dataclass(frozen=True)
class Excerpt:
    """The part of a clip to read, in seconds, and the longer side and rate to read it at."""

    start: float = 0
    duration: float | None = None
    long_side: int | None = None
    rate: float | Fraction | None = None

    def __post_init__(self) -> None:
        check_range("start", self.start, 0, 1e7)
        if self.duration is not None:
            check_range("duration", self.duration, 0.001, 1e7)
        if self.rate is not None:
            check_range("fps", float(self.rate), 0.01, 1000)

    @property
    def exact_rate(self) -> Fraction | None:
        """`rate` as a fraction. NTSC's rates are recognised, so 29.97 becomes 30000/1001."""
        if self.rate is None:
            return None
        ntsc_rate = Fraction(1000 * round(self.rate), 1001)
        is_ntsc = self.rate > 20 and abs(float(ntsc_rate - self.rate)) < 0.005
        return ntsc_rate if is_ntsc else Fraction(self.rate).limit_denominator(1001)

    @property
    def begin(self) -> Fraction:
        """`start` as an exact fraction."""
        return Fraction(str(self.start))

    def is_over(self, time: Fraction) -> bool:
        """Whether `time`, in seconds of the whole clip, is at or past the excerpt's end."""
        return self.duration is not None and time >= self.begin + Fraction(str(self.duration))

    def seconds(self, whole: float | None) -> float | None:
        """Return the excerpt's length in a clip of `whole` seconds, or None if it is unknown."""
        lengths = [self.duration, None if whole is None else whole - self.start]
        return min((length for length in lengths if length is not None), default=None)

    def size(self, upright: Size) -> Size:
        """Return the size at which to read frames whose own size is `upright`.

        Resized frames get even sides, which 4:2:0 chroma subsampling needs.
        """
        width, height = upright
        if self.long_side is not None:
            width, height = (max(side // 2 * 2, 2) for side in fit(upright, self.long_side))
        if max(width, height) > MAX_FRAME_SIDE:
            raise ImpastoError(
                f"{width}x{height} is past a clip's limit of {MAX_FRAME_SIDE} a side"
            )
        return width, height


@dataclass
class Clip:
    """An open source of frames, with all that a writer needs to know of it."""

    frames: Iterator[Frame]
    size: Size
    time_base: Fraction
    rate: Fraction
    """Frames a second, as a hint: each frame has its own time."""
    seconds: float | None = None
    colour: Colour = field(default_factory=Colour)
    planar: bool = False
    """Whether frames are planar YUV (I420) instead of RGB."""
    live: bool = False
    transparent: bool = False
    pixel_aspect: Fraction = Fraction(1)
    plays: int = 0
    """How many times an animation plays. 0 means that it loops for ever."""
    tags: dict[str, str] = field(default_factory=dict)
    chapters: list[Any] = field(default_factory=list)
    video: Any = None
    """PyAV's video stream. `sounds` and `subtitles` hold PyAV's streams too."""
    sounds: list[Any] = field(default_factory=list)
    packets: deque[Any] = field(default_factory=deque)
    """Audio packets, which gather here as frames are read. Their times match the frames'."""
    may_copy_sound: bool = False
    subtitles: list[Any] = field(default_factory=list)
    read_subtitles: Callable[[], dict[int, Any]] = dict
    """Reads through the file, and returns the subtitle tracks that can be kept, by stream index."""

    @property
    def shown_size(self) -> Size:
        """The display size, in square pixels. One side is stretched, and neither is shrunk."""
        width, height = self.size
        if self.pixel_aspect >= 1:
            return min(round(width * self.pixel_aspect), MAX_FRAME_SIDE), height
        return width, min(round(height / self.pixel_aspect), MAX_FRAME_SIDE)
