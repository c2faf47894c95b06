"""The losses, by the equation numbers of Kotovenko et al. Pictures are in 0..1."""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.training.crops import UNKNOWN

PIXEL_WINDOW = 10


def pixel_loss(painted: Tensor, photo: Tensor) -> Tensor:
    """Eq. 3 on the scale -1..1, after AST's 10x10 averaging, which leaves strokes free."""
    return F.avg_pool2d(2 * (painted - photo), PIXEL_WINDOW).square().mean()


def fixpoint_loss(repainted: Tensor, code: Tensor) -> Tensor:
    """Eq. 10, between E(D(T(E(x)))) and E(x), over the code's variance from place to place.

    Unless it is relative, the encoder wins by giving every picture the same code.
    """
    spread = code.float().var((0, 2, 3), correction=0).mean()
    return F.mse_loss(repainted.float(), code.float()) / (spread + 1e-6)


def critic_loss(real: Tensor, fake: Tensor) -> Tensor:
    """Minus eq. 8 or 9, from the domain scores of real paintings and of the generator's work."""
    return F.softplus(-real).mean() + F.softplus(fake).mean()


def fooling_loss(fake: Tensor) -> Tensor:
    """The generator's side of eq. 8 or 9 as -log D, whose gradient lasts while the critic wins."""
    return F.softplus(-fake).mean()


def class_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The condition of eq. 8 or 9: cross-entropy over the crops that have a label."""
    total = F.cross_entropy(logits, labels, ignore_index=UNKNOWN, reduction="sum")
    return total / (labels != UNKNOWN).sum().clamp(min=1)


def second_moments(features: Tensor, mix: Tensor) -> Tensor:
    """Each artist's Gram matrix over their crops, with the channels' means as a last row."""
    rows = features.permute(0, 2, 3, 1).flatten(1, 2)
    moments = torch.cat([rows.mT @ rows / rows.shape[1], rows.mean(1, keepdim=True)], 1)
    return torch.einsum("ba,bij->aij", mix / mix.sum(0).clamp(min=1), moments.float()).float()


def texture_loss(moments: Tensor, targets: Tensor, mix: Tensor) -> Tensor:
    """How far `second_moments` are from the paintings', for the artists that are in the batch."""
    error = (moments - targets).square()
    gram = error[:, :-1].sum((1, 2)) / targets[:, :-1].square().sum((1, 2)).clamp(min=1e-8)
    return ((gram + error[:, -1].mean(1)) * mix.mean(0)).sum()
