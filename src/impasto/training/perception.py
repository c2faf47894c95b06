"""The frozen networks that the fast recipe sees through, on the scale of a run's own pictures."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.layers import Modules
from impasto.networks.resnet import ResNet
from impasto.networks.vgg import Vgg
from impasto.painting.like.losses import STYLE_LAYERS
from impasto.training.feature_losses import channel_statistics, gram_matrices

STYLE_DEPTH = 3
"""Of each network's four maps, these first ones tell of style. The last tells of objects."""
OBJECT_LEVELS = slice(2, 4)
"""The maps in which content is compared."""
CHUNK = 8
"""Pictures that pass through a network at once while it is calibrated."""


class Standardiser(nn.Module):
    """Gives each channel a mean of 0 and a deviation near 1."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width, 1, 1))
        self.register_buffer("deviation", torch.ones(width, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean.to(features.dtype)) / self.deviation.to(features.dtype)

    def fit(self, features: Tensor) -> None:
        deviation, mean = torch.std_mean(features.float(), (0, 2, 3), correction=0)
        # The floor keeps a channel that is seldom active from counting for everything.
        floor = 0.2 * deviation.square().mean().sqrt() + 1e-3
        self.mean.copy_(mean.view_as(self.mean))
        self.deviation.copy_((deviation + floor).view_as(self.deviation))


class Maps(NamedTuple):
    """Standardised maps, from the finest to the coarsest."""

    vgg: list[Tensor]
    resnet: list[Tensor]
    gatys: dict[str, Tensor]
    """VGG's maps as they are, by name, with those of Gatys's style layers that the pass reached."""

    def for_critics(self) -> list[Tensor]:
        """VGG's three style maps, and the ResNet's three as one, at the size of the second."""
        fine, middle, coarse = self.resnet[:STYLE_DEPTH]
        size = middle.shape[2:]
        joined = torch.cat([F.avg_pool2d(fine, 2), middle, F.interpolate(coarse, size)], 1)
        return [*self.vgg[:STYLE_DEPTH], joined]

    def gram_matrices(self) -> list[Tensor]:
        """Those of VGG's style maps."""
        return [gram_matrices(features) for features in self.vgg[:STYLE_DEPTH]]

    def statistics(self) -> Tensor:
        """The channels' means and deviations in both networks' style maps."""
        return channel_statistics([*self.vgg[:STYLE_DEPTH], *self.resnet[:STYLE_DEPTH]])


class Perception(nn.Module):
    """The last map of VGG's blocks 2 to 5, and of a ResNet's four stages."""

    def __init__(self, vgg: Vgg, resnet: ResNet) -> None:
        super().__init__()
        self.vgg = vgg
        self.resnet = resnet
        last_of_block = {name[0]: name for name in vgg.model}
        self.vgg_layers = list(last_of_block.values())[1:]
        vgg_widths = [vgg.model[name].out_channels for name in self.vgg_layers]
        self.critic_widths = [*vgg_widths[:STYLE_DEPTH], sum(resnet.widths[:STYLE_DEPTH])]
        """The channels of `Maps.for_critics`."""
        self.vgg_standardisers = Modules[Standardiser](map(Standardiser, vgg_widths))
        self.resnet_standardisers = Modules[Standardiser](map(Standardiser, resnet.widths))

    def forward(self, image: Tensor, with_objects: bool = False) -> Maps:
        """Both networks' style maps, and if asked for, VGG's map of objects."""
        layers = self.vgg_layers if with_objects else self.vgg_layers[:STYLE_DEPTH]
        maps = self.vgg(image, {*layers, *STYLE_LAYERS[: len(layers) + 1]})
        return Maps(
            _standardised([maps[layer] for layer in layers], self.vgg_standardisers),
            _standardised(self.resnet(image, STYLE_DEPTH), self.resnet_standardisers),
            maps,
        )

    def object_maps(self, image: Tensor) -> list[Tensor]:
        """The ResNet's maps at `OBJECT_LEVELS`."""
        maps = self.resnet(image, OBJECT_LEVELS.stop)
        return _standardised(maps, self.resnet_standardisers)[OBJECT_LEVELS]

    def calibrate(self, paintings: Tensor, photos: Tensor) -> None:
        """Style maps are standardised on paintings, and the maps of objects on photos."""
        standardisers = [*self.vgg_standardisers, *self.resnet_standardisers]
        of_paintings, of_photos = self._raw_maps(paintings), self._raw_maps(photos)
        for index, standardiser in enumerate(standardisers):
            is_style = index % len(self.vgg_layers) < STYLE_DEPTH
            standardiser.fit(of_paintings[index] if is_style else of_photos[index])

    def _raw_maps(self, images: Tensor) -> list[Tensor]:
        chunks = [
            [*self.vgg(chunk, self.vgg_layers).values(), *self.resnet(chunk, OBJECT_LEVELS.stop)]
            for chunk in images.split(CHUNK)
        ]
        return [torch.cat(level) for level in zip(*chunks, strict=True)]


def _standardised(maps: Iterable[Tensor], standardisers: Iterable[Standardiser]) -> list[Tensor]:
    pairs = zip(maps, standardisers, strict=False)
    return [standardiser(features) for features, standardiser in pairs]
