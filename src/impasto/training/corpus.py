"""All that a run learns from: the files and their labels, but none of their pixels."""

import hashlib
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from impasto.datasets.fingerprint import fingerprint
from impasto.datasets.folders import artists_in
from impasto.datasets.labels import Boxes
from impasto.datasets.people import detected, labelled
from impasto.datasets.photos import Photos, read_photos
from impasto.errors import ImpastoError
from impasto.media.images import read_picture
from impasto.media.sheets import sample_photos
from impasto.names import slug
from impasto.overlap import thread_map
from impasto.paths import AnyPaths, as_paths
from impasto.progress import Report
from impasto.threads import helper_threads
from impasto.training.options import TrainOptions

Notify = Callable[[str], object]
ENOUGH_PAINTINGS = 5


@dataclass
class Corpus:
    artists: dict[str, list[Path]]
    photos: list[Path]
    scenes: dict[Path, int]
    people: Boxes

    @property
    def scene_count(self) -> int:
        return max(self.scenes.values(), default=-1) + 1

    def identity(self) -> dict[str, object]:
        """Enough to tell another corpus from this one, even if this one's folders have moved."""
        sizes = sorted(path.stat().st_size for paths in self.artists.values() for path in paths)
        collections = [*self.artists.values(), self.photos]
        return {
            "artists": {name: len(paths) for name, paths in self.artists.items()},
            "paintings": hashlib.sha256(repr(sizes).encode()).hexdigest()[:12],
            "photos": len(self.photos),
            "scenes": self.scene_count,
            "fingerprint": fingerprint(collections),
        }


def gather(
    paintings: AnyPaths,
    photos: AnyPaths,
    name: str,
    options: TrainOptions,
    report: Report,
    notify: Notify,
) -> Corpus:
    """Every painting is read here. Photos can be millions, so most are read when first drawn.

    Paintings that are given as files, and not in a folder, are by one artist of this `name`.
    """
    artists = _artists(paintings, name, notify)
    counts = {artist: len(paths) for artist, paths in artists.items()}
    if options.recipe == "single":
        if (total := sum(counts.values())) > 1:
            raise ImpastoError(f"the single recipe learns one painting, and these are {total}")
    else:
        for artist in (artist for artist in counts if counts[artist] < ENOUGH_PAINTINGS):
            notify(f"{artist} has under {ENOUGH_PAINTINGS} paintings, so results will echo them")

    found = read_photos(photos) if photos else Photos(sample_photos())
    if not photos:
        notify("training on four sample photos; a few hundred, given as --photos, teach more")
    if not any(_readable([path], lambda notice: None) for path in found.paths):
        raise ImpastoError("none of the photos can be read")

    every_painting = [path for paths in artists.values() for path in paths]
    people = found.people | labelled([*found.paths, *every_painting], options.people)
    if options.transformation and options.detect:
        asked = _readable(_to_search(found.paths, people, options.detect), notify)
        for paths in artists.values():
            asked += _to_search(paths, people, options.detect)
        people |= detected(asked, options, report) if asked else {}

    numbers = {scene: number for number, scene in enumerate(sorted(set(found.scenes.values())))}
    scenes = {path: numbers[scene] for path, scene in found.scenes.items()}
    return Corpus(artists, found.paths, scenes, people)


def _artists(paintings: AnyPaths, name: str, notify: Notify) -> dict[str, list[Path]]:
    """Each artist's readable paintings."""
    places = as_paths(paintings)
    artists = artists_in([place for place in places if not place.is_file()])
    if files := [place for place in places if place.is_file()]:
        if not slug(name):
            raise ImpastoError("the model's name is the artist's, and needs a letter or digit")
        artists.setdefault(slug(name), []).extend(files)
    if not artists:
        raise ImpastoError("no paintings were given")
    readable = {artist: _readable(paths, notify) for artist, paths in sorted(artists.items())}
    for artist, paths in readable.items():
        if not paths:
            raise ImpastoError(f"none of the paintings of {artist} can be read")
    return readable


def _to_search(paths: Sequence[Path], people: Boxes, wanted: int) -> list[Path]:
    """As many unlabelled pictures as bring the labelled ones up to `wanted`."""
    unlabelled = [path for path in paths if path not in people]
    missing = max(wanted - (len(paths) - len(unlabelled)), 0)
    return random.Random(0).sample(unlabelled, min(missing, len(unlabelled)))


def _readable(paths: Sequence[Path], notify: Notify) -> list[Path]:
    def reads(path: Path) -> bool:
        try:
            read_picture(path)
        except ImpastoError as error:
            notify(f"skipped {error}")
            return False
        return True

    verdicts = thread_map(reads, paths, helper_threads())
    return [path for path, good in zip(paths, verdicts, strict=True) if good]
