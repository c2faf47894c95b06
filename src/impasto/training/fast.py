"""The fast recipe: critics that see through a frozen VGG, and one pass for both sides."""

from collections.abc import Iterable
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.critics import PatchCritics
from impasto.networks.generator import Generator
from impasto.networks.vgg import Vgg
from impasto.training.crops import Batch, Stage
from impasto.training.losses import critic_loss, fixpoint_loss, fooling_loss, pixel_loss
from impasto.training.perception import Perception
from impasto.training.recipe import Losses, Move, Recipe, adam

RATE, TABLE_RATE, CRITIC_RATE, BETAS = 8e-4, 4e-3, 6e-4, (0.5, 0.99)
"""The rates are for a batch of 16, and follow the square root of its size."""
SHIFT = 8
"""The farthest that a twin crop lies from its original."""
LOOSE, TIGHT = 1.3, 0.7
"""The drift in VGG's features that goes unpunished at keep 0 and at keep 1."""


class FastRecipe(Recipe):
    weights: ClassVar = {
        "adv-style": 1,
        "artist": 0.1,
        "texture": 2.5,
        "content": 0.5,
        "kept": 1.5,
        "pixel": 0.8,
        "fixpoint": 0.3,
        "steady": 2,
        "adv-cont": 0.1,
        "person": 0.1,
        "critics": 1,
        "critics artist": 0.5,
        "D_c": 1,
        "D_c person": 1,
    }
    clip = 5

    def __init__(self, generator: Generator, artists: int, vgg: Vgg, crop: int, batch: int) -> None:
        super().__init__(generator, artists)
        self.perception = Perception(vgg, artists)
        self.critics = PatchCritics(artists, self.perception.widths[1:])
        self.to(vgg.device)
        self.critics.to(memory_format=torch.channels_last)
        self.only_stage = Stage(crop, batch, (300, 720), (440, 640), by_person=0.25, margin=SHIFT)
        named, scale = dict(generator.named_parameters()), min(batch / 16, 1) ** 0.5
        tables = [named.pop(name) for name in list(named) if name.endswith("artist_offsets")]
        critics = [*self.critics.parameters(), *self.content_critics.parameters()]
        self.optimisers = {
            "generator": adam([([*named.values()], RATE * scale), (tables, TABLE_RATE)], BETAS),
            "critics": adam([(critics, CRITIC_RATE)], BETAS),
        }
        self.moves = {
            "generator": Move([generator], "generator", self._paint),
            "critics": Move([self.critics, self.content_critics], "critics", self._judge),
        }
        self.painted: list[Tensor] = []
        """The generator's last pictures, their codes and their maps, for the critics' move."""

    def stage(self, done: float) -> Stage:
        return self.only_stage

    def turn(self) -> list[str]:
        return list(self.moves)

    def prepare(self, batches: Iterable[Batch]) -> None:
        self.perception.calibrate(batches)

    def pace(self, step: int, done: float) -> float:
        """Up over the first steps, and down to a tenth over the last third."""
        return min((step + 1) / 20, 1, 0.1 + 2.7 * (1 - done))

    def _paint(self, batch: Batch) -> Losses:
        count, side = len(batch.photo), self.only_stage.crop
        twins = max(count // 8, 1)
        wide = torch.cat([batch.photo, *_keep_and_noise(batch.photo)], 1)
        shift = torch.randint(SHIFT + 1, (2,), device=wide.device)
        twin = _window(wide[:twins], shift, 0, side)
        twin[:, :3] += 0.01 * torch.randn_like(twin[:, :3])
        photo, keep, noise = torch.cat([wide[..., :side, :side], twin]).split((3, 1, 1), 1)
        photo = photo.contiguous(memory_format=torch.channels_last)
        mix = torch.cat([batch.mix, batch.mix[:twins]])

        generated = self.generate(photo, mix, keep, noise)
        both, transformed = generated.picture, generated.transformed
        painted, photo, code = both[:count], photo[:count], generated.code[:count]
        maps = self.perception(painted)
        scores, names = self.critics(painted, maps[1:], batch.mix)
        inner = side - 4 * SHIFT
        losses = {
            "adv-style": fooling_loss(scores),
            "artist": _artist_loss(names, batch.mix),
            "texture": self.perception.texture_loss(maps, batch.mix),
            **_content_losses(maps[-1], self.perception(photo)[-1], keep[:count]),
            "pixel": pixel_loss(painted, photo),
            "fixpoint": fixpoint_loss(self.encode(painted), code),
            "steady": F.l1_loss(
                _window(both[count:], 0 * shift, 2 * SHIFT, inner),
                _window(both[:twins], shift, 2 * SHIFT, inner),
            ),
        }
        if self.content_critics:
            # As in eq. 12, D_c teaches the block and not the encoder.
            alone = self.transform(code.detach(), batch.mix)
            losses |= self.transformation_losses(alone, batch)
        self.painted = [part.detach() for part in (painted, transformed[:count], *maps[1:])]
        return losses

    def _judge(self, batch: Batch) -> Losses:
        painted, code, *maps = self.painted
        # A few scans' exact tones would be easy to learn by heart, so they are varied.
        tone = torch.randn_like(batch.painting[..., :1, :1])
        painting = batch.painting ** (0.04 * tone + 0.1 * tone.sum(1, True) / 3**0.5).exp()
        real, names = self.critics(painting, self.perception(painting)[1:], batch.mix)
        losses = {
            "critics": critic_loss(real, self.critics(painted, maps, batch.mix)[0]),
            "critics artist": _artist_loss(names, batch.mix),
        }
        if self.content_critics:
            losses |= self.content_critic_losses(code, self.encode(painting), batch)
        return losses


def _keep_and_noise(photo: Tensor) -> tuple[Tensor, Tensor]:
    """A fifth of the keep maps are 0, half are one level all over, and the rest soft blobs."""
    kind, level = torch.rand(2, len(photo), 1, 1, 1, device=photo.device)
    coarse = torch.randn(len(photo), 1, 3, 3, device=photo.device)
    blobs = (8 * F.interpolate(coarse, photo.shape[2:], mode="bicubic")).sigmoid()
    keep = torch.where(kind < 0.7, level * (kind > 0.2), blobs * level.sqrt())
    return keep, torch.randn_like(keep)


def _window(maps: Tensor, shift: Tensor, start: int, side: int) -> Tensor:
    """A square whose place is a tensor, so that a CUDA graph can move it."""
    line = torch.arange(start, start + side, device=maps.device)
    return maps.index_select(2, line + shift[0]).index_select(3, line + shift[1])


def _content_losses(painted: Tensor, photo: Tensor, keep: Tensor) -> Losses:
    """Schekalev and Kitov's eq. 3 as hinges: what always pulls would bring back the photo."""
    error = (painted.float() - photo.float()).square().mean(1, keepdim=True)
    drift, keep = (F.avg_pool2d(error, 2) + 1e-3).sqrt(), F.avg_pool2d(keep, 16)
    allowed = LOOSE + (TIGHT - LOOSE) * keep
    return {
        "content": (drift - TIGHT).relu().mean(),
        "kept": ((drift - allowed).relu() * (1 + 2 * keep)).mean(),
    }


def _artist_loss(names: Tensor, mix: Tensor) -> Tensor:
    return -(names.log_softmax(1) * mix[..., None]).sum(1).mean()
