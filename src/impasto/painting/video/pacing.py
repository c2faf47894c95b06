"""Keeping up with a live source, by painting its frames smaller when there is no time."""

import math
from collections import deque
from statistics import fmean
from time import perf_counter

import numpy as np
from torch import Tensor

from impasto.errors import NOTICES
from impasto.media.sizes import Size, scaled, size_of
from impasto.media.tensors import resample
from impasto.painting.video.clips import FrameMaker, completed
from impasto.painting.video.motion import Motion, MotionTracker
from impasto.painting.video.repaint import KEY_INTERVAL
from impasto.progress import Report

MAX_LOAD = 0.9
"""The share of a frame's time that painting may take. Decoding and showing need the rest."""
AIMED_LOAD = 0.7
"""A new size is chosen for this load, so that a busier scene does not change it again at once."""
IDLE_LOAD = 0.4
"""Under this load the size grows again."""
SHRINK_AFTER = 2 * KEY_INTERVAL
GROW_AFTER = 10 * KEY_INTERVAL
"""Frames over which the load is averaged. A new size lays the strokes anew, so it is kept rare."""
MIN_SIDE = 256
"""The longer side never shrinks below this, where the strokes would hide what a picture shows."""


class SizeChooser:
    """Chooses a scale of at most 1 from the time that frames took, which goes with their area."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.scale = 1.0
        self.loads: deque[float] = deque(maxlen=GROW_AFTER)

    def size_for(self, whole: Size) -> Size:
        return scaled(whole, self.scale)

    def record(self, seconds: float, whole: Size) -> None:
        """Take the time of a frame that was painted at `size_for(whole)`."""
        self.loads.append(seconds * self.rate)
        # Wait for enough frames, unless those so far took twice the time allowed for all of them.
        if len(self.loads) < SHRINK_AFTER and sum(self.loads) < 2 * SHRINK_AFTER:
            return
        # The slowest frames may have waited for a kernel to compile, or for another program.
        recent = sorted(list(self.loads)[-SHRINK_AFTER:])[:-2]
        if len(recent) < 2:
            return
        if fmean(recent) > MAX_LOAD:
            self._aim(fmean(recent), whole)
        elif len(self.loads) == GROW_AFTER and fmean(self.loads) < IDLE_LOAD:
            self._aim(fmean(self.loads), whole)

    def _aim(self, load: float, whole: Size) -> None:
        scale = self.scale * math.sqrt(AIMED_LOAD / max(load, 1e-3))
        self.scale = min(max(scale, MIN_SIDE / max(whole)), 1)
        self.loads.clear()


class PacedPainter:
    """Paints with `painter` at a size that holds `rate` frames a second, and says which.

    The result is enlarged again, as an encoder takes only one size.
    """

    needs_motion = False
    """It finds the motion itself, as that takes less time at a smaller size too."""

    def __init__(self, painter: FrameMaker, rate: float) -> None:
        self.painter = painter
        self.device = painter.device
        self.chooser = SizeChooser(rate)
        self.tracker = MotionTracker()
        self.size: Size | None = None

    def __call__(
        self,
        rgb: Tensor,
        motion: Motion | None,
        second: float,
        mask: np.ndarray | None,
        report: Report,
    ) -> Tensor:
        began = perf_counter()
        size = self.chooser.size_for(size_of(rgb))
        if size != (self.size or size_of(rgb)):
            rate = self.chooser.rate
            NOTICES.warning("painting at %dx%d for %.3g frames/s; --size fixes it", *size, rate)
        self.size = size
        small = resample(rgb, size)
        motion = self.tracker(small.cpu().numpy()) if self.painter.needs_motion else None
        painted = completed(self.painter(small, motion, second, mask, report))
        # A frame that is not painted, as before a fade, keeps its own pixels.
        result = rgb if painted is small else resample(painted, size_of(rgb))
        # The copy waits for a GPU, whose time has to count.
        result = result.cpu()
        self.chooser.record(perf_counter() - began, size_of(rgb))
        return result
