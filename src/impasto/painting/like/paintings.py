"""The paintings to paint like, as users give them."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from impasto.media.images import read_picture
from impasto.media.picture import ImageSource
from impasto.names import slug
from impasto.painting.blend import shares

Paintings = ImageSource | Sequence[ImageSource | tuple[ImageSource, float]] | Mapping[str, float]


class Painting(NamedTuple):
    rgb: np.ndarray
    share: float
    source: ImageSource

    @property
    def name(self) -> str:
        return (
            slug(Path(self.source).stem) if isinstance(self.source, str | PathLike) else "picture"
        )


def read_paintings(like: Paintings) -> list[Painting]:
    if isinstance(like, Mapping):
        like = list(like.items())
    elif isinstance(like, str | bytes | bytearray | memoryview) or not isinstance(like, Sequence):
        like = [like]
    items: Sequence[Any] = like
    pairs = [item if isinstance(item, tuple) else (item, 1.0) for item in items]
    return [
        Painting(read_picture(source).rgb, share, source)
        for (source, _), share in zip(pairs, shares([pair[1] for pair in pairs]), strict=True)
    ]
