"""Arithmetic on widths and heights."""

from typing import TYPE_CHECKING

from impasto.errors import ImpastoError

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

Size = tuple[int, int]
"""Width and height."""
ASPECT_TOLERANCE = 0.02
"""The share by which two aspect ratios may differ and still count as the same shape."""


def size_of(pixels: np.ndarray | Tensor) -> Size:
    """The size of a picture or map of (height, width) or (height, width, channels)."""
    return pixels.shape[1], pixels.shape[0]


def scaled(size: Size, factor: float) -> Size:
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def fit(size: Size, long_side: int) -> Size:
    """Scale a size, up or down, so that its longer side is `long_side`."""
    return scaled(size, long_side / max(size))


def check_same_shape(name: str, size: Size, other_name: str, other: Size) -> None:
    """Raise unless the two sizes have about the same aspect ratio."""
    # The ratios are cross-multiplied. The second term allows for a side that was rounded.
    slack = ASPECT_TOLERANCE * size[0] * other[1] + max(*size, *other)
    if abs(size[0] * other[1] - size[1] * other[0]) > slack:
        raise ImpastoError(
            f"the {name} ({size[0]}x{size[1]}) has another shape than the {other_name} "
            f"({other[0]}x{other[1]})"
        )
