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
NO_PERSON, PERSON = 0, 1
"""The content classes that D_c tells apart."""
CACHE_BYTES = 1_500_000_000
MAX_GROWTH = 1.25
"""A picture is enlarged by no more than this, unless it is smaller than a crop."""
FEW_PHOTOS = 32
"""With fewer photos than this, half of their crops are turned and recoloured, to stand for more."""
MAX_ATTEMPTS = 200
"""At one crop, before the pictures count as unreadable."""
MAX_ATTEMPTS_FOR_CLASS = 8
"""At a crop of the wanted content class, before any class will do."""


@dataclass(frozen=True)
class Stage:
    """How crops are drawn in one part of a run."""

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

    def to(self, device: torch.device) -> Batch:
        return Batch(*(part.to(device) for part in self))

    def scaled(self) -> Batch:
        return self._replace(photo=self.photo / 255, painting=self.painting / 255)


class Crop(NamedTuple):
    pixels: np.ndarray
    person: int
    scene: int


class Pool:
    """Pictures to draw from, by the content class that a crop of them could have."""

    def __init__(self, paths: Sequence[Path], people: Boxes) -> None:
        labelled = [path for path in paths if path in people]
        self.by_class = {
            UNKNOWN: paths,
            NO_PERSON: labelled or paths,
            PERSON: [path for path in labelled if len(people[path])] or paths,
        }

    def draw(self, wanted: int, random: np.random.Generator) -> Path:
        paths = self.by_class[wanted]
        return paths[int(random.integers(len(paths)))]


class Crops:
    """Draws batches from a corpus. It is safe to share among threads."""

    def __init__(self, corpus: Corpus, notify: Notify) -> None:
        self.corpus = corpus
        self.notify = notify
        self.photos = Pool(corpus.photos, corpus.people)
        self.artists = [Pool(paths, corpus.people) for paths in corpus.artists.values()]
        self.broken: set[Path] = set()
        cache: LRUCache[object, Image.Image] = LRUCache(CACHE_BYTES, _bytes_of)
        self.read = cached(cache, lock=threading.Lock())(_read)

    def batch(self, stage: Stage, seed: Sequence[int], artist: int | None = None) -> Batch:
        """Without an `artist`, the artists take turns."""
        random = np.random.default_rng(seed)
        first = random.integers(len(self.artists))
        rows = []
        for row in range(stage.batch):
            chosen = (first + row) % len(self.artists) if artist is None else artist
            wanted = int(random.integers(2)) if random.random() < stage.by_person else UNKNOWN
            photo_side = stage.crop + stage.margin
            photo = self._crop(self.photos, photo_side, stage.photo_sides, wanted, random)
            painting = self._crop(
                self.artists[chosen], stage.crop, stage.painting_sides, wanted, random
            )
            pixels = photo.pixels
            if len(self.corpus.photos) < FEW_PHOTOS and random.random() < 0.5:
                pixels = np.rot90(pixels, int(random.integers(4)))[..., random.permutation(3)]
            people = (photo.person, painting.person) if stage.by_person else (UNKNOWN, UNKNOWN)
            mix = np.float32(np.arange(len(self.artists)) == chosen)
            rows.append((pixels, painting.pixels, mix, *people, photo.scene))
        columns = zip(*rows, strict=True)
        photos, paintings, *labels = (torch.from_numpy(np.stack(column)) for column in columns)
        return Batch(photos.permute(0, 3, 1, 2), paintings.permute(0, 3, 1, 2), *labels)

    def _crop(
        self,
        pool: Pool,
        side: int,
        short_sides: tuple[int, int],
        wanted: int,
        random: np.random.Generator,
    ) -> Crop:
        """A square of `side` pixels, of the `wanted` content class if one is found in time."""
        for attempt in range(MAX_ATTEMPTS):
            wanted = wanted if attempt < MAX_ATTEMPTS_FOR_CLASS else UNKNOWN
            path = pool.draw(wanted, random)
            image = self._image(path, max(short_sides[1], side))
            if image is None:
                continue
            short_side = max(min(random.uniform(*short_sides), MAX_GROWTH * min(image.size)), side)
            extent = np.minimum(side / short_side * min(image.size) / np.array(image.size), 1)
            people = self.corpus.people.get(path)
            window = _random_window(extent, people if wanted == PERSON else None, random)
            person = UNKNOWN if people is None else person_label(window, people)
            if wanted in (UNKNOWN, person) or people is None:
                crop = image.resize((side, side), box=tuple(window * np.tile(image.size, 2)))
                pixels = np.asarray(crop)[:, :: random.choice((1, -1))]
                return Crop(pixels, person, self.corpus.scenes.get(path, UNKNOWN))
        raise ImpastoError(f"{MAX_ATTEMPTS} pictures in a row could not be read")

    def _image(self, path: Path, short_side: int) -> Image.Image | None:
        """None for a picture that cannot be read, which is reported once."""
        try:
            return None if path in self.broken else self.read(path, short_side)
        except ImpastoError as error:
            if path not in self.broken:
                self.broken.add(path)
                self.notify(f"skipped {error}")
            return None


def _random_window(
    extent: np.ndarray, targets: np.ndarray | None, random: np.random.Generator
) -> np.ndarray:
    """A box in 0..1 of this width and height. With boxes as `targets`, it is centred in one."""
    corner = random.random(2) * (1 - extent)
    if targets is not None and len(targets):
        box = targets[random.integers(len(targets))]
        centre = box[:2] + (box[2:] - box[:2]) * random.uniform(0.2, 0.8, 2)
        corner = (centre - extent / 2).clip(0, 1 - extent)
    return np.concatenate([corner, np.minimum(corner + extent, 1)])


def person_label(window: np.ndarray, people: np.ndarray) -> int:
    """`PERSON` if one fills a quarter of the window, or half of one is in it.

    A window that only grazes a person is `UNKNOWN`.
    """
    overlap = np.minimum(people[:, 2:], window[2:]) - np.maximum(people[:, :2], window[:2])
    shared_areas = overlap.clip(0).prod(1)
    window_area = (window[2:] - window[:2]).prod()
    people_areas = (people[:, 2:] - people[:, :2]).prod(1)
    if (shared_areas > np.minimum(window_area / 4, people_areas / 2)).any():
        return PERSON
    return UNKNOWN if shared_areas.any() else NO_PERSON


def _read(path: Path, short_side: int) -> Image.Image:
    picture = read_picture(path)
    size = scaled(picture.size, min(short_side / min(picture.size), 1))
    return Image.fromarray(resize(picture.rgb, size))


def _bytes_of(image: Image.Image) -> int:
    return 4 * image.width * image.height
