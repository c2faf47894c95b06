"""Carrying paint from frame to frame, so that strokes stay on the things that they paint.

A running average of unrelated strokes turns to mush, or with sharpening to a pattern of its own.
So only the paintings of two key frames are carried, and the picture fades from the older to the
newer. In between, only the tiles where carried paint no longer fits are painted.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from impasto.media.sizes import size_of
from impasto.media.tensors import to_tensor
from impasto.networks.fast.graphs import CudaGraph
from impasto.opencv import cv2
from impasto.painting.video import layers, numba_layers
from impasto.painting.video.repaint import Plan


class TemporalBlender:
    """The paint on a video of one size. Pictures are (height, width, 3) bytes on a device."""

    def __init__(self) -> None:
        self.graph: Callable[..., tuple[Tensor, Tensor]] | None = None
        self.layers: Tensor | None = None
        self.fresh = torch.empty(0)
        """The last painting. It stands in, unseen, for that of a frame which needs none."""

    def __call__(self, plan: Plan | None, fresh: Tensor | None) -> Tensor:
        """The next frame, from its painting if `plan` asks for one. With no plan a shot begins."""
        if plan is not None and self.layers is None:
            self.layers = _layers_of(self.fresh)
        if fresh is not None:
            self.fresh = fresh
        if plan is None or self.layers is None:
            self.layers = None
            return self.fresh
        fields = cv2.multiply(plan.flow_and_cover, (*size_of(self.fresh), 1, 1))  # type: ignore[call-overload]
        timing = np.array(plan.share, np.float32), np.array(plan.is_key, np.float32)
        maps = [to_tensor(values, self.fresh.device) for values in (fields, plan.tone, *timing)]
        self.layers, frame = self._step([self.layers, self.fresh, *maps])
        return frame

    def _step(self, arguments: list[Tensor]) -> tuple[Tensor, Tensor]:
        if not self.fresh.is_cuda:
            return _advance(*arguments)
        self.graph = self.graph or CudaGraph(_advance, arguments)
        moved, frame = self.graph(*arguments)
        return moved, frame.clone()


def _advance(
    held: Tensor, fresh: Tensor, fields: Tensor, tone: Tensor, share: Tensor, is_key: Tensor
) -> tuple[Tensor, Tensor]:
    """The next layers, and the frame that they show."""
    backend = numba_layers if held.is_cpu else layers
    moved, blend = backend.carry(held, fresh, fields, share, is_key)
    return moved, backend.restore(blend, tone)


def _layers_of(painting: Tensor) -> Tensor:
    """Layers that both hold `painting`: it covers empty ones wholly."""
    backend = numba_layers if painting.is_cpu else layers
    empty = painting.new_zeros(*painting.shape[:2], 8)
    covering = torch.tensor([[[0.0, 0.0, 1.0, 1.0]]], device=painting.device)
    zero = covering.new_zeros(())
    return backend.carry(empty, painting, covering, zero, zero)[0]
