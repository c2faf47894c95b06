"""The fused pass as one CUDA graph, for pictures of one size."""

import threading

import torch
from torch import Tensor

from impasto.networks.fast.folded import Folded
from impasto.networks.fast.fused import FusedBackend


class GraphedPass:
    def __init__(self, folded: Folded, image: Tensor, mix: Tensor, noise: Tensor) -> None:
        """Compiles the kernels, which takes seconds the first time on a machine."""
        self.device, self.lock = folded.device, threading.Lock()
        self.image, self.mix, self.noise = (
            tensor.to(self.device, copy=True).contiguous() for tensor in (image, mix, noise)
        )
        self.keep = torch.zeros_like(self.noise)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(self.device):
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            # cuDNN tries its algorithms now, and the graph keeps the winners.
            with torch.backends.cudnn.flags(enabled=True, benchmark=True):
                with torch.cuda.stream(side):
                    self._run(folded)
                torch.cuda.current_stream().wait_stream(side)
                with torch.cuda.graph(self.graph, stream=side, capture_error_mode="thread_local"):
                    self.painted = self._run(folded)

    def _run(self, folded: Folded) -> Tensor:
        return FusedBackend(folded, self.mix)(self.image, self.keep, self.noise)

    def __call__(self, image: Tensor, mix: Tensor, keep: Tensor | float, noise: Tensor) -> Tensor:
        with self.lock, torch.cuda.device(self.device):
            self.image.copy_(image)
            self.mix.copy_(mix)
            self.noise.copy_(noise)
            self.keep[:] = keep
            self.graph.replay()
            return self.painted.to(image.device, copy=True)
