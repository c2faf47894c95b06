"""Detail kept: how much of a photo's finest detail is still in its painting.

A tinted photo can deceive an artist classifier and keep its content too. This measure shows it up.
"""

import numpy as np

from impasto.datasets.folders import Sources, files_in
from impasto.errors import errors_about
from impasto.evaluation.results import Results, all_paths, gallery, mismatch_notes, read_methods
from impasto.evaluation.scores import Table, bootstrap
from impasto.media.images import read_picture
from impasto.media.picture import resize
from impasto.media.sizes import check_same_shape, size_of
from impasto.opencv import cv2
from impasto.paths import AnyPath
from impasto.progress import Report, ignore

WINDOW = 5
"""The side, in pixels, of the box blur that `fine_detail` subtracts."""


def detail_kept(results: Results, photos: AnyPath, *, report: Report = ignore) -> Table:
    """The correlation of `fine_detail` between each result and its photo, at the result's size."""
    methods = read_methods(results)
    sources = Sources(files_in(photos), photos)
    source_of = {path: sources.of(path) for path in all_paths(methods)}
    scores = {}
    for path, source in source_of.items():
        painted = read_picture(path).rgb
        photo = read_picture(source).rgb
        with errors_about(path):
            check_same_shape("result", size_of(painted), "photo", size_of(photo))
        scores[path] = detail_correlation(painted, resize(photo, size_of(painted)))
        report(len(scores) / len(source_of))
    rows = {}
    for name, paths in methods.items():
        samples = np.array([scores[path] for path in paths])
        rows[name] = {"detail kept": bootstrap(samples, [source_of[path] for path in paths])}
    notes = ["A photo, tinted or not, scores about 1. Paint that replaces its detail scores less."]
    return Table("Detail kept", rows, notes + mismatch_notes(methods), gallery(methods, sources.of))


def detail_correlation(painted: np.ndarray, photo: np.ndarray) -> float:
    """Pearson's correlation of the `fine_detail` of two pictures, which are RGB bytes of one size.

    It is 0 if either picture is flat.
    """
    painted_detail = fine_detail(painted).ravel()
    photo_detail = fine_detail(photo).ravel()
    if painted_detail.std() == 0 or photo_detail.std() == 0:
        return 0.0
    return float(np.corrcoef(painted_detail, photo_detail)[0, 1])


def fine_detail(rgb: np.ndarray) -> np.ndarray:
    """High-pass filter RGB bytes: (height, width) float32 grey levels, less their local mean."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return grey - cv2.blur(grey, (WINDOW, WINDOW))
