"""Content retention (table 2): whether ImageNet classifiers still know what a picture shows."""

from pathlib import Path
from typing import Any

import numpy as np

from impasto.datasets.folders import Sources, files_in
from impasto.errors import ImpastoError
from impasto.evaluation.features import features_of
from impasto.evaluation.options import RetentionOptions
from impasto.evaluation.results import (
    PHOTOS,
    Results,
    all_paths,
    gallery,
    mismatch_notes,
    read_methods,
)
from impasto.evaluation.scores import Score, Table, bootstrap
from impasto.paths import AnyPath
from impasto.progress import Report, ignore


def content_retention(
    results: Results, photos: AnyPath, *, report: Report = ignore, **options: Any
) -> Table:
    """Top-1 accuracy on `results`, whose `photos` lie in folders named as n01440764 is.

    The options are `RetentionOptions`' fields.
    """
    from timm.data.imagenet_info import ImageNetInfo

    settings = RetentionOptions(**options)
    methods = read_methods(results)
    sources = Sources(files_in(photos), photos)
    source_of = {path: sources.of(path) for path in all_paths(methods)}
    compared = methods | {PHOTOS: sorted(set(source_of.values()))}
    class_indices = {name: index for index, name in enumerate(ImageNetInfo().label_names())}
    true_class = {
        path: _class_of(source_of.get(path, path), class_indices) for path in all_paths(compared)
    }

    rows: dict[str, dict[str, Score]] = {name: {} for name in compared}
    for network in settings.network:
        logits = features_of(all_paths(compared), network, "logits", settings, report)
        class_count = len(next(iter(logits.values())))
        if class_count != len(class_indices):
            raise ImpastoError(f"{network} does not have ImageNet's {len(class_indices)} classes")
        for name, paths in compared.items():
            hits = np.array([logits[path].argmax() == true_class[path] for path in paths])
            groups = [source_of.get(path, path) for path in paths]
            rows[name][network] = bootstrap(hits, groups)
    notes = ["Top-1 accuracy. Higher is better.", *mismatch_notes(methods)]
    return Table("Content retention", rows, notes, gallery(methods, sources.of))


def _class_of(photo: Path, class_indices: dict[str, int]) -> int:
    """The ImageNet class of the nearest folder above `photo` that is named after one."""
    for folder in reversed(photo.absolute().parent.parts):
        if folder in class_indices:
            return class_indices[folder]
    raise ImpastoError("it is in no folder with an ImageNet class's name, such as n01440764", photo)
