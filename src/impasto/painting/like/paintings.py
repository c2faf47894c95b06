"""The paintings to paint like, as users give them."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from impasto.media.images import read_picture
from impasto.media.picture import ImageSource
from impasto.names import slug
from impasto.painting.blend import normalise_weights

Paintings = ImageSource | Sequence[ImageSource | tuple[ImageSource, float]] | Mapping[str, float]


class Painting(NamedTuple):
    rgb: np.ndarray
    share: float
    source: ImageSource

    @property
    def name(self) -> str:
        if isinstance(self.source, str | PathLike):
            return slug(Path(self.source).stem)
        return "picture"


def read_paintings(like: Paintings) -> list[Painting]:
    """Read one painting or several, and scale their weights to sum to 1."""
    if isinstance(like, Mapping):
        like = list(like.items())
    elif isinstance(like, str | bytes | bytearray | memoryview) or not isinstance(like, Sequence):
        like = [like]
    items: Sequence[Any] = like
    pairs = [item if isinstance(item, tuple) else (item, 1.0) for item in items]
    shares = normalise_weights([weight for _, weight in pairs])
    return [
        Painting(read_picture(source).rgb, share, source)
        for (source, _), share in zip(pairs, shares, strict=True)
    ]
