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
    """Where each of the picture's rows lies in `fields`."""
    columns: np.ndarray
    line: np.ndarray
    """(picture's width, 4), for `stretch_row` to fill."""


def over_strips(function: Callable[..., None], size: Size, fields: Tensor, *more: object) -> None:
    """Call the kernel `function(strip, *more)` for each `Strip` of a picture, on all cores."""
    width, height = size
    values = fields.expand(max(fields.shape[0], 2), max(fields.shape[1], 2), 4).contiguous().numpy()
    rows = _places(height, values.shape[0])
    columns = _places(width, values.shape[1])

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
        upper = load(fields, (top, left, 0), 8)
        first, second = halves(upper + (load(fields, (top + 1, left, 0), 8) - upper) * down)
        store(strip.line, (x, 0), first + (second - first) * (strip.columns[x] - np.float32(left)))


def _places(length: int, field_length: int) -> np.ndarray:
    places = (np.arange(length) + 0.5) * (field_length / length) - 0.5
    return places.clip(0, field_length - 1).astype(np.float32)
