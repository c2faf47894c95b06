"""A picture as the rest of Impasto sees it: upright, 8-bit sRGB."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import BinaryIO

import numpy as np
from PIL import Image

from impasto.media.exif import Credits, exif_of
from impasto.media.formats import check_size
from impasto.media.sizes import Size, fit, size_of

Encoded = bytes | bytearray | memoryview | BinaryIO
NotArray = str | PathLike[str] | Image.Image | Encoded
ImageSource = NotArray | np.ndarray
"""A file or its bytes, a PIL image, or an array of (height, width) or (height, width, 1 to 4)."""


@dataclass(frozen=True)
class Picture:
    rgb: np.ndarray
    """(height, width, 3) bytes."""
    alpha: np.ndarray | None = None
    """(height, width) bytes of straight alpha, which is not premultiplied."""
    dpi: tuple[float, float] | None = None
    credits: Credits = field(default_factory=dict)
    suffix: str = ".png"
    """The suffix of the format that it was read from, or .png if that cannot be written."""

    @property
    def size(self) -> Size:
        return size_of(self.rgb)

    @property
    def is_transparent(self) -> bool:
        return self.alpha is not None and bool(self.alpha.min() < 255)

    def fitted(self, long_side: int | None) -> Picture:
        """Resize so that the longer side is `long_side`, bicubically as the option `size` does."""
        if long_side is None:
            return self
        size = fit(self.size, long_side)
        bicubic = Image.Resampling.BICUBIC
        alpha = None if self.alpha is None else resize(self.alpha, size, bicubic)
        return replace(self, rgb=resize(self.rgb, size, bicubic), alpha=alpha)

    def to_array(self) -> np.ndarray:
        return self.rgb if self.alpha is None else np.dstack([self.rgb, self.alpha])

    def to_pil(self) -> Image.Image:
        image = Image.fromarray(self.to_array())
        if self.dpi:
            image.info["dpi"] = self.dpi
        if self.credits:
            image.info["exif"] = exif_of(self.credits).tobytes()
        return image


def resize(pixels: np.ndarray, size: Size, method: Image.Resampling | None = None) -> np.ndarray:
    """Resize a NumPy array with Pillow, antialiased. At its own size it is returned as it is.

    `pixels` is bytes of one or three channels, or a float32 map of (height, width). Unless `method`
    is given, bytes go through Lanczos and floats through a bilinear filter.

    Use this for arrays on the host, as when reading files, finding masks and evaluating. Painting
    holds tensors on a device, and uses `tensors.resample`. That one is bicubic for bytes, so the
    two do not give the same pixels.
    """
    if size_of(pixels) == size:
        return pixels
    check_size(*size)
    if method is None:
        # Lanczos overshoots, which bytes clip and a map in 0..1 would not.
        method = Image.Resampling.LANCZOS if pixels.dtype == np.uint8 else Image.Resampling.BILINEAR
    return np.array(Image.fromarray(pixels).resize(size, method))
