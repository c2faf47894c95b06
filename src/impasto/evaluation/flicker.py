"""Flicker as warp error, and the sharpness that a smoother could trade for it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import cv2
import numpy as np

from impasto.painting.video.motion import follow, within_frame


def flicker(source: Iterable[np.ndarray], results: Sequence[Iterable[np.ndarray]]) -> np.ndarray:
    """Warp error and sharpness of each result, (pairs of frames, results, 2).

    Pairs with less than half of the picture in common are cuts, and are left out.
    """
    rows = []
    for (before, *old), (now, *new) in pairwise(zip(source, *results, strict=True)):
        flow, visible = true_motion(before, now)
        if visible.mean() >= 0.5:
            pairs = zip(old, new, strict=True)
            rows.append([(warp_error(a, b, flow, visible), sharpness(b)) for a, b in pairs])
    return np.reshape(rows, (-1, len(results), 2))


def true_motion(before: np.ndarray, now: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Full-size DIS flow back from `now`, and the pixels that both RGB frames show.

    A pixel is visible if the two directions of flow agree on it (Sundaram et al., ECCV 2010).
    """
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    old, new = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (before, now))
    back, forth = (finder.calc(*pair, None) for pair in ((new, old), (old, new)))  # type: ignore[call-overload]
    forth = follow(forth, back)
    gap, length = np.square(back + forth).sum(2), (np.square(back) + np.square(forth)).sum(2)
    return back, (gap < 0.01 * length + 0.5) & within_frame(back)


def warp_error(before: np.ndarray, now: np.ndarray, flow: np.ndarray, visible: np.ndarray) -> float:
    """Mean absolute difference, in levels of 255, between a frame and the last moved onto it."""
    return float(np.abs(follow(before.astype(np.float32), flow) - now)[visible].mean())


def sharpness(frame: np.ndarray) -> float:
    """Mean absolute Laplacian of an RGB frame's luminance."""
    return float(np.abs(cv2.Laplacian(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.CV_32F)).mean())
