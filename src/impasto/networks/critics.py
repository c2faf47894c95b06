"""The discriminators: table 7's D_s and D_c, and the small critics of the fast recipe.

A domain score is a logit, above 0 for a real painting. Each artist has scores of their own, and
`mix`, (batch, artists), picks among them. With one artist the networks are the paper's.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from impasto.networks.backend import LEAKY_SLOPE
from impasto.networks.generator import centred
from impasto.networks.layers import Layer, Modules
from impasto.networks.plain import PlainBackend
from impasto.networks.wiring import run_blocks

STYLE_WIDTHS = (128, 128, 256, 512, 512, 1024, 1024)
STYLE_WINDOWS = (128, 64, 32, 16, 8, 4, 4)
DOMAIN_LAYERS = (3, 4)
"""The layers of D_s, counted from 0, whose maps give a domain score."""
MIN_SCENE_SIDE = 144
"""Below this, the last strided layer's map is too small for reflection padding."""
PIXEL_SCALE = 8
"""Brings pixels to about the deviation of a standardised feature map."""
HEAD_GAINS = (8, 2, 2, 2, 2)
"""Spectral normalisation shrinks the signal at every layer. These make up for it in each head."""


class StyleCritic(nn.Module):
    """D_s. Its layers past the fifth serve only the scene head, and are left out with it."""

    def __init__(self, artists: int, scenes: int, widths: Sequence[int] = STYLE_WIDTHS) -> None:
        super().__init__()
        depth = len(widths) if scenes else DOMAIN_LAYERS[-1] + 1
        inputs = (3, *widths)
        self.layers = Modules[Layer](
            Layer(inputs[index], widths[index], STYLE_WINDOWS[index], kernel=5, stride=2)
            for index in range(depth)
        )
        self.domains = Modules[nn.Conv2d](
            nn.Conv2d(widths[index], artists, 3, padding=1, padding_mode="reflect")
            for index in DOMAIN_LAYERS
        )
        self.scene = _scene_head(widths[-1], scenes) if scenes else None
        self.backend = PlainBackend

    def forward(self, image: Tensor, mix: Tensor, scenes: bool) -> tuple[Tensor, Tensor | None]:
        """The two domain scores, (batch, 2), and the scene's logits if asked for and known."""
        head = self.scene if scenes else None
        depth = len(self.layers) if head else DOMAIN_LAYERS[-1] + 1
        layers = list(self.layers)[:depth]
        maps = run_blocks(self.backend(None, "local"), layers, centred(image))
        scores = [
            (domain(maps[index + 1]).float().mean((2, 3)) * mix).sum(1)
            for index, domain in zip(DOMAIN_LAYERS, self.domains, strict=True)
        ]
        return torch.stack(scores, 1), head(maps[-1]).float() if head else None


def _scene_head(width: int, scenes: int) -> nn.Sequential:
    """The scene classifier. It pads with zeros, as a 2x2 map cannot be reflected out to 6x6."""
    return nn.Sequential(
        nn.ZeroPad2d((2, 3, 2, 3)),
        nn.Conv2d(width, width, 6),
        nn.LeakyReLU(LEAKY_SLOPE),
        nn.AdaptiveMaxPool2d(1),
        nn.Flatten(),
        nn.Linear(width, scenes),
    )


class ContentCritic(nn.Module):
    """D_c, on the code that the encoder or the content transformation block gives."""

    def __init__(self, artists: int, width: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(width, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU())
        self.domain = nn.Linear(512, 2 * artists)
        self.person = nn.Linear(512, 2)

    def forward(self, code: Tensor, mix: Tensor) -> tuple[Tensor, Tensor]:
        """The domain score, (batch,), and the logits of non-person and person."""
        hidden = self.trunk(code.mean((2, 3)))
        photo, painting = self.domain(hidden).float().chunk(2, 1)
        return ((painting - photo) * mix).sum(1), self.person(hidden).float()


class PatchCritics(Modules[nn.Sequential]):
    """PatchGAN heads on the pixels, and on four maps of frozen networks that know texture."""

    def __init__(self, artists: int, widths: Sequence[int]) -> None:
        # Each head's input channels, and the (channels, stride) of each of its layers.
        shapes = (
            (3, ((32, 2), (64, 2), (128, 2), (128, 1))),
            (widths[0], ((64, 2), (128, 2))),
            (widths[1], ((128, 2), (128, 1))),
            (widths[2], ((128, 1), (128, 2))),
            (widths[3], ((128, 2), (128, 1))),
        )
        super().__init__(_patch_head(width, layers, 2 * artists) for width, layers in shapes)

    def forward(self, image: Tensor, maps: Sequence[Tensor], mix: Tensor) -> tuple[Tensor, Tensor]:
        """All patches' domain scores, and each head's logits of the artists, (batch, artists, 5).

        Every head's scores are stretched to one length, so that the heads count alike.
        """
        scores = []
        artist_logits = []
        pixels = ((image - 0.5) * PIXEL_SCALE).contiguous(memory_format=torch.channels_last)
        for head, features, gain in zip(self, [pixels, *maps], HEAD_GAINS, strict=True):
            domain, artist = (gain * head(features).float()).chunk(2, 1)
            scores.append((domain * mix[..., None, None]).sum(1, keepdim=True))
            artist_logits.append(artist.mean((2, 3)))
        size = scores[0].shape[2:]
        stretched = [F.interpolate(score, size) for score in scores]
        return torch.cat(stretched, 1), torch.stack(artist_logits, 2)


def _patch_head(width: int, layers: Sequence[tuple[int, int]], outputs: int) -> nn.Sequential:
    head = nn.Sequential()
    for wider, stride in layers:
        head.append(spectral_norm(nn.Conv2d(width, wider, 2 + stride, stride, 1)))
        head.append(nn.LeakyReLU(LEAKY_SLOPE))
        width = wider
    return head.append(nn.Conv2d(width, outputs, 1))
