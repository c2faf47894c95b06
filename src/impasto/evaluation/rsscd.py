"""Relative style-specific content distance (section 4.2.1 and table 3), for the class person."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from impasto.datasets.folders import Place, Places, Sources, artists_in, files_in
from impasto.datasets.people import with_people
from impasto.errors import ImpastoError
from impasto.evaluation.features import features_of
from impasto.evaluation.options import RsscdOptions
from impasto.evaluation.results import (
    PHOTOS,
    Results,
    artist_of,
    every,
    gallery,
    read_methods,
    unequal,
)
from impasto.evaluation.scores import Score, Table, bootstrap, mean_over_artists
from impasto.progress import Report, ignore


def relative_distances(z_p: np.ndarray, y_p: np.ndarray, y_n: np.ndarray) -> np.ndarray:
    """One term for each row of `z_p`, whose mean is RSSCD. The names are the paper's."""
    return cdist(z_p, y_p).min(1) / cdist(y_p, y_n).mean()


def rsscd(
    results: Results, paintings: Places, photos: Place, *, report: Report = ignore, **options: Any
) -> Table:
    """How near the results that show people come to the artist's own paintings of people.

    The options are `RsscdOptions`' fields.
    """
    chosen = RsscdOptions(**options)
    methods, artists = read_methods(results), artists_in(paintings)
    sources = Sources(files_in(photos), photos)
    origin = {path: sources.of(path) for path in every(methods)}
    aim = {path: artist_of(path, artists, chosen.artist) for path in origin}
    artists = {name: paths for name, paths in artists.items() if name in aim.values()}
    people = with_people([*every(artists), *set(origin.values())], chosen.people, chosen, report)
    for name, paths in artists.items():
        if len({path in people for path in paths}) < 2:
            raise ImpastoError(f"RSSCD needs paintings by {name} both with and without people")
    methods = {name: [p for p in paths if origin[p] in people] for name, paths in methods.items()}
    for name, paths in methods.items():
        if not paths:
            raise ImpastoError(f"none of the photos behind {name} shows a person")

    unpainted = sorted({origin[path] for path in every(methods)})
    compared = {
        name: {artist: [path for path in paths if aim[path] == artist] for artist in artists}
        for name, paths in methods.items()
    } | {PHOTOS: dict.fromkeys(artists, unpainted)}
    rows: dict[str, dict[str, Score]] = {name: {} for name in compared}
    for network in chosen.network:
        pictures = [*every(artists), *every(methods), *unpainted]
        phi = features_of(pictures, network, "embedding", chosen, report)
        for name, by_artist in compared.items():
            samples = []
            for number, (artist, paths) in enumerate(by_artist.items()):
                if paths:
                    y = np.stack([phi[path] for path in artists[artist]])
                    person = np.array([path in people for path in artists[artist]])
                    z = np.stack([phi[path] for path in paths])
                    samples += [(number, d) for d in relative_distances(z, y[person], y[~person])]
            groups = [origin.get(path, path) for path in every(by_artist)]
            rows[name][network] = bootstrap(np.array(samples), groups, mean_over_artists)
    notes = ["Lower is better. Only results whose photo shows a person count.", *unequal(methods)]
    return Table("RSSCD", rows, notes, gallery(methods, sources.of))
