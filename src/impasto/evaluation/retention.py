"""Content retention (table 2): whether ImageNet classifiers still know what a picture shows."""

from pathlib import Path
from typing import Any

import numpy as np

from impasto.datasets.folders import Place, Sources, files_in
from impasto.errors import ImpastoError
from impasto.evaluation.features import features_of
from impasto.evaluation.options import RetentionOptions
from impasto.evaluation.results import PHOTOS, Results, every, gallery, read_methods, unequal
from impasto.evaluation.scores import Score, Table, bootstrap
from impasto.progress import Report, ignore


def content_retention(
    results: Results, photos: Place, *, report: Report = ignore, **options: Any
) -> Table:
    """Top-1 accuracy on `results`, whose `photos` lie in folders named as n01440764 is.

    The options are `RetentionOptions`' fields.
    """
    from timm.data.imagenet_info import ImageNetInfo

    chosen = RetentionOptions(**options)
    methods, sources = read_methods(results), Sources(files_in(photos), photos)
    origin = {path: sources.of(path) for path in every(methods)}
    compared = methods | {PHOTOS: sorted(set(origin.values()))}
    numbers = {name: number for number, name in enumerate(ImageNetInfo().label_names())}
    truth = {path: _class_of(origin.get(path, path), numbers) for path in every(compared)}

    rows: dict[str, dict[str, Score]] = {name: {} for name in compared}
    for network in chosen.network:
        logits = features_of(every(compared), network, "logits", chosen, report)
        if len(next(iter(logits.values()))) != len(numbers):
            raise ImpastoError(f"{network} does not have ImageNet's {len(numbers)} classes")
        for name, paths in compared.items():
            hits = np.array([logits[path].argmax() == truth[path] for path in paths])
            rows[name][network] = bootstrap(hits, [origin.get(path, path) for path in paths])
    notes = ["Top-1 accuracy. Higher is better.", *unequal(methods)]
    return Table("Content retention", rows, notes, gallery(methods, sources.of))


def _class_of(photo: Path, numbers: dict[str, int]) -> int:
    for folder in photo.absolute().parent.parts[::-1]:
        if folder in numbers:
            return numbers[folder]
    raise ImpastoError("it is in no folder with an ImageNet class's name, such as n01440764", photo)
