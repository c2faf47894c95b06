"""What a way of painting provides: by an artist's network, or by optimisation."""

from typing import Protocol

import numpy as np
from torch import Tensor

from impasto.media.sizes import Size
from impasto.progress import Report


class Method(Protocol):
    label: str
    """A short name of the style, fit for a file's name."""

    def canvas(self, size: Size) -> Size:
        """The size to paint at, for a result of this size."""

    def require_keep(self) -> None:
        """Raise if the method cannot keep more of the photo in some parts than in others."""

    def __call__(self, canvas: Tensor, keep: Tensor | float, report: Report = ..., /) -> Tensor:
        """Paint (height, width, 3) bytes into the same. A `keep` map may have any size."""

    def for_frames(self, canvas: Size) -> FrameMethod:
        """Make a painter for the frames of one video, whose canvases have this size."""


class FrameMethod(Protocol):
    """Paints the canvases of one video, and reuses work from one to the next."""

    paints_every_frame: bool
    """Whether a whole frame is painted in less time than it takes to find the tiles in need."""

    def advance(self, flow: np.ndarray | None) -> None:
        """Go on to the next frame, which may not be painted. `flow` is None at a cut."""

    def __call__(
        self, canvas: Tensor, keep: Tensor | float, tiles: np.ndarray | None, report: Report, /
    ) -> Tensor:
        """Paint as `Method` does. Given a boolean `tile_grid`, only those `tiles` need be right."""
