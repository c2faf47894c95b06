"""The losses, by the equation numbers of Kotovenko et al. Pictures are in 0..1."""

import torch.nn.functional as F
from torch import Tensor

from impasto.training.crops import UNKNOWN

PIXEL_WINDOW = 10


def pixel_loss(painted: Tensor, photo: Tensor) -> Tensor:
    """Eq. 3 on the scale -1..1, after AST's 10x10 averaging, which leaves strokes free."""
    return F.avg_pool2d(2 * (painted - photo), PIXEL_WINDOW).square().mean()


def fixpoint_loss(repainted: Tensor, code: Tensor) -> Tensor:
    """Eq. 10, between E(D(T(E(x)))) and E(x), over the code's variance within a picture.

    Unless it is relative to that, the encoder wins by giving a code that is flat.
    """
    variance = code.float().var((2, 3), correction=0).mean()
    return F.mse_loss(repainted.float(), code.float()) / (variance + 1e-6)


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


def artist_loss(logits: Tensor, mix: Tensor) -> Tensor:
    """The mean cross-entropy of several heads' logits, (batch, artists, heads)."""
    return -(logits.log_softmax(1) * mix[..., None]).sum(1).mean()
