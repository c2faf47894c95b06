"""A map of what to protect, which is searched for now and then and follows the motion between."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from impasto.painting.warping import warp

SUBJECT_INTERVAL = 12
"""Frames from one search for the subject to the next."""
EMA_RATE = 0.25
"""How far the map in use moves to the one last found, each frame, so that it never jumps."""
FADED = 0.02
"""A map that is no longer found is dropped when it has faded to this."""


class TrackedMap:
    """`search` gives a frame's map in 0..1, or None. It runs at cuts and every `interval`."""

    def __init__(
        self, search: Callable[[Tensor], Tensor | None], interval: int, is_soft: bool = False
    ) -> None:
        self.search = search
        self.interval = interval
        self.is_soft = is_soft
        self.age = 0
        self.in_use: Tensor | None = None
        self.found: Tensor | None = None

    def __call__(self, rgb: Tensor, flow: np.ndarray | None) -> Tensor | None:
        """The map for this frame. `flow` is its `Motion.flow`, or None if it starts afresh."""
        if flow is None:
            self.age = 0
            self.found = self.search(rgb)
            self.in_use = self.found
            return self.in_use
        self.age = (self.age + 1) % self.interval
        self.found = self._carried(self.found, flow) if self.age else self.search(rgb)
        in_use = self._carried(self.in_use, flow)
        if self.found is not None:
            start = torch.zeros_like(self.found) if in_use is None else in_use
            self.in_use = start.lerp(self.found, EMA_RATE)
        elif in_use is not None and in_use.max() > FADED:
            self.in_use = in_use * (1 - EMA_RATE)
        else:
            self.in_use = None
        return self.in_use

    def _carried(self, values: Tensor | None, flow: np.ndarray) -> Tensor | None:
        return None if values is None else warp(values, flow, self.is_soft).clamp_(0, 1)
