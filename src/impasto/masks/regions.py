"""Ways to divide a square picture into regions. Each gives maps of labels 0, 1, 2 and so on."""

import numpy as np

from impasto.media.picture import resize

CELLS = 5
"""Along each side of a grid."""
SUPERPIXELS = ((8, 10), (14, 20), (22, 10), (32, 20))
"""SLIC's two parameters: the number of regions, and how compact they are."""
SIDE = 128
"""Of the label maps, and so of the importance that is read from them."""


def grids(shifts: int) -> list[np.ndarray]:
    """The same grid at `shifts` even steps along a cell's diagonal."""
    lines = ((np.arange(SIDE) * CELLS / SIDE + step / shifts).astype(int) for step in range(shifts))
    return [line[:, None] * (line[-1] + 1) + line for line in lines]


def superpixels(rgb: np.ndarray) -> list[np.ndarray]:
    from skimage.segmentation import slic

    small = resize(rgb, (SIDE, SIDE))
    return [slic(small, count, compact, sigma=1, start_label=0) for count, compact in SUPERPIXELS]
