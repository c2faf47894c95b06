"""Person detection (table 4): whether a detector still tells pictures with people from others."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from impasto.datasets.folders import Place, Sources
from impasto.datasets.labels import read_boxes
from impasto.datasets.people import detected
from impasto.evaluation.results import PHOTOS, Results, every, gallery, read_methods, unequal
from impasto.evaluation.scores import Table, bootstrap
from impasto.networks.options import NetworkOptions
from impasto.networks.recognisers import Detector
from impasto.progress import Report, ignore

RATES: dict[str, Callable[[np.ndarray], float]] = {
    "accuracy": lambda rows: (rows[:, 0] == rows[:, 1]).mean(),
    "precision": lambda rows: rows.all(1).sum() / max(rows[:, 1].sum(), 1),
    "recall": lambda rows: rows.all(1).sum() / max(rows[:, 0].sum(), 1),
    "F1": lambda rows: 2 * rows.all(1).sum() / max(rows.sum(), 1),
}
"""Of rows (there is a person, one was found)."""


def person_detection(
    results: Results, labels: Place, *, report: Report = ignore, **options: Any
) -> Table:
    """Score `results` against `labels`, which is COCO's instances file or a file of boxes.

    The options are `NetworkOptions`' fields.
    """
    methods, truth = read_methods(results), read_boxes(Path(labels))
    sources = Sources(truth, labels)
    origin = {path: sources.of(path) for path in every(methods)}
    photos = sorted(set(origin.values()))
    at_hand = all(path.is_file() for path in photos)
    compared = methods | ({PHOTOS: photos} if at_hand else {})
    found = detected(every(compared), NetworkOptions(**options), report)

    rows = {}
    for name, paths in compared.items():
        groups = [origin.get(path, path) for path in paths]
        pairs = zip(groups, paths, strict=True)
        samples = np.array([(len(truth[photo]), len(found[path])) for photo, path in pairs]) > 0
        rows[name] = {column: bootstrap(samples, groups, rate) for column, rate in RATES.items()}
    notes = [f"Whether {Detector.NAME} finds a person in a picture. Higher is better."]
    notes += ["The unpainted photos are not beside their labels."] * (not at_hand)
    shown = gallery(methods, sources.of if at_hand else lambda path: None)
    return Table("Person detection", rows, notes + unequal(methods), shown)
