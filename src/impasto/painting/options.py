"""The options of painting: one source for the library, the command line and their help."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from impasto.errors import check_ranges
from impasto.masks.options import Method
from impasto.media.formats import MAX_SIDE
from impasto.networks.options import DEFAULT_VGG, NetworkOptions

MIN_CANVAS_SIDE = 480
"""A panorama's canvas is larger, so that its strokes suit its height."""


@dataclass(frozen=True, kw_only=True)
class PaintOptions(NetworkOptions):
    artist: tuple[str, ...] = ()
    """Whose style; van-gogh if none is given. Repeat it, as NAME:WEIGHT, to blend."""
    model: Path | None = None
    """A model file to use in place of the bundled one."""
    keep: float = 0.3
    """How much of the photo's detail stays, from 0 to 1."""
    subject: Method | Literal["none"] | None = None
    """Find the subject, by this method, and keep it recognisable. On by default with like."""
    keep_colors: bool = False
    """Take the artist's strokes, and leave the photo's colours."""
    faces: bool = True
    """Keep faces' eyes, mouth and skin colour. --no-faces paints them like all else."""
    brush: Literal["auto"] | float = "auto"
    """Size of the strokes, from 0.25 to 16. auto follows the picture's size."""
    size: int | None = None
    """The result's longer side in pixels, if not the input's."""
    steady: bool = True
    """In video, carry the strokes along the motion. --no-steady paints each frame alone."""
    seed: int = 0
    """Another seed lays the strokes differently."""
    steps: int = 28
    """With like: the effort, as steps at 0.4 megapixels. Smaller scales take more."""
    vgg: str = DEFAULT_VGG
    """With like: the timm VGG that judges content and style."""

    CANVAS_PIXELS: ClassVar = 640_000
    """At about this size the generator's strokes are as broad, for the picture, as a painter's."""
    RANGES: ClassVar = {
        "keep": (0, 1),
        "brush": (0.25, 16),
        "size": (1, MAX_SIDE),
        "seed": (0, 2**32 - 1),
        "steps": (1, 100_000),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, self.RANGES)

    def brush_for(self, size: tuple[float, float]) -> float:
        """`brush` as a number, for a result of this width and height."""
        if self.brush != "auto":
            return self.brush
        by_area = math.sqrt(size[0] * size[1] / self.CANVAS_PIXELS)
        return max(min(by_area, min(size) / MIN_CANVAS_SIDE), 1)
