"""Exact rewrites of the generator's convolutions into forms that cost less."""

import torch
import torch.nn.functional as F
from torch import Tensor


def fold_upscale(weight: Tensor) -> Tensor:
    """Fold a nearest 2x upscale into the 3x3 convolution after it, for 4/9 of the work.

    Neighbouring taps read the same small pixel, so they can be summed: each output pixel needs
    2x2 of them. The result is the 4x4 kernel of a transposed convolution with stride 2 and
    padding 3, over the small map with its edge repeated once.
    """
    taps = F.pad(weight.flip(2, 3), (1, 1, 1, 1))
    taps = taps[:, :, 1:] + taps[:, :, :-1]
    return (taps[..., 1:] + taps[..., :-1]).transpose(0, 1)


def fold_phases(weight: Tensor) -> Tensor:
    """`fold_upscale` as a plain 2x2 convolution that gives the four phases of a pixel as channels.

    The channels come in the order (row's parity, column's parity, channel). Pixel (y, x) of the
    large map is at ((y + 1) // 2, (x + 1) // 2) of the result.
    """
    taps = fold_upscale(weight).transpose(0, 1).flip(2, 3)
    return torch.cat([taps[:, :, row::2, column::2] for row in (0, 1) for column in (0, 1)])


def fold_block(weight: Tensor, side: int) -> Tensor:
    """The kernel that gives `side` x `side` pixels at once, as channels, at stride `side`.

    Three outputs leave most of a vector unit idle; 12 or 48 fill it. The channels come in the
    order (row, column, colour).
    """
    return torch.cat(
        [
            F.pad(weight, (column, side - 1 - column, row, side - 1 - row))
            for row in range(side)
            for column in range(side)
        ]
    )
