"""How one frame became the next, and where that account can be believed."""

from dataclasses import dataclass

import numpy as np

from impasto.media.picture import size_of
from impasto.media.sizes import fit
from impasto.opencv import cv2

FLOW_SIDE = 480
"""Flow is found at this longer side, whatever the frames' own."""
SURE, UNSURE = 4.0, 14.0
"""Grey levels of mismatch, after following the flow, at which trust starts to fall and is gone."""
CHANCE_SHARE, SURE_SHARE = 0.2, 0.32
"""The share of a change that flow explains of mere grain, and the share that proves motion."""
STILL = 0.25
"""Grey levels of change that say nothing, as compression alone makes them."""
GRAIN_SIGMA, EVIDENCE_WINDOW = 1.2, 49
TORN = 1.0
"""Flow that stretches the picture by about this factor would smear the paint."""
CUT = 0.45
"""With less trust than this, on average, the frame belongs to another shot."""


@dataclass(frozen=True)
class Motion:
    flow: np.ndarray
    """(height, width, 2), small: where each point was, less where it is, in shares of the frame."""
    trust: np.ndarray
    """(height, width) in 0..1. It is 0 where something new has come into view."""


def glimpse(pixels: np.ndarray) -> np.ndarray:
    """RGB or grey bytes as the small grey picture that flow is found on."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    width, height = fit(size_of(grey), min(FLOW_SIDE, max(grey.shape)))
    # DIS needs room for its patches.
    return cv2.resize(grey, (max(width, 64), max(height, 64)), interpolation=cv2.INTER_AREA)


def follow(pixels: np.ndarray, flow: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Move `pixels` along a flow of their own size, which is in pixels."""
    mode = method | cv2.WARP_RELATIVE_MAP
    return cv2.remap(pixels, flow, None, mode, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def within_frame(flow: np.ndarray) -> np.ndarray:
    """Whether each pixel's origin was in the picture."""
    height, width = flow.shape[:2]
    x, y = flow[..., 0] + np.arange(width), flow[..., 1] + np.arange(height)[:, None]
    return (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)


def motion_between(before: np.ndarray | None, now: np.ndarray) -> Motion | None:
    """From two glimpses. None at the first frame and at a cut."""
    if before is None or before.shape != now.shape:
        return None
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = finder.calc(now, before, None)  # type: ignore[call-overload]
    old, new = before.astype(np.float32), now.astype(np.float32)
    flow *= _evidence_of_motion(old, new, flow)[..., None]
    mismatch = cv2.GaussianBlur(cv2.absdiff(follow(old, flow), new), (0, 0), 1.5)
    trust = np.clip((UNSURE - mismatch) / (UNSURE - SURE), 0, 1) * within_frame(flow)
    if trust.mean() < CUT:
        return None
    strain = sum(np.abs(cv2.Sobel(flow, -1, *axis, scale=1 / 8)) for axis in ((1, 0), (0, 1)))
    trust *= np.clip(1.25 - cv2.blur(np.sum(strain, 2), (9, 9)) / TORN, 0, 1)
    return Motion(flow / np.array(size_of(now), np.float32), trust)


def _evidence_of_motion(old: np.ndarray, new: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """1 where `flow` explains the change between two grey frames, and 0 where it fits their grain.

    Sampling between pixels smooths grain away, which would pass for a gain, so both are smoothed.
    """
    old, new = (cv2.GaussianBlur(frame, (0, 0), GRAIN_SIGMA) for frame in (old, new))
    moved, still = (
        cv2.blur(cv2.absdiff(frame, new), (EVIDENCE_WINDOW, EVIDENCE_WINDOW))
        for frame in (follow(old, flow, cv2.INTER_CUBIC), old)
    )
    explained = (still - moved) / (still + STILL)
    return np.clip((explained - CHANCE_SHARE) / (SURE_SHARE - CHANCE_SHARE), 0, 1)


class Tracker:
    """Gives each frame's motion from the one before."""

    def __init__(self) -> None:
        self.last: np.ndarray | None = None

    def __call__(self, pixels: np.ndarray) -> Motion | None:
        before, self.last = self.last, glimpse(pixels)
        return motion_between(before, self.last)
