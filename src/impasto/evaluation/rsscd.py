"""Relative style-specific content distance (section 4.2.1 and table 3), for the class person."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from impasto.datasets.folders import Sources, artists_in, files_in
from impasto.datasets.people import with_people
from impasto.errors import ImpastoError
from impasto.evaluation.features import features_of
from impasto.evaluation.options import RsscdOptions
from impasto.evaluation.results import (
    PHOTOS,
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

ByArtist = dict[str, list[Path]]


def relative_distances(z_p: np.ndarray, y_p: np.ndarray, y_n: np.ndarray) -> np.ndarray:
    """One term for each row of `z_p`. Their mean is RSSCD.

    The arguments are (pictures, features), and have the paper's names: `z_p` are results that show
    people, and `y_p` and `y_n` are the artist's paintings with and without people.
    """
    return cdist(z_p, y_p).min(axis=1) / cdist(y_p, y_n).mean()


def rsscd(
    results: Results,
    paintings: AnyPaths,
    photos: AnyPath,
    *,
    report: Report = ignore,
    **options: Any,
) -> Table:
    """How near the results that show people come to the artist's own paintings of people.

    The options are `RsscdOptions`' fields.
    """
    settings = RsscdOptions(**options)
    methods = read_methods(results)
    artists = artists_in(paintings)
    sources = Sources(files_in(photos), photos)
    source_of = {path: sources.of(path) for path in all_paths(methods)}
    target_of = {path: artist_of(path, artists, settings.artist) for path in source_of}
    artists = {name: paths for name, paths in artists.items() if name in target_of.values()}

    candidates = [*all_paths(artists), *set(source_of.values())]
    people = with_people(candidates, settings.people, settings, report)
    methods = {
        name: [path for path in paths if source_of[path] in people]
        for name, paths in methods.items()
    }
    _check_people(artists, methods, people)

    compared: dict[str, ByArtist] = {}
    for name, paths in methods.items():
        compared[name] = {
            artist: [path for path in paths if target_of[path] == artist] for artist in artists
        }
    unpainted = sorted({source_of[path] for path in all_paths(methods)})
    compared[PHOTOS] = dict.fromkeys(artists, unpainted)

    rows: dict[str, dict[str, Score]] = {name: {} for name in compared}
    pictures = [*all_paths(artists), *all_paths(methods), *unpainted]
    for network in settings.network:
        embeddings = features_of(pictures, network, "embedding", settings, report)
        for name, by_artist in compared.items():
            samples = _distance_samples(by_artist, artists, people, embeddings)
            groups = [source_of.get(path, path) for path in all_paths(by_artist)]
            rows[name][network] = bootstrap(samples, groups, mean_over_artists)
    notes = ["Lower is better. Only results whose photo shows a person count."]
    return Table("RSSCD", rows, notes + mismatch_notes(methods), gallery(methods, sources.of))


def _check_people(
    paintings: ByArtist, results: dict[str, list[Path]], people: Collection[Path]
) -> None:
    for artist, paths in paintings.items():
        shows_person = [path in people for path in paths]
        if all(shows_person) or not any(shows_person):
            raise ImpastoError(f"RSSCD needs paintings by {artist} both with and without people")
    for method, paths in results.items():
        if not paths:
            raise ImpastoError(f"none of the photos behind {method} shows a person")


def _distance_samples(
    results: ByArtist,
    paintings: ByArtist,
    people: Collection[Path],
    embeddings: dict[Path, np.ndarray],
) -> np.ndarray:
    """A row for each result, in order: its artist's number and its relative distance."""
    samples = []
    for number, (artist, paths) in enumerate(results.items()):
        if not paths:
            continue
        z_p = np.stack([embeddings[path] for path in paths])
        y_p = np.stack([embeddings[path] for path in paintings[artist] if path in people])
        y_n = np.stack([embeddings[path] for path in paintings[artist] if path not in people])
        samples += [(number, distance) for distance in relative_distances(z_p, y_p, y_n)]
    return np.array(samples)
