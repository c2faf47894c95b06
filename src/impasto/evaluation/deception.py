"""Deception rate (tables 1 and 5): how often an artist classifier names the intended artist."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from impasto.datasets.folders import Place, Places, Sources, artists_in, files_in
from impasto.datasets.people import with_people
from impasto.errors import ImpastoError
from impasto.evaluation.features import features_of
from impasto.evaluation.options import DeceptionOptions
from impasto.evaluation.results import (
    PAINTINGS,
    PHOTOS,
    Methods,
    Results,
    artist_of,
    every,
    gallery,
    read_methods,
    unequal,
)
from impasto.evaluation.scores import Score, Table, bootstrap, mean_over_artists
from impasto.progress import Report, ignore

FOLDS = 5


def deception_rate(
    results: Results, paintings: Places, photos: Place, *, report: Report = ignore, **options: Any
) -> Table:
    """Fit a classifier on `paintings` and `photos`, and score it on `results`.

    The options are `DeceptionOptions`' fields.
    """
    chosen = DeceptionOptions(**options)
    methods, artists = read_methods(results), artists_in(paintings)
    classes = _checked(artists | {PHOTOS: files_in(photos)})
    sources = Sources(classes[PHOTOS], photos)
    origin = {path: sources.find(path) or path for path in every(methods)}
    aims = {
        name: [(path, artist_of(path, artists, chosen.artist)) for path in paths]
        for name, paths in methods.items()
    }
    wanted = sorted({artist for pairs in aims.values() for _, artist in pairs})
    aims[PAINTINGS] = [(path, artist) for artist in wanted for path in artists[artist]]
    aims[PHOTOS] = [(path, artist) for artist in wanted for path in classes[PHOTOS]]

    features = features_of([*every(classes), *origin], chosen.network, "texture", chosen, report)
    verdicts = _verdicts(classes, origin, features)
    people = None
    if chosen.by_person:
        seen = {origin.get(path, path) for pairs in aims.values() for path, _ in pairs}
        people = with_people(sorted(seen), chosen.people, chosen, report)

    def row(pairs: list[tuple[Path, str]]) -> dict[str, Score]:
        samples = np.array([(wanted.index(aim), verdicts[path] == aim) for path, aim in pairs])
        groups = np.array([str(origin.get(path, path)) for path, _ in pairs])
        parts = {"(all)": np.ones(len(pairs), bool)}
        if people is not None:
            parts["(person)"] = np.array([Path(group) in people for group in groups])
            parts["(non-person)"] = ~parts["(person)"]
        if len(wanted) > 1:
            parts |= {artist: samples[:, 0] == index for index, artist in enumerate(wanted)}
        return {
            column: bootstrap(samples[part], list(groups[part]), mean_over_artists)
            for column, part in parts.items()
            if part.any()
        }

    notes = [
        f"Higher is better. The classifier tells {len(artists)} artists and photos apart, on "
        f"{chosen.network}. It judges only pictures that it was not fitted on.",
        "Rates from different classifiers do not compare: other artists, paintings or photos "
        "make another classifier.",
        "A tinted photo can deceive it too, so read this beside detail kept: evaluate detail.",
    ]
    rows = {name: row(pairs) for name, pairs in aims.items()}
    return Table("Deception rate", rows, notes + unequal(methods), gallery(methods, sources.find))


def _checked(classes: Methods) -> Methods:
    if len(classes) < 3:
        raise ImpastoError(
            f"the paintings are of one artist only ({next(iter(classes))}), so anything painted "
            "would pass as theirs; add folders of other artists"
        )
    for paths in classes.values():
        if len(paths) < 2:
            raise ImpastoError("a class needs two pictures, so that one can be held out", paths[0])
    return classes


def _verdicts(
    classes: Methods, origin: dict[Path, Path], features: dict[Path, np.ndarray]
) -> dict[Path, str]:
    """Each picture's class, by a classifier that saw neither it nor the photo that it came from."""
    known = {path: name for name, paths in classes.items() for path in paths}
    folds = {path: index % FOLDS for index, path in enumerate(known)}
    for path, source in origin.items():
        # By contents, so that a picture gets the same judge whatever else is being scored.
        folds.setdefault(path, folds.get(source, int(features[path].argsort()[-9:].sum()) % FOLDS))
    verdicts: dict[Path, str] = {}
    for fold in sorted(set(folds.values())):
        taught = [path for path in known if folds[path] != fold]
        judged = [path for path in folds if folds[path] == fold]
        judge = make_pipeline(
            StandardScaler(), LogisticRegression(C=0.05, class_weight="balanced", max_iter=500)
        )
        judge.fit(np.stack([features[path] for path in taught]), [known[path] for path in taught])
        named = judge.predict(np.stack([features[path] for path in judged]))
        verdicts.update(zip(judged, named, strict=True))
    return verdicts
