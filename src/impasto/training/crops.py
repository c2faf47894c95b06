"""Batches of crops, streamed from disk. A batch depends on nothing but its seed."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from cachetools import LRUCache, cached
from PIL import Image
from torch import Tensor

from impasto.datasets.labels import Boxes
from impasto.errors import ImpastoError
from impasto.media.images import read_picture
from impasto.media.picture import resize
from impasto.media.sizes import scaled
from impasto.training.corpus import Corpus, Notify

UNKNOWN = -1
"""In place of a label."""
CACHE_BYTES = 1_500_000_000
MOST_GROWTH = 1.25
"""A picture is enlarged by no more than this, unless it is smaller than a crop."""
TRIES = 200


@dataclass(frozen=True)
class Stage:
    crop: int
    batch: int
    photo_sides: tuple[int, int]
    painting_sides: tuple[int, int]
    """The range that a picture's shorter side is scaled to. It sets the size of the strokes."""
    by_person: float
    """The share of crops that are sought out as person or non-person. At 0 none has a label."""
    margin: int = 0
    """More pixels at a photo crop's right and bottom."""


class Batch(NamedTuple):
    photo: Tensor
    painting: Tensor
    """Both (batch, 3, side, side): bytes when drawn, and floats in 0..1 once `scaled`."""
    mix: Tensor
    """(batch, artists), with a 1 for the painting's artist."""
    photo_person: Tensor
    painting_person: Tensor
    scene: Tensor

    def scaled(self) -> "Batch":
        return self._replace(photo=self.photo / 255, painting=self.painting / 255)


class Pool:
    """Pictures to draw from, by the content class that a crop of them could have."""

    def __init__(self, paths: Sequence[Path], people: Boxes) -> None:
        known = [path for path in paths if path in people]
        self.by_class = {
            UNKNOWN: paths,
            0: known or paths,
            1: [path for path in known if len(people[path])] or paths,
        }


class Crops:
    """Safe to share among threads."""

    def __init__(self, corpus: Corpus, notify: Notify) -> None:
        self.corpus, self.notify = corpus, notify
        self.photos = Pool(corpus.photos, corpus.people)
        self.artists = [Pool(paths, corpus.people) for paths in corpus.artists.values()]
        self.broken: set[Path] = set()
        cache: LRUCache[object, Image.Image] = LRUCache(CACHE_BYTES, _bytes_of)
        self.read = cached(cache, lock=threading.Lock())(_read)

    def batch(self, stage: Stage, seed: Sequence[int], artist: int | None = None) -> Batch:
        """Without an `artist`, the artists take turns."""
        random, rows = np.random.default_rng(seed), []
        first = random.integers(len(self.artists))
        for row in range(stage.batch):
            chosen = (first + row) % len(self.artists) if artist is None else artist
            wanted = int(random.integers(2)) if random.random() < stage.by_person else UNKNOWN
            photo, *labels = self._crop(
                self.photos, stage.crop + stage.margin, stage.photo_sides, wanted, random
            )
            painting, person, _ = self._crop(
                self.artists[chosen], stage.crop, stage.painting_sides, wanted, random
            )
            people = (labels[0], person) if stage.by_person else (UNKNOWN, UNKNOWN)
            mix = np.float32(np.arange(len(self.artists)) == chosen)
            rows.append((photo, painting, mix, *people, labels[1]))
        photos, paintings, *rest = (torch.from_numpy(np.stack(c)) for c in zip(*rows, strict=True))
        return Batch(photos.permute(0, 3, 1, 2), paintings.permute(0, 3, 1, 2), *rest)

    def _crop(
        self,
        pool: Pool,
        side: int,
        sides: tuple[int, int],
        wanted: int,
        random: np.random.Generator,
    ) -> tuple[np.ndarray, int, int]:
        """Pixels, person label and scene. After a few tries, any class will do."""
        for attempt in range(TRIES):
            wanted = wanted if attempt < 8 else UNKNOWN
            path = pool.by_class[wanted][int(random.integers(len(pool.by_class[wanted])))]
            if (image := self._image(path, max(sides[1], side))) is None:
                continue
            short = max(min(random.uniform(*sides), MOST_GROWTH * min(image.size)), side)
            extent = np.minimum(side / short * min(image.size) / np.array(image.size), 1)
            corner, people = random.random(2) * (1 - extent), self.corpus.people.get(path)
            if wanted == 1 and people is not None and len(people):
                box = people[random.integers(len(people))]
                centre = box[:2] + (box[2:] - box[:2]) * random.uniform(0.2, 0.8, 2)
                corner = (centre - extent / 2).clip(0, 1 - extent)
            window = np.concatenate([corner, np.minimum(corner + extent, 1)])
            person = UNKNOWN if people is None else person_label(window, people)
            if wanted in (UNKNOWN, person) or people is None:
                crop = image.resize((side, side), box=tuple(window * np.tile(image.size, 2)))
                pixels = np.asarray(crop)[:, :: random.choice((1, -1))]
                return pixels, person, self.corpus.scenes.get(path, UNKNOWN)
        raise ImpastoError(f"{TRIES} pictures in a row could not be read")

    def _image(self, path: Path, short_side: int) -> Image.Image | None:
        try:
            return None if path in self.broken else self.read(path, short_side)
        except ImpastoError as error:
            if path not in self.broken:
                self.broken.add(path)
                self.notify(f"skipped {error}")
            return None


def person_label(window: np.ndarray, people: np.ndarray) -> int:
    """1 if a person fills a quarter of the window, or half of one is in it. 0 if none is."""
    overlap = np.minimum(people[:, 2:], window[2:]) - np.maximum(people[:, :2], window[:2])
    shared, area = overlap.clip(0).prod(1), (window[2:] - window[:2]).prod()
    if (shared > np.minimum(area / 4, (people[:, 2:] - people[:, :2]).prod(1) / 2)).any():
        return 1
    return UNKNOWN if shared.any() else 0


def _read(path: Path, short_side: int) -> Image.Image:
    picture = read_picture(path)
    size = scaled(picture.size, min(short_side / min(picture.size), 1))
    return Image.fromarray(resize(picture.rgb, size))


def _bytes_of(image: Image.Image) -> int:
    return 4 * image.width * image.height
