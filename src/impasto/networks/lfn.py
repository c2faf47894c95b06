"""Local Feature Normalization: eq. 6-7 of Kotovenko et al., on a grid and interpolated.

Cells are half a window wide and nodes sit on their corners. A node's window is thus the four
cells around it, or fewer at the picture's edge.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.config import GROUP_SIZE

EPSILON = 1e-4
"""Added to the variance, so that a flat region does not divide by zero."""


def group_count(channels: int) -> int:
    return max(channels // GROUP_SIZE, 1)


def node_statistics(features: Tensor, window: int) -> tuple[Tensor, Tensor]:
    """Mean and standard deviation of eq. 6's set at every node.

    Takes (batch, channels, height, width). Gives two of (batch, groups, rows, columns), with
    node (i, j) at the pixel corner (i, j) * window / 2. Each variance is taken about its own
    mean, from pixels to cells to nodes, so a large offset costs no precision.
    """
    step = window // 2
    grouped = _grouped(features)
    pixel_mean = grouped.mean(-1, keepdim=True)
    pixel_variance = (grouped - pixel_mean).square().mean(-1).permute(0, 3, 1, 2)
    pixel_mean = pixel_mean[..., 0].permute(0, 3, 1, 2)
    pixel_count = torch.ones_like(pixel_mean[:1, :1])
    pixels = pixel_count, pixel_mean, pixel_variance

    def cells(values: Tensor) -> Tensor:
        """Put each cell's pixels along dimensions 3 and 5."""
        height, width = values.shape[2:]
        rows = (height + step - 1) // step
        columns = (width + step - 1) // step
        whole = F.pad(values, (0, columns * step - width, 0, rows * step - height))
        return whole.unflatten(3, (columns, step)).unflatten(2, (rows, step))

    def corners(values: Tensor) -> Tensor:
        """Put the four cells around each node along dimensions 3 and 5."""
        around = F.pad(values, (1, 1, 1, 1))
        around = torch.stack([around[:, :, :-1], around[:, :, 1:]], 3)
        return torch.stack([around[..., :-1], around[..., 1:]], 5)

    cell_statistics = _merge(*map(cells, pixels))
    _, mean, variance = _merge(*map(corners, cell_statistics))
    return mean, (variance + EPSILON).sqrt()


def _merge(count: Tensor, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Count, mean and variance of a union, from those of its parts along dimensions 3 and 5."""
    total = count.sum((3, 5), keepdim=True)
    share = count / total
    union_mean = (share * mean).sum((3, 5), keepdim=True)
    union_variance = (share * (variance + (mean - union_mean).square())).sum((3, 5))
    return total[:, :, :, 0, :, 0], union_mean[:, :, :, 0, :, 0], union_variance


def interpolate(nodes: Tensor, step: int, rows: slice, width: int) -> Tensor:
    """Interpolate (..., node rows, node columns) bilinearly at the centres of some pixels."""
    ramp = (torch.arange(step, device=nodes.device, dtype=nodes.dtype) + 0.5) / step
    above, below = nodes[..., :-1, None, :], nodes[..., 1:, None, :]
    lines = torch.addcmul(above, below - above, ramp[:, None]).flatten(-3, -2)[..., rows, :]
    left, right = lines[..., :-1, None], lines[..., 1:, None]
    return ((right - left) * ramp + left).flatten(-2)[..., :width]


def local_feature_norm(features: Tensor, window: int) -> Tensor:
    """Eq. 7 before its scale and shift, for (batch, channels, height, width) of any size.

    The result is in at least float32, whatever the input's precision.
    """
    features = features.to(torch.promote_types(features.dtype, torch.float32))
    height, width = features.shape[2:]
    nodes = torch.stack(node_statistics(features, window))
    at_pixels = interpolate(nodes, window // 2, slice(height), width)
    mean, deviation = at_pixels.permute(0, 1, 3, 4, 2)
    normalised = (_grouped(features) - mean[..., None]) * deviation.reciprocal()[..., None]
    return normalised.flatten(3).permute(0, 3, 1, 2)


def _grouped(features: Tensor) -> Tensor:
    """A view as (batch, height, width, groups, channels of a group)."""
    return features.permute(0, 2, 3, 1).unflatten(3, (group_count(features.shape[1]), -1))


class LocalFeatureNorm(nn.Module):
    """Eq. 7's window, scale and shift. Each artist has an offset to the scale and the shift."""

    def __init__(self, channels: int, window: int, artists: int = 0) -> None:
        super().__init__()
        self.window = window
        self.scale = nn.Parameter(torch.ones(channels))
        self.shift = nn.Parameter(torch.zeros(channels))
        self.artist_offsets = nn.Parameter(torch.zeros(artists, 2, channels)) if artists else None

    def affine(self, mix: Tensor | None) -> tuple[Tensor, Tensor]:
        """Scale and shift, (batch or 1, channels), for artists' weights (batch, artists)."""
        if self.artist_offsets is None or mix is None:
            return self.scale[None], self.shift[None]
        scale, shift = (mix[:, :, None, None] * self.artist_offsets).sum(1).unbind(1)
        return self.scale + scale, self.shift + shift
