"""Person detection (table 4): whether a detector still tells pictures with people from others."""

from pathlib import Path
from typing import Any

import numpy as np

from impasto.datasets.folders import Sources
from impasto.datasets.labels import read_boxes
from impasto.datasets.people import detected
from impasto.evaluation.results import (
    PHOTOS,
    Results,
    all_paths,
    gallery,
    mismatch_notes,
    read_methods,
)
from impasto.evaluation.scores import Table, bootstrap
from impasto.networks.recognisers import Detector
from impasto.options import NetworkOptions
from impasto.paths import AnyPath
from impasto.progress import Report, ignore


def accuracy(samples: np.ndarray) -> float:
    has_person, found = samples.T
    return (has_person == found).mean()


def precision(samples: np.ndarray) -> float:
    has_person, found = samples.T
    return (has_person & found).sum() / max(found.sum(), 1)


def recall(samples: np.ndarray) -> float:
    has_person, found = samples.T
    return (has_person & found).sum() / max(has_person.sum(), 1)


def f1_score(samples: np.ndarray) -> float:
    has_person, found = samples.T
    return 2 * (has_person & found).sum() / max(has_person.sum() + found.sum(), 1)


METRICS = {"accuracy": accuracy, "precision": precision, "recall": recall, "F1": f1_score}
"""Each takes (pictures, 2) booleans: whether there is a person, and whether one was found.

scikit-learn's own check their input on every call, which is slow for a bootstrap.
"""


def person_detection(
    results: Results, labels: AnyPath, *, report: Report = ignore, **options: Any
) -> Table:
    """Score `results` against `labels`, which is COCO's instances file or a file of boxes.

    The options are `NetworkOptions`' fields.
    """
    methods = read_methods(results)
    true_boxes = read_boxes(Path(labels))
    sources = Sources(true_boxes, labels)
    source_of = {path: sources.of(path) for path in all_paths(methods)}
    photos = sorted(set(source_of.values()))
    has_photos = all(path.is_file() for path in photos)
    compared = methods | {PHOTOS: photos} if has_photos else methods
    found_boxes = detected(all_paths(compared), NetworkOptions(**options), report)

    rows = {}
    for name, paths in compared.items():
        groups = [source_of.get(path, path) for path in paths]
        has_person = [len(true_boxes[photo]) > 0 for photo in groups]
        found = [len(found_boxes[path]) > 0 for path in paths]
        samples = np.column_stack([has_person, found])
        rows[name] = {
            column: bootstrap(samples, groups, metric) for column, metric in METRICS.items()
        }

    notes = [f"Whether {Detector.NAME} finds a person in a picture. Higher is better."]
    if not has_photos:
        notes.append("The unpainted photos are not beside their labels.")
    pictures = gallery(methods, sources.of if has_photos else lambda path: None)
    return Table("Person detection", rows, notes + mismatch_notes(methods), pictures)
