"""The fast recipes' losses on a frozen network's maps, (batch, channels, height, width)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def content_error(painted: Tensor, photo: Tensor, added_weight: float) -> Tensor:
    """The pseudo-Huber distance at each position, (batch, 1, height, width).

    A feature that the painting lacks counts in full. One that it adds, such as a stroke, counts
    `added_weight` times.
    """
    difference = painted.float() - photo.float()
    squares = difference.square() * torch.where(difference > 0, added_weight, 1.0)
    return 2 * ((1 + squares.mean(1, keepdim=True)).sqrt() - 1)


def gist_error(painted: Tensor, photo: Tensor) -> Tensor:
    """The cosine distance of the pooled maps, which a classifier reads. (batch, 1, 1, 1)."""
    pooled = (features.float().mean((2, 3), keepdim=True) for features in (painted, photo))
    return 1 - F.cosine_similarity(next(pooled), next(pooled))[:, None]


def gram_matrices(features: Tensor) -> Tensor:
    """Each picture's Gram matrix per position, (batch, channels, channels) in float32."""
    rows = features.permute(0, 2, 3, 1).flatten(1, 2)
    return (rows.mT @ rows).float() / rows.shape[1]


def texture_error(grams: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
    """The pseudo-Huber distance of all layers' Gram matrices, relative to the targets.

    The result is (batch, 1, 1, 1).
    """
    distances = [
        (gram - target).square().sum((1, 2)) / target.square().sum((1, 2)).clamp(min=1e-8)
        for gram, target in zip(grams, targets, strict=True)
    ]
    return (1 + torch.stack(distances).sum(0)).sqrt().view(-1, 1, 1, 1) - 1


def channel_statistics(maps: Sequence[Tensor]) -> Tensor:
    """Each channel's mean and deviation over the picture, (batch, twice all channels)."""
    statistics = []
    for features in maps:
        features = features.float()
        mean = features.mean((2, 3), keepdim=True)
        variance = (features - mean).square().mean((2, 3))
        # The floor keeps the gradient finite in a channel that is constant.
        statistics += [mean.flatten(1), (variance + 1e-3).sqrt()]
    return torch.cat(statistics, 1)


def margin_loss(logits: Tensor, mix: Tensor, margin: float) -> Tensor:
    """Cross-entropy that asks for a lead of `margin`. Classes past those of `mix` are rivals."""
    target = F.pad(mix, (0, logits.shape[1] - mix.shape[1]))
    return F.cross_entropy(logits - margin * target, target)
