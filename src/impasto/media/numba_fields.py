"""For CPU kernels: reading a small float map as if it were stretched over a whole picture."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from impasto.media.sizes import Size
from impasto.media.tensors import row_strips
from impasto.simd import halves, inlined, load
from impasto.threads import parallel_for


def as_fields(values: Tensor) -> np.ndarray:
    """A map of (height, width, 4) as `sample` takes it, with its last row and column repeated."""
    return np.pad(values.numpy(), ((0, 1), (0, 1), (0, 0)), "edge")


def taps(length: int, field_length: int) -> np.ndarray:
    """Where each of `length` pixels lies along a side of a map, in that map's pixels."""
    places = (np.arange(length) + 0.5) * (field_length / length) - 0.5
    return places.clip(0, field_length - 1).astype(np.float32)


@inlined
def sample(fields: np.ndarray, row: float, column: float) -> Any:
    """The bilinear value of `as_fields` at one of the `taps` of each side, as a vector of four."""
    top = np.int32(row)
    left = np.int32(column)
    upper = load(fields, (top, left, 0), 8)
    lower = load(fields, (top + 1, left, 0), 8)
    first, second = halves(upper + (lower - upper) * (row - np.float32(top)))
    return first + (second - first) * (column - np.float32(left))


def over_rows(function: Callable[..., None], size: Size, fields: Tensor, *arguments: Any) -> None:
    """Run a kernel over strips of a picture of `size`, on all cores.

    It is called as `function(top, bottom, fields, row taps, column taps, *arguments)`.
    """
    width, height = size
    stretched = as_fields(fields), taps(height, fields.shape[0]), taps(width, fields.shape[1])
    strips = list(row_strips(size, torch.device("cpu")))
    parallel_for(lambda rows: function(rows.start, rows.stop, *stretched, *arguments), strips)
