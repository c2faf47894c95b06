"""How well importance masks match the masks that people drew."""

from pathlib import Path

import numpy as np

from impasto.datasets.folders import Sources, files_in
from impasto.errors import errors_about
from impasto.evaluation.results import Results, gallery, mismatch_notes, read_methods
from impasto.evaluation.scores import Table, bootstrap
from impasto.media.images import read_mask
from impasto.media.picture import resize
from impasto.media.sizes import check_same_shape, size_of
from impasto.paths import AnyPath
from impasto.progress import Report, ignore

BETA_SQUARED = 0.3
"""Weighs precision above recall, as is usual in salient object detection."""
LEVELS = 256
"""A mask is thresholded at each of this many grey levels."""


def mask_quality(results: Results, truth: AnyPath, *, report: Report = ignore) -> Table:
    """Max F-measure and IoU of folders of masks, against the masks in `truth`."""
    sources = Sources(files_in(truth), truth)
    methods = {name: _without_overlays(paths) for name, paths in read_methods(results).items()}
    rows = {}
    for name, paths in methods.items():
        curves = []
        for path in paths:
            mask = read_mask(path)
            true_mask = read_mask(sources.of(path))
            with errors_about(path):
                check_same_shape("mask", size_of(mask), "true mask", size_of(true_mask))
            curves.append(mask_curves(mask, true_mask))
            report(len(curves) / len(paths), name)
        rows[name] = {
            "max F": bootstrap(np.array(curves), statistic=max_f_measure),
            "IoU": bootstrap(np.array(curves), statistic=mean_iou),
        }
    notes = [f"Higher is better. F has beta squared {BETA_SQUARED}.", *mismatch_notes(methods)]
    return Table("Mask quality", rows, notes, gallery(methods, sources.of, "true mask"))


def mask_curves(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Precision, recall and IoU of `mask >= level / 255` at each level: (3, 256).

    Both are maps in 0..1. Where there is nothing to find and nothing is found, all three are 1.
    """
    levels = np.rint(resize(mask, size_of(truth)) * 255).astype(np.uint8)
    subject = truth > 0.5
    true_positives = _count_at_least(levels[subject])
    predicted = _count_at_least(levels.ravel())
    actual = subject.sum()
    precision = true_positives / np.maximum(predicted, 1)
    recall = true_positives / max(actual, 1)
    iou = true_positives / np.maximum(predicted + actual - true_positives, 1)
    return np.where(predicted + actual == 0, 1, [precision, recall, iou])


def max_f_measure(curves: np.ndarray) -> float:
    """The best F-measure of mean precision and mean recall, at one level for all pictures.

    `curves` is (pictures, 3, 256), from `mask_curves`.
    """
    precision, recall, _ = curves.mean(axis=0)
    denominator = np.maximum(BETA_SQUARED * precision + recall, 1e-12)
    f_measures = (1 + BETA_SQUARED) * precision * recall / denominator
    return float(f_measures.max())


def mean_iou(curves: np.ndarray) -> float:
    """The mean intersection over union of the same `curves`, with the masks cut at one half."""
    _, _, iou = curves.mean(axis=0)
    return float(iou[LEVELS // 2])


def _count_at_least(levels: np.ndarray) -> np.ndarray:
    """For each grey level, how many of `levels` are that high or higher."""
    histogram = np.bincount(levels, minlength=LEVELS)
    return histogram[::-1].cumsum()[::-1]


def _without_overlays(paths: list[Path]) -> list[Path]:
    """`impasto mask --overlay` writes a picture beside each mask."""
    return [path for path in paths if not path.stem.endswith(".overlay")] or paths
