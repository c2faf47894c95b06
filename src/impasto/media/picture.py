"""A picture as the rest of Impasto sees it: upright, 8-bit sRGB."""

from dataclasses import dataclass, field, replace
from os import PathLike

import numpy as np
from PIL import Image

from impasto.errors import ImpastoError
from impasto.media.exif import Credits, exif_of
from impasto.media.formats import check_size

NotArray = str | PathLike[str] | Image.Image
ImageSource = NotArray | np.ndarray
"""A file, a PIL image, or an array of (height, width) or (height, width, 1 to 4 channels)."""
Size = tuple[int, int]
"""Width and height."""


@dataclass(frozen=True)
class Picture:
    rgb: np.ndarray
    """(height, width, 3) bytes."""
    alpha: np.ndarray | None = None
    """(height, width) bytes, not multiplied into the colours."""
    dpi: tuple[float, float] | None = None
    credits: Credits = field(default_factory=dict)

    @property
    def size(self) -> Size:
        return size_of(self.rgb)

    def fitted(self, long_side: int | None) -> "Picture":
        """This picture with its longer side at `long_side`."""
        if long_side is None:
            return self
        size = fit(self.size, long_side)
        alpha = None if self.alpha is None else resize(self.alpha, size)
        return replace(self, rgb=resize(self.rgb, size), alpha=alpha)

    def to_array(self) -> np.ndarray:
        return self.rgb if self.alpha is None else np.dstack([self.rgb, self.alpha])

    def to_pil(self) -> Image.Image:
        image = Image.fromarray(self.to_array())
        if self.dpi:
            image.info["dpi"] = self.dpi
        if self.credits:
            image.info["exif"] = exif_of(self.credits).tobytes()
        return image


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


def scaled(size: Size, factor: float) -> Size:
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def fit(size: Size, long_side: int) -> Size:
    return scaled(size, long_side / max(size))


def check_same_shape(name: str, size: Size, other_name: str, other: Size) -> None:
    """One may be smaller or larger than the other, but of another shape it is another picture's."""
    slack = 0.02 * size[0] * other[1] + max(*size, *other)
    if abs(size[0] * other[1] - size[1] * other[0]) > slack:
        raise ImpastoError(
            f"the {name} ({size[0]}x{size[1]}) has another shape than the {other_name} "
            f"({other[0]}x{other[1]})"
        )


def resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Bytes of one or three channels, or a float32 map, resampled without aliasing."""
    if size_of(pixels) == size:
        return pixels
    check_size(*size)
    # Lanczos overshoots, which bytes clip and a map in 0..1 would not.
    method = Image.Resampling.LANCZOS if pixels.dtype == np.uint8 else Image.Resampling.BILINEAR
    return np.array(Image.fromarray(pixels).resize(size, method))
