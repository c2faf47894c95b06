"""Random changes to crops on the device. Pictures are (batch, channels, side, side) in 0..1.

Every random choice stays a tensor, so that a CUDA graph draws it afresh at each replay.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.training.crops import Batch

MAX_SHIFT = 8
"""The farthest, in pixels, that a twin crop lies from its original."""
TWIN_NOISE = 0.01
"""The deviation of the sensor noise that a twin gets, as the next frame of a video would."""
TWIN_BORDER = 16
"""Pixels at a crop's edge that padding affects, and that twins are not compared on."""


class Inputs(NamedTuple):
    """What the generator is given. The last crop is a twin of the first, moved by `shift`."""

    photo: Tensor
    keep: Tensor
    noise: Tensor
    mix: Tensor
    person: Tensor
    shift: Tensor

    def twins(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The parts of the first and the last of `pictures` that show the same place."""
        side = pictures.shape[2] - 2 * TWIN_BORDER - MAX_SHIFT
        original = _window(pictures[:1], self.shift + TWIN_BORDER, side)
        inner = slice(TWIN_BORDER, TWIN_BORDER + side)
        return original, pictures[-1:, :, inner, inner]


def generator_inputs(batch: Batch) -> Inputs:
    """The batch's photos with a twin, and with keep maps and noise. They lose their margin."""
    photo = _random_gamma(batch.photo)
    keep = random_keep_maps(photo)
    wide = torch.cat([photo, keep, torch.randn_like(keep)], 1)
    side = wide.shape[2] - MAX_SHIFT
    shift = torch.randint(MAX_SHIFT + 1, (2,), device=wide.device)
    twin = _window(wide[:1], shift, side)
    twin[:, :3] += TWIN_NOISE * torch.randn_like(twin[:, :3])
    photo, keep, noise = torch.cat([wide[..., :side, :side], twin]).split((3, 1, 1), 1)
    return Inputs(
        photo.contiguous(memory_format=torch.channels_last),
        keep,
        noise,
        torch.cat([batch.mix, batch.mix[:1]]),
        torch.cat([batch.photo_person, batch.photo_person[:1]]),
        shift,
    )


def random_keep_maps(photo: Tensor) -> Tensor:
    """One channel for each photo. Most are one level all over, and most levels are low.

    The rest have soft blobs of a higher level, as a mask or a face gives.
    """
    kind, level, rise = torch.rand(3, len(photo), 1, 1, 1, device=photo.device)
    floor = torch.where(kind < 0.6, 0.45 * level, level)
    coarse = torch.randn(len(photo), 1, 3, 3, device=photo.device)
    blobs = (10 * F.interpolate(coarse, photo.shape[2:], mode="bicubic")).sigmoid()
    masked = torch.lerp(0.5 * floor, torch.ones_like(floor), blobs * rise.sqrt())
    return torch.where(kind < 0.85, floor, masked)


def random_views(pictures: list[Tensor], side: int) -> list[Tensor]:
    """The same random square of each of `pictures`, resampled to `side`.

    A pattern that is tied to the pixel grid does not survive this, and so fools no critic.
    """
    count, device = len(pictures[0]), pictures[0].device
    zoom = torch.rand(count, 1, 1, 1, device=device)
    extent = 1 - zoom * (1 - side / pictures[0].shape[2])
    centre = (2 * torch.rand(count, 1, 1, 2, device=device) - 1) * (1 - extent)
    line = torch.linspace(-1, 1, side, device=device)
    grid = torch.stack(torch.meshgrid(line, line, indexing="xy"), 2) * extent + centre
    return [
        F.grid_sample(picture, grid, padding_mode="border", align_corners=True)
        for picture in pictures
    ]


def colour_jitter(pictures: list[Tensor]) -> list[Tensor]:
    """The same small random change of balance, saturation and contrast in each of `pictures`.

    A critic would otherwise learn the exact tones of a few scans by heart.
    """
    amounts = torch.randn(len(pictures[0]), 6, 1, 1, device=pictures[0].device).clamp(-2, 2)
    balance, brightness, contrast, saturation = amounts.split((3, 1, 1, 1), 1)

    def jittered(picture: Tensor) -> Tensor:
        picture = picture * (1 + 0.03 * balance + 0.08 * brightness)
        grey = picture.mean(1, keepdim=True)
        picture = grey + (picture - grey) * (1 + 0.12 * saturation)
        return 0.45 + (picture - 0.45) * (1 + 0.1 * contrast)

    return [jittered(picture) for picture in pictures]


def _random_gamma(photo: Tensor) -> Tensor:
    """Lighter or darker, with a slight cast."""
    exposure = torch.randn_like(photo[:, :1, :1, :1])
    cast = torch.randn_like(photo[..., :1, :1])
    return photo ** (0.2 * exposure + 0.05 * cast).exp()


def _window(maps: Tensor, corner: Tensor, side: int) -> Tensor:
    """The square whose top and left are `corner`."""
    line = torch.arange(side, device=maps.device)
    return maps.index_select(2, line + corner[0]).index_select(3, line + corner[1])
