"""Eq. 1 and its gradient, for a picture of any size in bounded memory."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise, product

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.vgg import Vgg, stride_of
from impasto.painting.like.losses import (
    CONTENT_LAYER,
    STYLE_LAYERS,
    content_loss,
    gram_sum,
    range_loss,
    style_loss,
)

TILE = 704
WHOLE = 2.4
"""A picture of up to this many tiles' area is not cut, as cutting takes a second pass."""
HALO = 80
"""How far layer 5_1 of the deepest VGG sees past its own 16 pixels, in whole steps of 16."""
RANGE_WEIGHT = 10.0
LAYERS = (*STYLE_LAYERS, CONTENT_LAYER)


@dataclass(frozen=True)
class Tile:
    """Part of a picture, as (rows, columns). The parts' feature maps add up to the whole one's."""

    own: tuple[slice, ...]
    seen: tuple[slice, ...]

    def cut(self, whole: Tensor, layer: str) -> Tensor:
        """This tile's part of one of the whole picture's maps."""
        return _crop(whole, (_shrunk(span, 0, layer) for span in self.own))

    def view(self, picture: Tensor) -> Tensor:
        """The `seen` pixels of a whole picture."""
        return _crop(picture, self.seen)

    def features(self, vgg: Vgg, pixels: Tensor) -> dict[str, Tensor]:
        """The maps of the `seen` pixels, without the halo."""
        maps = vgg(pixels, LAYERS)
        if self.own == self.seen:
            return maps
        spans = list(zip(self.own, self.seen, strict=True))
        return {
            layer: _crop(features, (_shrunk(own, seen.start, layer) for own, seen in spans))
            for layer, features in maps.items()
        }


def _crop(maps: Tensor, spans: Iterable[slice]) -> Tensor:
    rows, columns = spans
    return maps[..., rows, columns]


def _shrunk(span: slice, origin: int, layer: str) -> slice:
    stride = stride_of(layer)
    return slice((span.start - origin) // stride, -((origin - span.stop) // stride))


def tiles(image: Tensor) -> list[Tile]:
    height, width = image.shape[2:]

    def spans(side: int) -> Iterator[tuple[slice, slice]]:
        count = 1 if height * width <= WHOLE * TILE**2 else -(-side // TILE)
        cuts = [side * index // count // 16 * 16 for index in range(count)] + [side]
        for start, stop in pairwise(cuts):
            yield slice(start, stop), slice(max(start - HALO, 0), min(stop + HALO, side))

    return [Tile(*zip(*pair, strict=True)) for pair in product(spans(height), spans(width))]


def _map_shape(image: Tensor, layer: str) -> tuple[int, int]:
    stride = stride_of(layer)
    return -(-image.shape[2] // stride), -(-image.shape[3] // stride)


def _grams(sums: list[dict[str, Tensor]], image: Tensor) -> dict[str, Tensor]:
    return {
        layer: torch.stack([part[layer] for part in sums]).sum(0)
        / torch.Size(_map_shape(image, layer)).numel()
        for layer in STYLE_LAYERS
    }


def _gram_sums(maps: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {layer: gram_sum(maps[layer]) for layer in STYLE_LAYERS}


@torch.no_grad()
def grams_of(vgg: Vgg, image: Tensor) -> dict[str, Tensor]:
    """The style of (1, 3, height, width): each style layer's Gram matrix, per position."""
    sums = [_gram_sums(tile.features(vgg, tile.view(image))) for tile in tiles(image)]
    return _grams(sums, image)


class Objective:
    """The loss of a picture that should show `photo` in the style of `grams`.

    `alpha` is eq. 3's weight: one number, or a map (1, 1, any height, any width).
    """

    @torch.no_grad()
    def __init__(
        self, vgg: Vgg, photo: Tensor, grams: Mapping[str, Tensor], alpha: Tensor | float
    ) -> None:
        self.vgg, self.grams, self.tiles = vgg, grams, tiles(photo)
        self.contents = [
            tile.features(vgg, tile.view(photo))[CONTENT_LAYER].clone() for tile in self.tiles
        ]
        shape = _map_shape(photo, CONTENT_LAYER)
        if isinstance(alpha, Tensor):
            alpha = F.interpolate(alpha, shape, mode="bilinear", antialias=True)
        # Relative to the painting's own features, which unlike a blank photo's are never faint.
        energy = grams["4_1"].trace() * shape[0] * shape[1]
        self.alpha = (alpha / energy.clamp(min=1e-8)).expand(1, 1, *shape)

    def style(self, grams: Mapping[str, Tensor]) -> Tensor:
        return torch.stack([style_loss(grams[name], self.grams[name]) for name in grams]).mean()

    @torch.enable_grad()
    def __call__(self, image: Tensor) -> tuple[float, Tensor]:
        """The loss and its gradient.

        Gram matrices couple all tiles. So with several, a first pass finds the matrices, and a
        second takes each tile's gradient with the other tiles' sums held still.
        """
        image = image.detach().requires_grad_()
        held = grams_of(self.vgg, image) if len(self.tiles) > 1 else None
        loss = RANGE_WEIGHT * range_loss(image)
        (gradient,) = torch.autograd.grad(loss, image)
        loss = loss.detach()
        for tile, target in zip(self.tiles, self.contents, strict=True):
            pixels = tile.view(image)
            maps = tile.features(self.vgg, pixels)
            grams = _grams([_gram_sums(maps)], image)
            if held:
                grams = {name: held[name] + (part - part.detach()) for name, part in grams.items()}
            style = self.style(grams)
            content = content_loss(maps[CONTENT_LAYER], target, tile.cut(self.alpha, CONTENT_LAYER))
            tile.view(gradient).add_(torch.autograd.grad(style + content, pixels)[0])
            loss += content.detach() + style.detach() / len(self.tiles)
            del maps
        return float(loss), gradient
