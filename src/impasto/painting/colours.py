"""Keeping the photo's colours under the painting's strokes."""

import numpy as np
from PIL import Image

from impasto.media.picture import fit, resize, size_of

TONE_SIDE = 24
"""Light and shade that a picture of this size can show is the photo's. Finer is the artist's."""


def with_colours_of(photo: np.ndarray, painted: np.ndarray) -> np.ndarray:
    """The painting's luminance with the photo's chroma; both are (height, width, 3) bytes.

    A colour is its brightness too: a blue sky made dark is another blue. So only the fine part
    of the change in luminance is taken.
    """
    size = size_of(photo)
    change = np.subtract(_luminance(painted), _luminance(photo), dtype=np.float32)
    change -= resize(resize(change, fit(size, TONE_SIDE)), size)
    steps = np.rint(change, out=change).astype(np.int16)
    result = np.empty_like(painted)
    for channel in range(3):
        result[..., channel] = (photo[..., channel] + steps).clip(0, 255)
    return result


def _luminance(rgb: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(rgb).convert("L"))
