"""The options of painting: one source for the library, the command line and their help."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from impasto.errors import ImpastoError, check_range, check_ranges
from impasto.masks.options import Method
from impasto.media.formats import CODEC_SUFFIXES, MAX_SIDE, Codec, check_size
from impasto.media.sizes import Size, fit
from impasto.options import DEFAULT_VGG, NetworkOptions

MIN_CANVAS_SIDE = 480
"""The automatic brush leaves the canvas's shorter side at least this long, for panoramas."""
PRINT_DPI = 300
UNITS_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4}
_PRINT_SIZE = re.compile(r"(\d{1,5}(?:\.\d+)?) ?[x\u00d7] ?(\d{1,5}(?:\.\d+)?) ?(in|cm|mm)")


@dataclass(frozen=True, kw_only=True)
class PaintOptions(NetworkOptions):
    artist: tuple[str, ...] = ()
    """Whose style; van-gogh if none is given. Repeat it, as NAME:WEIGHT, to blend."""
    model: Path | None = None
    """A model file to use in place of the bundled one."""
    keep: float = 0.3
    """How much of the photo's detail stays, from 0 to 1."""
    strength: float = 1.0
    """From 0, the photo as it is, to 1, the full painting."""
    brush: Literal["auto"] | float = "auto"
    """Size of the strokes, from 0.25 to 16. auto follows the picture's size."""
    keep_colors: bool = False
    """Take the artist's strokes, and leave the photo's colours."""
    faces: bool = True
    """Keep faces' eyes, mouth and skin colour. --no-faces paints them like all else."""
    subject: Method | Literal["none"] | None = None
    """Find the subject, by this method, and keep it recognisable. On by default with like."""
    protect: float = 0.7
    """How far the subject goes from keep to 1. At 1 it can look like a pasted photo. With only,
    it is 0 unless given."""
    subject_colors: bool = False
    """Leave the photo's colours on the subject alone."""
    only: Literal["subject", "background"] | None = None
    """Paint just this part. The other keeps the photo's own pixels."""
    size: int | str | None = None
    """The result's longer side in pixels, or a print's width and height: 60x40cm, 24x16in."""
    dpi: int | None = None
    """The resolution that the file states. A print has 300 unless this is given."""
    quality: int | None = None
    """From 1 to 100, for JPEG, WebP, AVIF, HEIC and clips."""
    codec: Codec | None = None
    """For clips. Without it, the container decides."""
    fps: float | None = None
    """Frames a second. An image sequence has 25 unless this is given; a clip is resampled."""
    fade: tuple[float, float] | None = None
    """In a clip, the second at which strength is 0 and the one at which it is full."""
    steady: bool = True
    """In video, carry the strokes along the motion. --no-steady paints each frame alone."""
    seed: int = 0
    """Another seed lays the strokes differently."""
    steps: int = 28
    """With like: the effort, as steps at 0.4 megapixels. Smaller scales take more."""
    vgg: str = DEFAULT_VGG
    """With like: the timm VGG that judges content and style."""

    CANVAS_PIXELS: ClassVar = 450_000
    """At about this size the generator's strokes are as broad, for the picture, as a painter's."""
    RANGES: ClassVar = {
        "keep": (0, 1),
        "strength": (0, 1),
        "brush": (0.25, 16),
        "protect": (0, 1),
        "size": (1, MAX_SIDE),
        "dpi": (2, 9600),
        "quality": (1, 100),
        "fps": (0.01, 1000),
        "seed": (0, 2**32 - 1),
        "steps": (1, 100_000),
    }
    CODECS: ClassVar = tuple(CODEC_SUFFIXES)
    CLIPS_ONLY: ClassVar = ("codec", "fps", "fade", "steady")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, self.RANGES)
        for second in self.fade or ():
            check_range("fade", second, 0, 1e7)
        if self.print_inches:
            check_size(*self.result_size((1, 1)))

    @property
    def print_inches(self) -> tuple[float, float] | None:
        """Width and height, if `size` is a print's."""
        if not isinstance(self.size, str):
            return None
        match = _PRINT_SIZE.fullmatch(self.size.strip().lower())
        if not match:
            raise ImpastoError(f"size is pixels, or like 60x40cm or 24x16in, not {self.size!r}")
        width, height, unit = match.groups()
        return float(width) / UNITS_PER_INCH[unit], float(height) / UNITS_PER_INCH[unit]

    @property
    def protection(self) -> float:
        """The value of `protect` that applies. With `only` it is 0, unless the user gave one."""
        return 0 if self.only and "protect" not in self.given() else self.protect

    @property
    def resolution(self) -> int | None:
        """The result's dots per inch, or None if the options do not set it."""
        return self.dpi or (PRINT_DPI if self.print_inches else None)

    @property
    def frame_side(self) -> int | None:
        """The longer side of a clip's frames. A print's size raises `ImpastoError`."""
        if isinstance(self.size, str):
            raise ImpastoError("a clip's size is its longer side in pixels, and not a print's")
        return self.size

    def result_size(self, size: Size) -> Size:
        """The size of the result for a picture of this width and height."""
        if (inches := self.print_inches) and self.resolution:
            return round(inches[0] * self.resolution), round(inches[1] * self.resolution)
        return fit(size, self.size) if isinstance(self.size, int) else size

    def brush_for(self, size: Size) -> float:
        """`brush` as a number, for a result of this width and height."""
        if self.brush != "auto":
            return self.brush
        by_area = math.sqrt(size[0] * size[1] / self.CANVAS_PIXELS)
        return max(min(by_area, min(size) / MIN_CANVAS_SIDE), 1)

    def strength_at(self, second: float) -> float:
        """`strength` at this time of a clip's result. A fade follows a smoothstep curve."""
        if self.fade is None:
            return self.strength
        zero_at, full_at = self.fade
        if zero_at == full_at:
            share = float(second >= full_at)
        else:
            share = min(max((second - zero_at) / (full_at - zero_at), 0), 1)
        return self.strength * share**2 * (3 - 2 * share)
