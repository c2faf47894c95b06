"""Chooses the fast form for each picture."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec

import torch
from torch import Tensor

from impasto.media.tensors import to_bytes
from impasto.networks.fast.folded import Folded
from impasto.networks.fast.tiled import TiledBackend
from impasto.networks.generator import Generator
from impasto.progress import Report, ignore

WIDE = 4096
"""A landscape wider than this is cut into columns, as memory follows the strips' length."""
REPEATS = 12
"""Pictures of one size in a row that look like a clip, and so repay compiling."""
FUSED_PIXELS = 9_000_000
AGREEMENT = 2.5
"""The largest root mean square difference, in levels of 255, that is rounding and not a fault."""

Compiled = Callable[[Tensor, Tensor, Tensor | float, Tensor], Tensor]


class PlainGenerator:
    """For instance normalisation, which sees the whole picture at once and so has no fast form."""

    def __init__(self, generator: Generator) -> None:
        self.generator, self.config = generator, generator.config

    @torch.inference_mode()
    def __call__(
        self,
        image: Tensor,
        mix: Tensor,
        keep: Tensor | float,
        noise: Tensor,
        report: Report = ignore,
    ) -> Tensor:
        keep = keep[None, None] if isinstance(keep, Tensor) else keep
        photo = image.permute(2, 0, 1)[None] / 255
        painted = self.generator(photo, mix[None], keep, noise[None, None])
        return to_bytes(painted[0].permute(1, 2, 0) * 255)


class FastGenerator:
    """Gives `Generator`'s result on that generator's device. Safe to share among threads."""

    def __init__(self, generator: Generator, dtype: torch.dtype = torch.float32) -> None:
        self.config = generator.config
        self.upright, self.turned = (Folded(generator, dtype, turned) for turned in (False, True))
        self.device = self.upright.device
        self.can_compile = self.device.type == "cuda" and find_spec("triton") is not None
        self._streak = torch.Size(), 0
        self._compiled: dict[torch.Size, Compiled] = {}

    @torch.inference_mode()
    def __call__(
        self,
        image: Tensor,
        mix: Tensor,
        keep: Tensor | float,
        noise: Tensor,
        report: Report = ignore,
    ) -> Tensor:
        """Paint (height, width, 3) bytes, sized as `Generator` asks, into the same on their device.

        `mix` is (artists,). `keep` is one level or a map, which like `noise` is (height, width).
        """
        if compiled := self._compiled.get(image.shape):
            return compiled(image, mix, keep, noise)
        folded = self.turned if image.shape[1] > max(image.shape[0], WIDE) else self.upright
        painted = TiledBackend(folded, mix, report)(image, keep, noise)
        shape, count = self._streak
        self._streak = image.shape, count + 1 if shape == image.shape else 1
        if self.can_compile and self._streak[1] >= REPEATS and noise.numel() <= FUSED_PIXELS:
            try:
                compiled = self._compile(image, mix, noise)
                error = (compiled(image, mix, keep, noise).float() - painted).square().mean().sqrt()
                if not error <= AGREEMENT:
                    raise ArithmeticError(f"they differ from plain PyTorch by {error:.1f} levels")
                self._compiled = {image.shape: compiled}
            except Exception as failure:  # Triton also needs a C compiler and a recent enough GPU.
                self.can_compile = False
                warnings.warn(f"painting without the fused kernels: {failure}", stacklevel=2)
        return painted

    def _compile(self, image: Tensor, mix: Tensor, noise: Tensor) -> Compiled:
        from impasto.networks.fast.graphed import GraphedPass

        return GraphedPass(self.upright, image, mix, noise)
