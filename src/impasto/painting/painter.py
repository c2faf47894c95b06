"""`paint` and `Painter`: the library's way in, which every interface calls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, overload

import numpy as np
from PIL import Image

from impasto.errors import ImpastoError
from impasto.media.images import as_given, read_mask, read_picture
from impasto.media.picture import ImageSource, Picture, Size, size_of
from impasto.painting.colours import with_colours_of
from impasto.painting.feedforward import FeedForward
from impasto.painting.options import PaintOptions
from impasto.progress import Report, ignore

NotArray = str | PathLike[str] | Image.Image


class Painter:
    """Paints any number of pictures with one set of options, which are `PaintOptions`' fields.

    `artist` is a name, a list such as ["monet:0.7", "munch:0.3"], or a dict of weights. `mask`
    is white where the photo must stay recognisable.
    """

    def __init__(
        self,
        artist: str | Sequence[str] | Mapping[str, float] | None = None,
        *,
        model: str | PathLike[str] | None = None,
        mask: ImageSource | None = None,
        **options: Any,
    ) -> None:
        if isinstance(artist, Mapping):
            artist = [f"{name}:{weight}" for name, weight in artist.items()]
        self.options = PaintOptions(
            artist=(artist,) if isinstance(artist, str) else tuple(artist or ()),
            model=None if model is None else Path(model),
            **options,
        )
        self._mask = None if mask is None else read_mask(mask)
        self._method = FeedForward(self.options)

    @property
    def label(self) -> str:
        """A short name of the style, fit for a file's name."""
        return self._method.label

    @overload
    def __call__(self, image: np.ndarray, *, report: Report = ...) -> np.ndarray: ...
    @overload
    def __call__(self, image: NotArray, *, report: Report = ...) -> Image.Image: ...
    def __call__(self, image: ImageSource, *, report: Report = ignore) -> Image.Image | np.ndarray:
        """A path or PIL image gives a PIL image, and an array an array of the same dtype."""
        return as_given(self.paint_picture(read_picture(image), report), image)

    def paint_picture(self, picture: Picture, report: Report = ignore) -> Picture:
        keep = self._keep(picture.size)
        picture = picture.fitted(self.options.size)
        painted = self._method(picture.rgb, keep, report)
        if self.options.keep_colors:
            painted = with_colours_of(picture.rgb, painted)
        return replace(picture, rgb=painted)

    def _keep(self, size: Size) -> np.ndarray | float:
        """`keep` everywhere, rising to 1 where the mask is white."""
        floor = self.options.keep
        if self._mask is None:
            return floor
        _check_shape(size_of(self._mask), size)
        return floor + (1 - floor) * self._mask


def _check_shape(mask: Size, photo: Size) -> None:
    """A mask may be smaller or larger than its photo, but of another shape it is another's."""
    slack = 0.02 * mask[0] * photo[1] + max(*mask, *photo)
    if abs(mask[0] * photo[1] - mask[1] * photo[0]) > slack:
        raise ImpastoError(
            f"the mask ({mask[0]}x{mask[1]}) has another shape than the photo "
            f"({photo[0]}x{photo[1]})"
        )


@overload
def paint(image: np.ndarray, artist: Any = ..., **options: Any) -> np.ndarray: ...
@overload
def paint(image: NotArray, artist: Any = ..., **options: Any) -> Image.Image: ...
def paint(image: ImageSource, artist: Any = None, **options: Any) -> Image.Image | np.ndarray:
    """Paint one picture: short for `Painter(artist, **options)(image)`. Models stay loaded."""
    return Painter(artist, **options)(image)
