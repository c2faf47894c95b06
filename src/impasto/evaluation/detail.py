"""Detail kept: how much of a photo's finest detail is still in its painting.

A tinted photo can deceive an artist classifier and keep its content too. This measure shows it up.
"""

import numpy as np

from impasto.datasets.folders import Place, Sources, files_in
from impasto.errors import naming
from impasto.evaluation.results import Results, every, gallery, read_methods, unequal
from impasto.evaluation.scores import Table, bootstrap
from impasto.media.images import read_picture
from impasto.media.picture import resize, size_of
from impasto.media.sizes import check_same_shape
from impasto.opencv import cv2
from impasto.progress import Report, ignore

WINDOW = 5


def detail_kept(results: Results, photos: Place, *, report: Report = ignore) -> Table:
    """The correlation of `fine_detail` between each result and its photo, at the result's size."""
    methods, sources = read_methods(results), Sources(files_in(photos), photos)
    origin = {path: sources.of(path) for path in every(methods)}
    scores = {}
    for path, source in origin.items():
        painted, photo = read_picture(path).rgb, read_picture(source).rgb
        with naming(path):
            check_same_shape("result", size_of(painted), "photo", size_of(photo))
        scores[path] = detail_correlation(painted, resize(photo, size_of(painted)))
        report(len(scores) / len(origin))
    rows = {}
    for name, paths in methods.items():
        samples = np.array([scores[path] for path in paths])
        rows[name] = {"detail kept": bootstrap(samples, [origin[path] for path in paths])}
    notes = ["A photo, tinted or not, scores about 1. Paint that replaces its detail scores less."]
    return Table("Detail kept", rows, notes + unequal(methods), gallery(methods, sources.of))


def detail_correlation(painted: np.ndarray, photo: np.ndarray) -> float:
    """Pearson's, for RGB bytes of one size. It is 0 if either picture is flat."""
    first, second = (fine_detail(rgb).ravel() for rgb in (painted, photo))
    return float(np.corrcoef(first, second)[0, 1]) if first.std() * second.std() > 0 else 0.0


def fine_detail(rgb: np.ndarray) -> np.ndarray:
    """Grey levels less their mean over 5x5 pixels."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return grey - cv2.blur(grey, (WINDOW, WINDOW))
