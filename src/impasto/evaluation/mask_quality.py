"""How well importance masks match the masks that people drew."""

import numpy as np

from impasto.media.picture import resize, size_of

BETA_SQUARED = 0.3
"""Weighs precision above recall, as is usual in salient object detection."""


def mask_curves(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Precision, recall and IoU of `mask >= level / 255` at each level: (3, 256).

    Both are maps in 0..1. Where there is nothing to find and nothing is found, all three are 1.
    """
    levels = np.rint(resize(mask, size_of(truth)) * 255).astype(np.uint8)
    subject = truth > 0.5
    hits, marked = (
        np.bincount(values, minlength=256)[::-1].cumsum()[::-1]
        for values in (levels[subject], levels.ravel())
    )
    size = subject.sum()
    curves = hits / np.maximum([marked, np.full(256, size), marked + size - hits], 1)
    return np.where(marked + size == 0, 1, curves)


def max_f_measure(curves: np.ndarray) -> float:
    """The best F, over one level for all pictures, of mean precision and recall. (n, 3, 256)."""
    precision, recall, _ = curves.mean(0)
    weighted = np.maximum(BETA_SQUARED * precision + recall, 1e-12)
    return float(((1 + BETA_SQUARED) * precision * recall / weighted).max())


def mean_iou(curves: np.ndarray) -> float:
    """Intersection over union with the masks cut at one half."""
    return float(curves[:, 2, 128].mean())
