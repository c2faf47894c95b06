"""Pictures as the middle of Impasto holds them: (height, width, 3) bytes on a device."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.media.formats import check_size
from impasto.media.picture import Size


def to_tensor(pixels: np.ndarray, device: torch.device) -> Tensor:
    """Shares the array's memory where it can, so the result is not to be written to."""
    return torch.from_numpy(np.require(pixels, requirements=["C", "W"])).to(device)


def extent(pixels: Tensor) -> Size:
    return pixels.shape[1], pixels.shape[0]


def resample(pixels: Tensor, size: Size) -> Tensor:
    """A picture, or a float map of (height, width) or (height, width, channels), at `size`."""
    if extent(pixels) == size:
        return pixels
    check_size(*size)
    batch = torch.atleast_3d(pixels)[None].permute(0, 3, 1, 2)
    shrinking = size[0] < pixels.shape[1] or size[1] < pixels.shape[0]
    if pixels.is_floating_point():
        batch = F.interpolate(batch, size[::-1], mode="bilinear", antialias=shrinking)
    elif pixels.is_cpu:
        batch = F.interpolate(batch, size[::-1], mode="bicubic", antialias=True)
    else:
        batch = to_bytes(F.interpolate(batch.float(), size[::-1], mode="bicubic", antialias=True))
    return batch[0].permute(1, 2, 0).contiguous().view(*size[::-1], *pixels.shape[2:])


def to_bytes(levels: Tensor) -> Tensor:
    """Floats on the scale 0..255, which are overwritten."""
    return levels.round_().clamp_(0, 255).to(torch.uint8)
