"""Eq. 1 and its gradient, for a picture of any size in bounded memory."""

import math
from collections.abc import Iterable, Mapping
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

TILE_SIDE = 704
MAX_UNTILED_AREA = 2.4
"""A picture of up to this many tiles' area is not cut, as cutting takes a second pass."""
HALO = 80
"""A tile's margin in pixels. It covers the receptive field of layer 5_1 in the deepest VGG."""
TILE_ALIGNMENT = 16
"""Tiles begin at multiples of layer 5_1's stride, so that their maps line up."""
RANGE_WEIGHT = 10.0
LAYERS = (*STYLE_LAYERS, CONTENT_LAYER)


@dataclass(frozen=True)
class Tile:
    """Part of a picture. The feature maps of all tiles, side by side, are the whole picture's."""

    inner: tuple[slice, ...]
    """The rows and columns that belong to this tile alone."""
    outer: tuple[slice, ...]
    """The same with the halo around them."""

    def cut(self, whole: Tensor, layer: str) -> Tensor:
        """This tile's part of one of the whole picture's maps."""
        return _crop(whole, (_span_in_map(span, 0, layer) for span in self.inner))

    def view(self, picture: Tensor) -> Tensor:
        """This tile's part of a whole picture, with the halo."""
        return _crop(picture, self.outer)

    def features(self, vgg: Vgg, pixels: Tensor) -> dict[str, Tensor]:
        """The feature maps of the pixels that `view` gives, without the halo."""
        maps = vgg(pixels, LAYERS)
        if self.inner == self.outer:
            return maps
        spans = list(zip(self.inner, self.outer, strict=True))
        return {
            layer: _crop(
                features, (_span_in_map(inner, outer.start, layer) for inner, outer in spans)
            )
            for layer, features in maps.items()
        }


def _crop(maps: Tensor, spans: Iterable[slice]) -> Tensor:
    rows, columns = spans
    return maps[..., rows, columns]


def _span_in_map(span: slice, origin: int, layer: str) -> slice:
    """Where a span of pixels lies in `layer`'s map of a picture that begins at `origin`."""
    stride = stride_of(layer)
    return slice((span.start - origin) // stride, math.ceil((span.stop - origin) / stride))


def tiles(image: Tensor) -> list[Tile]:
    """Divide (1, 3, height, width) into tiles of nearly equal size. A small picture is one."""
    height, width = image.shape[2:]
    is_small = height * width <= MAX_UNTILED_AREA * TILE_SIDE**2

    def spans(side: int) -> list[slice]:
        count = 1 if is_small else math.ceil(side / TILE_SIDE)
        starts = [side * index // count for index in range(count)]
        aligned = [start - start % TILE_ALIGNMENT for start in starts]
        return [slice(start, stop) for start, stop in pairwise([*aligned, side])]

    def with_halo(span: slice, side: int) -> slice:
        return slice(max(span.start - HALO, 0), min(span.stop + HALO, side))

    return [
        Tile((rows, columns), (with_halo(rows, height), with_halo(columns, width)))
        for rows, columns in product(spans(height), spans(width))
    ]


def _map_shape(image: Tensor, layer: str) -> tuple[int, int]:
    stride = stride_of(layer)
    return math.ceil(image.shape[2] / stride), math.ceil(image.shape[3] / stride)


def _grams(sums: list[dict[str, Tensor]], image: Tensor) -> dict[str, Tensor]:
    """Add up the `_gram_sums` of tiles, and divide them by the area of the whole picture's map."""
    grams = {}
    for layer in STYLE_LAYERS:
        total = torch.stack([part[layer] for part in sums]).sum(0)
        grams[layer] = total / math.prod(_map_shape(image, layer))
    return grams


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
        self.vgg = vgg
        self.grams = grams
        self.tiles = tiles(photo)
        self.contents = [
            tile.features(vgg, tile.view(photo))[CONTENT_LAYER].clone() for tile in self.tiles
        ]
        shape = _map_shape(photo, CONTENT_LAYER)
        if isinstance(alpha, Tensor):
            alpha = F.interpolate(alpha, shape, mode="bilinear", antialias=True)
        # The content loss is relative to the painting's features, as a blank photo's are near 0.
        energy = grams["4_1"].trace() * shape[0] * shape[1]
        self.alpha = (alpha / energy.clamp(min=1e-8)).expand(1, 1, *shape)

    def style(self, grams: Mapping[str, Tensor]) -> Tensor:
        return torch.stack([style_loss(grams[name], self.grams[name]) for name in grams]).mean()

    @torch.enable_grad()
    def __call__(self, image: Tensor) -> tuple[float, Tensor]:
        """The loss and its gradient.

        Gram matrices couple all tiles. So with several, a first pass finds the matrices, and a
        second takes each tile's gradient with the other tiles' sums held constant.
        """
        image = image.detach().requires_grad_()
        whole_grams = grams_of(self.vgg, image) if len(self.tiles) > 1 else None
        loss = RANGE_WEIGHT * range_loss(image)
        (gradient,) = torch.autograd.grad(loss, image)
        loss = loss.detach()
        for tile, target in zip(self.tiles, self.contents, strict=True):
            pixels = tile.view(image)
            maps = tile.features(self.vgg, pixels)
            grams = _grams([_gram_sums(maps)], image)
            if whole_grams:
                # These have the whole picture's value, and this tile's gradient.
                grams = {
                    name: whole_grams[name] + (part - part.detach()) for name, part in grams.items()
                }
            style = self.style(grams)
            content = content_loss(maps[CONTENT_LAYER], target, tile.cut(self.alpha, CONTENT_LAYER))
            tile.view(gradient).add_(torch.autograd.grad(style + content, pixels)[0])
            loss += content.detach() + style.detach() / len(self.tiles)
            del maps
        return float(loss), gradient
