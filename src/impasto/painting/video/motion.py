"""Optical flow from one frame to the next, where it can be trusted, and cuts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from impasto.media.sizes import fit, size_of
from impasto.opencv import cv2
from impasto.painting.warping import warp_array

MIN_THUMBNAIL_SIDE = 256
MAX_THUMBNAIL_SIDE = 480
"""Flow is found at half of a frame's size, with a longer side between these. Finer flow shows
little in the paint. Lengths below are in the thumbnail's pixels."""
MIN_FLOW_SIDE = 64
"""DIS needs room for its patches."""

MATCHED = 4.0
"""After following the flow, a difference of up to this many levels is only noise."""
MISMATCHED = 14.0
"""A difference of this many levels or more is new content."""
MISMATCH_SIGMA = 1.5
"""Differences are blurred by this, so that an edge which is slightly off does not count."""
CUT_MATCH = 0.45
"""If less than this share of a frame matches the last, it belongs to another shot."""
MAX_STRAIN = 1.25
"""Flow that stretches the picture by this factor in a frame smears the paint beyond use."""
STRAIN_WINDOW = 9

CHANCE_SHARE = 0.2
"""Flow can explain this share of the change between two frames by fitting their grain."""
SURE_SHARE = 0.32
"""Flow that explains this share of the change is real motion."""
COMPRESSION_NOISE = 0.25
"""Levels of change that say nothing, as compression alone makes them."""
GRAIN_SIGMA = 1.2
"""A blur that weakens grain more than sampling between pixels does."""
EVIDENCE_WINDOW = 71
"""Wide enough for chance matches of grain to average out."""


@dataclass(frozen=True)
class Motion:
    """How one frame became the next. All arrays have the thumbnails' height and width."""

    before: np.ndarray
    """The earlier frame's thumbnail, as RGB bytes."""
    now: np.ndarray
    """This frame's."""
    flow: np.ndarray
    """(height, width, 2): where each point was, less where it is, in shares of the frame."""
    trust: np.ndarray
    """(height, width) in 0..1. It is 0 where the flow tears the picture or comes from outside."""

    def with_masks(self, before: np.ndarray, now: np.ndarray) -> Motion:
        """This motion, with no trust where two masks of bytes disagree with its flow."""
        size = size_of(self.now)
        old, new = (cv2.resize(mask, size, interpolation=cv2.INTER_AREA) for mask in (before, now))
        moved = warp_array(old, self.flow * np.array(size, np.float32))
        return replace(self, trust=self.trust * (1 - cv2.absdiff(moved, new) / np.float32(255)))


class MotionTracker:
    """Finds each frame's motion from the one before."""

    def __init__(self) -> None:
        self.last: np.ndarray | None = None

    def __call__(self, pixels: np.ndarray) -> Motion | None:
        """The motion of RGB or I420 bytes. None at the first frame and at a cut."""
        return self.deferred(pixels)()

    def deferred(self, pixels: np.ndarray) -> Callable[[], Motion | None]:
        """Take the next frame now, and leave the search to a function that any thread may call."""
        before = self.last
        self.last = thumbnail(pixels)
        return partial(motion_between, before, self.last)


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """RGB or I420 bytes as the small RGB picture that flow is found on."""
    # Thumbnails are only compared with each other, so the exact colour matrix does not matter.
    rgb = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_YUV2RGB_I420)
    size = size_of(rgb)
    long_side = min(max(max(size) // 2, MIN_THUMBNAIL_SIDE), MAX_THUMBNAIL_SIDE, max(size))
    width, height = (max(side, MIN_FLOW_SIDE) for side in fit(size, long_side))
    # OpenCV halves far more quickly than it shrinks by other factors.
    while rgb.shape[1] >= 2 * width and rgb.shape[0] >= 2 * height:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)


def motion_between(before: np.ndarray | None, now: np.ndarray) -> Motion | None:
    """From two thumbnails. None if there is no earlier one, and at a cut."""
    if before is None or before.shape != now.shape:
        return None
    old, new = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (before, now))
    flow = _flow_finder().calc(new, old, None)  # type: ignore[call-overload]
    old, new = old.astype(np.float32), new.astype(np.float32)
    evidence = _evidence_of_motion(old, new, flow)
    flow = cv2.multiply(flow, cv2.merge([evidence, evidence]))

    inside = within_frame(flow)
    matched = 1 - mismatch(cv2.absdiff(warp_array(old, flow), new))
    if (matched * inside).mean() < CUT_MATCH:
        return None
    trust = np.clip(MAX_STRAIN - _strain(flow), 0, 1) * inside
    width, height = size_of(now)
    return Motion(before, now, cv2.multiply(flow, (1 / width, 1 / height)), trust)  # type: ignore[call-overload]


def _flow_finder() -> cv2.DISOpticalFlow:
    """Dense inverse search (Kroeger et al., ECCV 2016), on the thumbnail's own pixels.

    OpenCV's presets stop at half the size. Few patches and iterations at full size take about as
    long, and leave a fifth less warp error.
    """
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    finder.setFinestScale(0)
    finder.setPatchStride(5)
    finder.setGradientDescentIterations(8)
    finder.setVariationalRefinementIterations(2)
    return finder


def mismatch(difference: np.ndarray) -> np.ndarray:
    """From absolute differences in levels to 0 where two thumbnails match, and 1 where not."""
    blurred = cv2.GaussianBlur(difference, (0, 0), MISMATCH_SIGMA)
    return np.clip((blurred - MATCHED) / (MISMATCHED - MATCHED), 0, 1)


def within_frame(flow: np.ndarray) -> np.ndarray:
    """Whether each pixel's origin was in the picture, for a flow in pixels."""
    height, width = flow.shape[:2]
    x = flow[..., 0] + np.arange(width, dtype=np.float32)
    y = flow[..., 1] + np.arange(height, dtype=np.float32)[:, None]
    return (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)


def _strain(flow: np.ndarray) -> np.ndarray:
    """The sum of the flow's four absolute derivatives, averaged over a small window."""
    along_x = np.abs(cv2.Sobel(flow, -1, 1, 0, scale=1 / 8))
    along_y = np.abs(cv2.Sobel(flow, -1, 0, 1, scale=1 / 8))
    both = along_x + along_y
    return cv2.blur(both[..., 0] + both[..., 1], (STRAIN_WINDOW, STRAIN_WINDOW))


def _evidence_of_motion(old: np.ndarray, new: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """1 where `flow` explains the change between two grey frames, and 0 where it fits their grain.

    Sampling between pixels smooths grain away, which would pass for a gain, so both are smoothed.
    """
    old = cv2.GaussianBlur(old, (0, 0), GRAIN_SIGMA)
    new = cv2.GaussianBlur(new, (0, 0), GRAIN_SIGMA)
    window = EVIDENCE_WINDOW, EVIDENCE_WINDOW
    error_if_moved = cv2.blur(cv2.absdiff(warp_array(old, flow, cv2.INTER_CUBIC), new), window)
    error_if_still = cv2.blur(cv2.absdiff(old, new), window)
    explained = (error_if_still - error_if_moved) / (error_if_still + COMPRESSION_NOISE)
    return np.clip((explained - CHANCE_SHARE) / (SURE_SHARE - CHANCE_SHARE), 0, 1)
