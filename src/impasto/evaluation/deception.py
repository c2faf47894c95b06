"""Deception rate (tables 1 and 5): how often an artist classifier names the intended artist."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from impasto.datasets.folders import Sources, artists_in, files_in
from impasto.datasets.people import with_people
from impasto.errors import ImpastoError
from impasto.evaluation.features import features_of
from impasto.evaluation.options import DeceptionOptions
from impasto.evaluation.results import (
    PAINTINGS,
    PHOTOS,
    Methods,
    Results,
    all_paths,
    artist_of,
    gallery,
    mismatch_notes,
    read_methods,
)
from impasto.evaluation.scores import Score, Table, bootstrap, mean_over_artists
from impasto.paths import AnyPath, AnyPaths
from impasto.progress import Report, ignore

FOLDS = 5
REGULARISATION = 20
"""The weight of the L2 penalty. It is large because there are far more features than paintings."""
MAX_ITERATIONS = 500
FINGERPRINT_FEATURES = 9
"""The indices of this many of a picture's largest features choose its fold, if no photo does."""


class Trial(NamedTuple):
    """A picture that is meant to pass as an artist's work."""

    picture: Path
    artist: str
    source: Path
    """The photo that it was made from, or the picture itself if there is none."""


def deception_rate(
    results: Results,
    paintings: AnyPaths,
    photos: AnyPath,
    *,
    report: Report = ignore,
    **options: Any,
) -> Table:
    """Fit a classifier on `paintings` and `photos`, and score it on `results`.

    The options are `DeceptionOptions`' fields.
    """
    settings = DeceptionOptions(**options)
    methods = read_methods(results)
    artists = artists_in(paintings)
    classes = artists | {PHOTOS: files_in(photos)}
    _check_classes(classes)
    sources = Sources(classes[PHOTOS], photos)
    source_of = {path: sources.find(path) or path for path in all_paths(methods)}

    trials = {
        name: [
            Trial(path, artist_of(path, artists, settings.artist), source_of[path])
            for path in paths
        ]
        for name, paths in methods.items()
    }
    targets = sorted({trial.artist for row in trials.values() for trial in row})
    trials[PAINTINGS] = [Trial(path, name, path) for name in targets for path in artists[name]]
    trials[PHOTOS] = [Trial(path, name, path) for name in targets for path in classes[PHOTOS]]

    pictures = [*all_paths(classes), *source_of]
    features = features_of(pictures, settings.network, "texture", settings, report)
    predictions = cross_validated_predictions(classes, source_of, features)
    people = None
    if settings.by_person:
        all_sources = sorted({trial.source for row in trials.values() for trial in row})
        people = with_people(all_sources, settings.people, settings, report)

    rows = {
        name: {
            column: _rate(subset, predictions, targets)
            for column, subset in _columns(row, targets, people).items()
        }
        for name, row in trials.items()
    }
    notes = [
        f"Higher is better. The classifier tells {len(artists)} artists and photos apart, on "
        f"{settings.network}. It judges only pictures that it was not fitted on.",
        "Rates from different classifiers do not compare: other artists, paintings or photos "
        "make another classifier.",
        "A tinted photo can deceive it too, so read this beside detail kept: evaluate detail.",
        *mismatch_notes(methods),
    ]
    return Table("Deception rate", rows, notes, gallery(methods, sources.find))


def cross_validated_predictions(
    classes: Methods, source_of: dict[Path, Path], features: dict[Path, np.ndarray]
) -> dict[Path, str]:
    """Classify the pictures of `classes`, and the results that are the keys of `source_of`.

    Each is judged by a classifier that saw neither it nor the photo that it came from.
    """
    labels = {path: name for name, paths in classes.items() for path in paths}
    folds = {path: index % FOLDS for index, path in enumerate(labels)}
    for path, source in source_of.items():
        # By contents, so that a picture gets the same judge whatever else is being scored.
        fingerprint = int(features[path].argsort()[-FINGERPRINT_FEATURES:].sum())
        folds.setdefault(path, folds.get(source, fingerprint % FOLDS))

    predictions: dict[Path, str] = {}
    for fold in sorted(set(folds.values())):
        training = [path for path in labels if folds[path] != fold]
        held_out = [path for path in folds if folds[path] == fold]
        regression = LogisticRegression(
            alpha=REGULARISATION, class_weight="balanced", max_iter=MAX_ITERATIONS
        )
        classifier = make_pipeline(StandardScaler(), regression)
        training_features = np.stack([features[path] for path in training])
        classifier.fit(training_features, [labels[path] for path in training])
        predicted = classifier.predict(np.stack([features[path] for path in held_out]))
        predictions.update(zip(held_out, predicted, strict=True))
    return predictions


def _check_classes(classes: Methods) -> None:
    artists = [name for name in classes if name != PHOTOS]
    if len(artists) < 2:
        raise ImpastoError(
            f"the paintings are of one artist only ({artists[0]}), so anything painted "
            "would pass as theirs; add folders of other artists"
        )
    for paths in classes.values():
        if len(paths) < 2:
            raise ImpastoError("a class needs two pictures, so that one can be held out", paths[0])


def _columns(
    trials: list[Trial], targets: list[str], people: Collection[Path] | None
) -> dict[str, list[Trial]]:
    """The trials that count in each column of a row. Columns with none are left out."""
    columns = {"(all)": trials}
    if people is not None:
        columns["(person)"] = [trial for trial in trials if trial.source in people]
        columns["(non-person)"] = [trial for trial in trials if trial.source not in people]
    if len(targets) > 1:
        for artist in targets:
            columns[artist] = [trial for trial in trials if trial.artist == artist]
    return {column: subset for column, subset in columns.items() if subset}


def _rate(trials: list[Trial], predictions: dict[Path, str], targets: list[str]) -> Score:
    samples = [
        (targets.index(trial.artist), predictions[trial.picture] == trial.artist)
        for trial in trials
    ]
    return bootstrap(np.array(samples), [trial.source for trial in trials], mean_over_artists)
