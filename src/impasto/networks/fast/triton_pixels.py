"""Triton kernels for the two convolutions that touch a picture's bytes.

Three channels suit no tensor core, so cuDNN would pad them, and each cast would be a pass of its
own. Weights are matrices of (taps * inputs, outputs), padded with zeros to `matrix_side`.
"""

import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from impasto.networks.fast.triton_lfn import inward

MIN_DOT_SIDE = 16
"""The shortest side of a matrix that Triton multiplies."""


def matrix_side(length: int) -> int:
    return max(triton.next_power_of_2(length), MIN_DOT_SIDE)


def as_matrices(weight: Tensor) -> Tensor:
    """Pad the last two dimensions to their `matrix_side`."""
    rows, columns = weight.shape[-2:]
    padding = 0, matrix_side(columns) - columns, 0, matrix_side(rows) - rows
    return F.pad(weight, padding).contiguous()


@triton.jit(do_not_specialize=["height", "width"])
def from_bytes(
    image: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    features: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    CHANNELS: tl.constexpr,
    LANES: tl.constexpr,
    PIXELS: tl.constexpr,
) -> None:
    """Centre RGB bytes, and convolve them 3x3 with a mirrored edge. `bias` may be None."""
    x = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[:, None]
    y = tl.program_id(1)
    # A patch has 27 values, in the order (row, column, colour).
    value = tl.arange(0, 32)
    from_y = inward(y + value // 9 - 1, height, 1)[None, :]
    from_x = inward(x + (value // 3 % 3 - 1)[None, :], width, 1)
    patches = tl.load(image + (from_y * width + from_x) * 3 + (value % 3)[None, :])
    lanes = tl.arange(0, LANES)[None, :]
    matrix = tl.load(weight + value[:, None] * LANES + lanes)
    centred = (patches.to(tl.float32) * (2 / 255) - 1).to(matrix.dtype)
    result = tl.dot(centred, matrix, input_precision="ieee")
    if bias is not None:
        result += tl.load(bias + lanes, lanes < CHANNELS)
    place = (y * width + x) * CHANNELS + lanes
    tl.store(features + place, result, (x < width) & (lanes < CHANNELS))


@triton.jit(do_not_specialize=["width"])
def to_bytes(
    padded: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    image: tl.tensor,
    width: tl.tensor,
    KERNEL: tl.constexpr,
    CHANNELS: tl.constexpr,
    LANES: tl.constexpr,
    OUTPUTS: tl.constexpr,
    PIXELS: tl.constexpr,
) -> None:
    """The last convolution and its sigmoid, from a map with a margin of half the kernel."""
    x = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[:, None]
    y = tl.program_id(1)
    lanes = tl.arange(0, LANES)
    colour = tl.arange(0, OUTPUTS)[None, :]
    inside = (x < width) & (lanes < CHANNELS)[None, :]
    logits = tl.zeros((PIXELS, OUTPUTS), tl.float32)
    for row in range(KERNEL):
        for column in tl.static_range(KERNEL):
            pixel = (y + row) * (width + KERNEL - 1) + x + column
            values = tl.load(padded + pixel * CHANNELS + lanes[None, :], inside, 0.0)
            tap = row * KERNEL + column
            matrix = tl.load(weight + (tap * LANES + lanes[:, None]) * OUTPUTS + colour)
            logits = tl.dot(values, matrix, logits, input_precision="ieee")
    levels = 255 * tl.sigmoid(logits + tl.load(bias + colour, colour < 3)) + 0.5
    tl.store(image + (y * width + x) * 3 + colour, levels.to(tl.uint8), (x < width) & (colour < 3))
