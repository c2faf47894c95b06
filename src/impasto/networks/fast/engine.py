"""Chooses the generator's fast form for a picture, or for the frames of a clip.

The choice depends on the device, the model and the size, and never on what was painted before. So
the same input and seed always give the same picture.
"""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from impasto.devices import can_compile
from impasto.media.tensors import to_bytes
from impasto.networks.fast.folded import Folded
from impasto.networks.fast.graphed import GraphedGenerator
from impasto.networks.fast.streamed import StreamedBackend
from impasto.networks.generator import Generator
from impasto.progress import Report, ignore
from impasto.threads import multi_threaded_torch

MAX_STRIP_WIDTH = 4096
"""A landscape wider than this is cut into columns, as memory follows the strips' length."""


class FrameGenerator(Protocol):
    """Paints the frames of one clip in turn, and may keep state between them."""

    def __call__(
        self,
        image: Tensor,
        mix: Tensor,
        keep: Tensor | float,
        noise: Tensor,
        report: Report = ...,
        wanted: np.ndarray | None = ...,
    ) -> Tensor:
        """As `FastGenerator`. Only the tiles in the boolean grid `wanted` need be painted anew."""


class PlainGenerator:
    """For instance normalisation, which sees the whole picture at once and so has no fast form."""

    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self.config = generator.config

    @torch.inference_mode()
    def __call__(
        self,
        image: Tensor,
        mix: Tensor,
        keep: Tensor | float,
        noise: Tensor,
        report: Report = ignore,
        wanted: np.ndarray | None = None,
    ) -> Tensor:
        """As `FastGenerator`."""
        keep = keep[None, None] if isinstance(keep, Tensor) else keep
        photo = image.permute(2, 0, 1)[None] / 255
        with multi_threaded_torch():
            painted = self.generator(photo, mix[None], keep, noise[None, None])
        return to_bytes(painted[0].permute(1, 2, 0) * 255)

    def for_frames(self, pixels: int) -> FrameGenerator:
        return self


class FastGenerator:
    """Gives `Generator`'s result on that generator's device. Safe to share among threads."""

    def __init__(
        self, generator: Generator, dtype: torch.dtype = torch.float32, may_quantise: bool = False
    ) -> None:
        self.generator = generator
        self.config = generator.config
        self.dtype = dtype
        self.upright = Folded(generator, dtype)
        self.transposed = Folded(generator, dtype, transposed=True)
        self.device = self.upright.device
        self.can_fuse = self.device.type == "cuda" and can_compile()
        self.packed = None
        if self.device.type == "cpu":
            # Only a CPU waits for Numba's import.
            from impasto.networks.fast.packed import PackedConvolutions

            self.packed = PackedConvolutions(dtype, may_quantise)

    @torch.inference_mode()
    def __call__(
        self,
        image: Tensor,
        mix: Tensor,
        keep: Tensor | float,
        noise: Tensor,
        report: Report = ignore,
        wanted: np.ndarray | None = None,
    ) -> Tensor:
        """Paint (height, width, 3) bytes, sized as `Generator` asks, into the same on their device.

        `mix` is (artists,). `keep` is one level or a map, which like `noise` is (height, width).
        The whole picture is painted, whatever tiles are `wanted`.
        """
        if tiled := self._tiled(noise.numel(), keeps_maps=False):
            return tiled(image, mix, keep, noise, report)
        is_wide = image.shape[1] > max(image.shape[0], MAX_STRIP_WIDTH)
        folded = self.transposed if is_wide else self.upright
        with multi_threaded_torch():
            return StreamedBackend(folded, mix, report)(image, keep, noise)

    def for_frames(self, pixels: int) -> FrameGenerator:
        """A generator of its own for one clip, whose frames have this many pixels."""
        if self.can_fuse:
            return GraphedGenerator(self.upright, self)
        return self._tiled(pixels, keeps_maps=True) or self

    def _tiled(self, pixels: int, keeps_maps: bool) -> FrameGenerator | None:
        if self.packed is None:
            return None
        from impasto.networks.fast.tiled import TiledGenerator, can_tile

        if not can_tile(self.config, pixels, self.dtype):
            return None
        return TiledGenerator(self.generator, self.packed, keeps_maps)
