"""Ways to divide a square picture into regions. Each gives maps of labels 0, 1, 2 and so on."""

import numpy as np

from impasto.media.picture import resize

CELLS = 5
"""The number of cells along each side of a grid."""
SUPERPIXELS = ((8, 10), (14, 20), (22, 10), (32, 20))
"""SLIC's two parameters: the number of regions, and how compact they are."""
SIDE = 128
"""The side of the label maps, and so of the importance that is read from them."""


def grids(shifts: int) -> list[np.ndarray]:
    """The same grid at `shifts` even steps along a cell's diagonal."""
    divisions = []
    for shift in range(shifts):
        cells = (np.arange(SIDE) * CELLS / SIDE + shift / shifts).astype(int)
        cells_per_row = cells[-1] + 1
        divisions.append(cells[:, None] * cells_per_row + cells)
    return divisions


def superpixels(rgb: np.ndarray) -> list[np.ndarray]:
    from skimage.segmentation import slic

    small = resize(rgb, (SIDE, SIDE))
    return [slic(small, count, compact, sigma=1, start_label=0) for count, compact in SUPERPIXELS]
