"""What a study asks: which pictures stand side by side, and how they are cut to look alike."""

import random
from dataclasses import dataclass
from itertools import combinations, cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from impasto.datasets.folders import artists_in
from impasto.errors import ImpastoError
from impasto.evaluation.results import (
    PAINTINGS,
    Results,
    artist_of,
    every,
    method_folders,
    read_methods,
)
from impasto.media.images import read_picture
from impasto.media.opening import open_picture, opened_file
from impasto.media.sizes import fit
from impasto.names import slug
from impasto.study.options import Kind, StudyOptions

SHOWN_SIDE, PATCH_SIDE = 1024, 256
PATCH_SHARE = 0.45
"""A patch's side, as a share of its picture's shorter one."""
EXAMPLES = 3

Entry = tuple[str, str]
"""A method, and a picture's path within that method's folder."""


@dataclass(frozen=True)
class Question:
    choices: list[Entry]
    """In the order shown."""
    examples: list[Entry]
    """Real paintings to go by."""
    artist: str
    place: tuple[float, float]
    """Where patches are cut, across and down, in 0..1."""


class Questions:
    """Sets side by side the results that have the same name in the methods' folders."""

    def __init__(self, kind: Kind, results: Results, options: StudyOptions) -> None:
        self.kind, self.roots = kind, method_folders(results)
        methods = read_methods(self.roots)
        self.methods = sorted(methods)
        if len(methods) < 2 and kind != "real":
            raise ImpastoError(f"a {kind} study compares two or more folders of results")
        self.artists: dict[str, list[Path]] = {}
        if kind != "preference":
            if options.paintings is None:
                raise ImpastoError(f"a {kind} study needs --paintings")
            self.artists = artists_in(options.paintings)
            self.roots[PAINTINGS] = Path(options.paintings)

        alike: dict[tuple[str, str], dict[str, Path]] = {}
        for name, paths in methods.items():
            for path in paths:
                artist = artist_of(path, self.artists, options.artist) if self.artists else ""
                stem = path.relative_to(self.roots[name]).with_suffix("")
                stem = stem.with_suffix("") if artist and slug(stem.suffix) == artist else stem
                key = artist, "/".join(part for part in stem.parts if slug(part) != artist)
                if rival := alike.setdefault(key, {}).get(name):
                    raise ImpastoError(f"it has the same name as {rival}", path)
                alike[key][name] = path
        size = 2 if kind == "preference" else len(methods)
        self.contests = [
            (artist, [self._entry(*pair) for pair in pairs])
            for (artist, _), found in alike.items()
            for pairs in combinations(found.items(), size)
        ]
        if not self.contests:
            raise ImpastoError("the folders have no picture's name in common")
        for path in (*every(methods), *every(self.artists)):
            with opened_file(path) as file:
                open_picture(file, path.suffix)

    def draw(self, count: int) -> list[Question]:
        """A viewer's questions. Their order, and that of their choices, is random."""
        questions = []
        for artist, entries in random.sample(self.contests, min(count, len(self.contests))):
            paintings = [self._entry(PAINTINGS, path) for path in self.artists.get(artist, ())]
            real = random.sample(paintings, min(EXAMPLES, len(paintings)))
            choices, examples = entries, real
            if self.kind == "real":
                choices, examples = self._of_other_photos(artist, entries) + real[:1], []
            place = random.random(), random.random()
            questions.append(
                Question(random.sample(choices, len(choices)), examples, artist, place)
            )
        return questions

    def picture(self, question: Question, index: int) -> np.ndarray:
        """One of the choices, or past them of the examples. Size must not betray a method."""
        image = self._open([*question.choices, *question.examples][index])
        if index >= len(question.choices):
            return np.asarray(ImageOps.contain(image, (SHOWN_SIDE // 2,) * 2))
        if self.kind == "real":
            side = PATCH_SHARE * min(image.size)
            left, top = (np.array(image.size) - side) * question.place
            box = left, top, left + side, top + side
            return np.asarray(image.resize((PATCH_SIDE, PATCH_SIDE), box=box))
        others = question.choices[:index] + question.choices[index + 1 :]
        sizes = [image.size, *(self._open(entry).size for entry in others)]
        least = min(sizes, key=lambda size: (max(size), size))
        return np.asarray(ImageOps.fit(image, fit(least, min(max(least), SHOWN_SIDE))))

    def _of_other_photos(self, artist: str, entries: list[Entry]) -> list[Entry]:
        """If all methods showed one photo, the real painting would be the odd one out."""
        others = [rest for name, rest in self.contests if name == artist and rest is not entries]
        photos = cycle([entries, *random.sample(others, min(len(entries) - 1, len(others)))])
        return [next(photos)[method] for method in range(len(entries))]

    def _entry(self, method: str, path: Path) -> Entry:
        return method, path.relative_to(self.roots[method]).as_posix()

    def _open(self, entry: Entry) -> Image.Image:
        return Image.fromarray(read_picture(self.roots[entry[0]] / entry[1]).rgb)
