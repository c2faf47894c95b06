"""The terms of Schekalev and Kitov's eq. 1-3. Feature maps are (1, channels, height, width)."""

from typing import Any

import torch
from torch import Tensor

CONTENT_LAYER = "4_2"
STYLE_LAYERS = ("1_1", "2_1", "3_1", "4_1", "5_1")


def content_loss(features: Tensor, target: Tensor, alpha: Tensor | float) -> Tensor:
    """The weighted squared distance: eq. 3 if `alpha` is (1, 1, height, width), and else eq. 2."""
    return (alpha * (features.float() - target).square().sum(1, keepdim=True)).sum()


def style_loss(gram: Tensor, target: Tensor) -> Tensor:
    """Gatys's squared distance, relative to the target so that layers and styles weigh alike."""
    return (gram - target).square().sum() / target.square().sum().clamp(min=1e-8)


def range_loss(image: Tensor) -> Tensor:
    """Penalise values outside 0..1, which will be clipped in the result."""
    return (image - image.detach().clamp(0, 1)).square().mean()


def gram_sum(features: Tensor) -> Tensor:
    """The Gram matrix before it is divided by the area: (channels, channels) in float32."""
    return _GramSum.apply(features.permute(0, 2, 3, 1).contiguous())


class _GramSum(torch.autograd.Function):
    """The Gram matrix is symmetric, so its gradient takes one product where autograd takes two."""

    @staticmethod
    def forward(context: Any, features: Tensor) -> Tensor:
        context.save_for_backward(features)
        # In half precision each band's sum is rounded, and adding them in full averages that out.
        bands = (band.flatten(0, 2) for band in features.chunk(8, 1))
        return torch.stack([band.T @ band for band in bands]).sum(0, dtype=torch.float32)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (features,) = context.saved_tensors
        return features @ (gradient + gradient.T).to(features.dtype)
