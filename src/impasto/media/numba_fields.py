"""For CPU kernels: reading a small float map as if it were stretched over a whole picture."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from impasto.media.sizes import Size
from impasto.media.tensors import row_strips
from impasto.simd import halves, inlined, load, store
from impasto.threads import parallel_for


class Strip(NamedTuple):
    """Some rows of a picture, and a map of four channels that covers the picture."""

    top: int
    bottom: int
    fields: np.ndarray
    """(height, width, 4), with sides of at least 2."""
    rows: np.ndarray
    """The y coordinate in `fields` of each of the picture's rows."""
    columns: np.ndarray
    """The x coordinate in `fields` of each of the picture's columns."""
    line: np.ndarray
    """A buffer of (picture's width, 4), which `stretch_row` fills."""


def for_each_strip(
    function: Callable[..., None], size: Size, fields: Tensor, *more: object
) -> None:
    """Call the kernel `function(strip, *more)` for each `Strip` of a picture, on all cores."""
    width, height = size
    # Bilinear interpolation reads two rows and two columns.
    shape = max(fields.shape[0], 2), max(fields.shape[1], 2), 4
    values = fields.expand(shape).contiguous().numpy()
    rows = _source_coordinates(height, values.shape[0])
    columns = _source_coordinates(width, values.shape[1])

    def run(part: slice) -> None:
        line = np.empty((width, 4), np.float32)
        function(Strip(part.start, part.stop, values, rows, columns, line), *more)

    parallel_for(run, list(row_strips(size, torch.device("cpu"))))


@inlined
def stretch_row(strip: Strip, y: int) -> None:
    """Fill `strip.line` with the map's bilinear values along row `y` of the picture."""
    fields = strip.fields
    top = min(np.int32(strip.rows[y]), fields.shape[0] - 2)
    down = strip.rows[y] - np.float32(top)
    for x in range(len(strip.columns)):
        left = min(np.int32(strip.columns[x]), fields.shape[1] - 2)
        across = strip.columns[x] - np.float32(left)
        # Each load holds the four channels of two neighbouring pixels.
        upper = load(fields, (top, left, 0), 8)
        lower = load(fields, (top + 1, left, 0), 8)
        first, second = halves(upper + (lower - upper) * down)
        store(strip.line, (x, 0), first + (second - first) * across)


def _source_coordinates(length: int, field_length: int) -> np.ndarray:
    coordinates = (np.arange(length) + 0.5) * (field_length / length) - 0.5
    return coordinates.clip(0, field_length - 1).astype(np.float32)
