"""VGG's maps on the scale of a run's own paintings, and each artist's texture in them."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from impasto.networks.layers import Modules
from impasto.networks.vgg import Vgg
from impasto.training.crops import Batch
from impasto.training.losses import second_moments, texture_loss


class Level(nn.Module):
    mean: Tensor
    spread: Tensor
    textures: Tensor

    def __init__(self, width: int, artists: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width, 1, 1))
        self.register_buffer("spread", torch.ones(width, 1, 1))
        self.register_buffer("textures", torch.zeros(artists, width + 1, width))

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) / self.spread).to(features.dtype)

    def calibrate(self, moments: Tensor) -> None:
        """From each artist's `second_moments` of the raw features."""
        grams, means = moments[:, :-1].double(), moments[:, -1:].double()
        mean = means.mean(0)
        grams = grams - means.mT @ mean - mean.T @ means + mean.T @ mean
        variance = grams.mean(0).diagonal().clamp(min=0)
        # The floor keeps a channel that paintings seldom wake from counting for everything.
        spread = variance.sqrt() + 0.2 * variance.mean().sqrt() + 1e-3
        self.mean.copy_(mean.view_as(self.mean))
        self.spread.copy_(spread.view_as(self.spread))
        self.textures.copy_(torch.cat([grams / spread[:, None], means - mean], 1) / spread)


class Perception(nn.Module):
    """Gives the last map of each of VGG's first four blocks, standardised."""

    def __init__(self, vgg: Vgg, artists: int) -> None:
        super().__init__()
        self.vgg = vgg
        self.layers = list({name[0]: name for name in vgg.model}.values())[:4]
        self.widths = [vgg.model[name].out_channels for name in self.layers]
        self.levels = Modules[Level](Level(width, artists) for width in self.widths)

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = self.vgg(image, self.layers).values()
        return [level(features) for level, features in zip(self.levels, maps, strict=True)]

    @torch.no_grad()
    def calibrate(self, batches: Iterable[Batch]) -> None:
        sums, counts = [torch.zeros_like(level.textures) for level in self.levels], 0
        for batch in batches:
            maps, count = self.vgg(batch.painting, self.layers), batch.mix.sum(0)[:, None, None]
            for total, features in zip(sums, maps.values(), strict=True):
                total += second_moments(features.float(), batch.mix) * count
            counts += count  # type: ignore[assignment]
        for level, total in zip(self.levels, sums, strict=True):
            level.calibrate((total / counts).cpu())

    def texture_loss(self, maps: list[Tensor], mix: Tensor) -> Tensor:
        pairs = zip(maps, self.levels, strict=True)
        terms = [texture_loss(second_moments(m, mix), level.textures, mix) for m, level in pairs]
        return torch.stack(terms).mean()
