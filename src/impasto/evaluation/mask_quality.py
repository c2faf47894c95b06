"""How well importance masks match the masks that people drew."""

import numpy as np

from impasto.datasets.folders import Place, Sources, files_in
from impasto.errors import naming
from impasto.evaluation.results import Results, gallery, read_methods, unequal
from impasto.evaluation.scores import Table, bootstrap
from impasto.media.images import read_mask
from impasto.media.picture import resize, size_of
from impasto.media.sizes import check_same_shape
from impasto.progress import Report, ignore

BETA_SQUARED = 0.3
"""Weighs precision above recall, as is usual in salient object detection."""


def mask_quality(results: Results, truth: Place, *, report: Report = ignore) -> Table:
    """Max F-measure and IoU of folders of masks, against the masks in `truth`."""
    sources, rows = Sources(files_in(truth), truth), {}
    methods = {
        name: [path for path in paths if not path.stem.endswith(".overlay")] or paths
        for name, paths in read_methods(results).items()
    }
    for name, paths in methods.items():
        curves = []
        for path in paths:
            mask, true_mask = read_mask(path), read_mask(sources.of(path))
            with naming(path):
                check_same_shape("mask", size_of(mask), "true mask", size_of(true_mask))
            curves.append(mask_curves(mask, true_mask))
            report(len(curves) / len(paths), name)
        rows[name] = {
            "max F": bootstrap(np.array(curves), statistic=max_f_measure),
            "IoU": bootstrap(np.array(curves), statistic=mean_iou),
        }
    notes = [f"Higher is better. F has beta squared {BETA_SQUARED}.", *unequal(methods)]
    return Table("Mask quality", rows, notes, gallery(methods, sources.of, "true mask"))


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
