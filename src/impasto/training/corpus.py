"""All that a run learns from: the files and their labels, but none of their pixels."""

import hashlib
import os
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from impasto.datasets.folders import Places, artists_in
from impasto.datasets.labels import Boxes
from impasto.datasets.people import detected, labelled
from impasto.datasets.photos import Photos, read_photos
from impasto.errors import ImpastoError
from impasto.media.images import read_picture
from impasto.media.sheets import sample_photos
from impasto.overlap import mapped
from impasto.progress import Report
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
        return {
            "artists": {name: len(paths) for name, paths in self.artists.items()},
            "paintings": hashlib.sha256(repr(sizes).encode()).hexdigest()[:12],
            "photos": len(self.photos),
            "scenes": self.scene_count,
        }


def gather(
    paintings: Places, photos: Places, options: TrainOptions, report: Report, notify: Notify
) -> Corpus:
    """Every painting is read here. Photos can be millions, so most are read when first drawn."""
    artists = {name: _readable(paths, notify) for name, paths in artists_in(paintings).items()}
    for name, paths in artists.items():
        if not paths:
            raise ImpastoError(f"none of the paintings of {name} can be read")
        if len(paths) < ENOUGH_PAINTINGS:
            notify(f"{name} has under {ENOUGH_PAINTINGS} paintings, so results will echo them")
    found = read_photos(photos) if photos else Photos(sample_photos())
    if not photos:
        notify("training on four sample photos; a few hundred, given as --photos, teach more")

    people = found.people | labelled(
        [*found.paths, *(path for paths in artists.values() for path in paths)], options.people
    )

    def unlabelled(paths: Sequence[Path]) -> list[Path]:
        rest = [path for path in paths if path not in people]
        wanted = max(options.detect - (len(paths) - len(rest)), 0)
        return random.Random(0).sample(rest, min(wanted, len(rest)))

    tried = unlabelled(found.paths)
    asked = _readable(tried, notify)
    broken = set(tried) - set(asked)
    if len(broken) == len(found.paths):
        raise ImpastoError("none of the photos can be read")
    asked += [path for paths in artists.values() for path in unlabelled(paths)]
    if options.transformation and asked:
        people |= detected(asked, options, report)
    numbers = {name: number for number, name in enumerate(sorted(set(found.scenes.values())))}
    scenes = {path: numbers[name] for path, name in found.scenes.items()}
    return Corpus(artists, [path for path in found.paths if path not in broken], scenes, people)


def _readable(paths: Sequence[Path], notify: Notify) -> list[Path]:
    def reads(path: Path) -> bool:
        try:
            read_picture(path)
        except ImpastoError as error:
            notify(f"skipped {error}")
            return False
        return True

    verdicts = mapped(reads, paths, min(os.cpu_count() or 1, 8))
    return [path for path, good in zip(paths, verdicts, strict=True) if good]
