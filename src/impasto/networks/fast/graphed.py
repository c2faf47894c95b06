"""The fused pass as one CUDA graph, for the frames of a clip."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from impasto.networks.fast.folded import Folded
from impasto.networks.fast.graphs import CudaGraph
from impasto.progress import Report, ignore

MAX_PIXELS = 9_000_000
"""The fused kernels hold whole maps, and index them with 32 bits."""
MAX_DIFFERENCE = 2.5
"""The largest root mean square difference, in levels of 255, that is rounding and not a fault."""

Pass = Callable[[Tensor, Tensor, Tensor | float, Tensor], Tensor]
"""From the image, mix, keep and noise of `FastGenerator` to the painting."""


class GraphedGenerator:
    """Paints frames through a graph, from the first one on. One thread may use it at a time.

    A graph serves one size and one `mix` tensor, which must not be changed in place.
    If the graph cannot be made, or differs from `fallback`, that paints them and a warning says so.
    """

    def __init__(self, folded: Folded, fallback: Pass) -> None:
        self.folded = folded
        self.fallback = fallback
        self.shape: torch.Size | None = None
        self.mix: Tensor | None = None
        self.paint = fallback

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
        """As `FastGenerator`. All tiles are painted, as a GPU gains nothing by leaving some out."""
        if image.shape != self.shape or mix is not self.mix:
            self.paint = self._choose(image, mix, keep, noise)
            self.shape = image.shape
            self.mix = mix
        return self.paint(image, mix, keep, noise).clone()

    def _choose(self, image: Tensor, mix: Tensor, keep: Tensor | float, noise: Tensor) -> Pass:
        if noise.numel() > MAX_PIXELS:
            return self.fallback
        expected = self.fallback(image, mix, keep, noise)
        try:
            from impasto.networks.fast.fused import FusedBackend

            backend = FusedBackend(self.folded, mix)
            graph = CudaGraph(backend, [image, torch.zeros_like(noise), noise])
            error = (graph(image, keep, noise).float() - expected).square().mean().sqrt()
            if not error <= MAX_DIFFERENCE:
                raise ArithmeticError(f"they differ from plain PyTorch by {error:.1f} levels")
        except Exception as failure:  # The GPU or its driver may be too old for Triton.
            warnings.warn(f"painting without the fused kernels: {failure}", stacklevel=2)
            return self.fallback
        return lambda image, _, keep, noise: graph(image, keep, noise)
