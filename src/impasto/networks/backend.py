"""What a way of computing the generator must provide, and the arithmetic that all of them share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.layers import Layer

LEAKY_SLOPE = 0.2
"""The leaky ReLU's slope for negative inputs."""


class Noise(NamedTuple):
    """The term `grain * canvas`."""

    grain: Tensor
    """A weight for each channel, (channels, 1, 1)."""
    canvas: Tensor
    """(batch, 1, height, width)."""


@dataclass(frozen=True)
class Skip[Map]:
    """The term `gate * conv(source)`."""

    conv: nn.Conv2d
    """1x1, without bias."""
    gate: Tensor
    """(batch, 1, height, width), or (1, 1, 1, 1) for one level all over."""
    source: Map


class Backend[Map](Protocol):
    """Says what a feature `Map` is, and how one layer is computed.

    Each kind of term is an argument of its own, so a backend that lacks one raises.
    """

    def layer(
        self,
        layer: Layer,
        source: Map,
        *,
        noise: Noise | None = None,
        skip: Skip[Map] | None = None,
        bypass: Map | None = None,
    ) -> Map:
        """`leaky_relu(norm(conv(source)) + noise + skip) + bypass`."""

    def colours(self, conv: nn.Conv2d, source: Map) -> Tensor:
        """The picture, `sigmoid(conv(source))`, in the backend's own layout and range."""


def activate(
    normalised: Tensor,
    scale: Tensor,
    shift: Tensor,
    products: Iterable[tuple[Tensor, Tensor]],
    bypass: Tensor | None,
    out: Tensor | None = None,
) -> Tensor:
    """`leaky_relu(normalised * scale + shift + the sum of the products) + bypass`.

    The arguments broadcast, so it serves any layout. With `out` it allocates nothing.
    """
    features = torch.addcmul(shift, normalised, scale, out=out)
    for first, second in products:
        features.addcmul_(first, second)
    F.leaky_relu_(features, LEAKY_SLOPE)
    return features if bypass is None else torch.add(features, bypass, out=out)
