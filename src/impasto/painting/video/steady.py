"""Carrying paint from frame to frame, so that strokes stay on the things that they paint.

A running average of unrelated strokes turns to mush, or with sharpening to a pattern of its own.
So only the paintings of two key frames are carried, and the picture fades from the older to the
newer. In between, only the tiles where carried paint no longer fits are painted.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from impasto.media.sizes import Size
from impasto.media.tensors import extent, to_tensor
from impasto.networks.fast.graphs import CudaGraph
from impasto.opencv import cv2
from impasto.painting.video import layers, numba_layers
from impasto.painting.video.motion import Motion
from impasto.painting.video.repaint import RepaintPlanner

KEY_INTERVAL = 9
"""Frames from one key frame to the next. Carried for much longer, strokes stretch out of shape."""

Paint = Callable[[np.ndarray | None], Tensor]
"""Gives the frame's own painting. With a boolean `tile_grid`, only those tiles need be right."""
Step = Callable[..., tuple[Tensor, Tensor]]


class TemporalBlender:
    """The paint on one video. Pictures are (height, width, 3) bytes on a device."""

    def __init__(self, first: Tensor, canvas: Size) -> None:
        """`first` is the painting of the first frame, and `canvas` the size that it was made at."""
        self.canvas = canvas
        self.graph: Step | None = None
        self.restart(first)

    def restart(self, first: Tensor) -> None:
        """Begin another shot of the same size."""
        self.fresh = first
        """The last painting, which stands in where a frame needs none."""
        self.layers: Tensor | None = None
        self.planner: RepaintPlanner | None = None
        self.age = 0

    def __call__(self, motion: Motion, paint: Paint, features: np.ndarray | None) -> Tensor:
        """The shot's next frame. `features` is a map in 0..1 of eyes and mouths, of any size."""
        if self.planner is None or self.layers is None:
            self.planner = RepaintPlanner(motion.before, self.canvas)
            self.layers = _layers_of(self.fresh)
        self.age += 1
        is_key = self.age % KEY_INTERVAL == 0
        share = (self.age % KEY_INTERVAL + 1) / KEY_INTERVAL
        plan = self.planner(motion, share, is_key, features)
        if is_key or plan.tiles.any():
            self.fresh = paint(None if is_key else plan.tiles)

        fields = cv2.multiply(plan.flow_and_cover, (*extent(self.fresh), 1, 1))  # type: ignore[call-overload]
        maps = fields, plan.tone, np.array(share, np.float32), np.array(is_key, np.float32)
        arguments = [self.layers, self.fresh, *(to_tensor(m, self.fresh.device) for m in maps)]
        self.layers, frame = self._step(arguments)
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
