"""A colour space's way to sRGB as a look-up table for FFmpeg, which takes one only as a file."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from impasto.media.colourspace import ColourSpace, lookup_table

NODES = 33


@cache
def _folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="impasto-")


@cache
def cube_file(space: ColourSpace) -> Path:
    """It lasts as long as the process."""
    path = Path(mkdtemp(dir=_folder().name), "table.cube")
    header = f"LUT_3D_SIZE {NODES}"
    np.savetxt(path, lookup_table(space, NODES), "%.4f", header=header, comments="")
    return path
