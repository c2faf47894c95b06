"""What a study asks: which pictures stand side by side, and in what order."""

import random
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from impasto.datasets.folders import artists_in
from impasto.errors import ImpastoError
from impasto.evaluation.results import (
    PAINTINGS,
    Results,
    all_paths,
    artist_of,
    method_folders,
    read_methods,
)
from impasto.media.opening import open_picture, opened_file
from impasto.study.matching import Contest, Entry, find_contests
from impasto.study.options import Kind, StudyOptions

EXAMPLE_COUNT = 3


@dataclass(frozen=True)
class Question:
    """The votes file stores these fields as JSON, under these names."""

    choices: list[Entry]
    """In the order shown."""
    examples: list[Entry]
    """Real paintings to go by."""
    artist: str
    place: tuple[float, float]
    """Where patches are cut, across and down, in 0..1."""


class QuestionPool:
    """All that a study can ask. Bad folders and unreadable pictures are refused at once."""

    def __init__(self, kind: Kind, results: Results, options: StudyOptions) -> None:
        self.kind = kind
        self._folders = method_folders(results)
        for folder in self._folders.values():
            if folder.is_file():
                raise ImpastoError("a study takes a folder of results, not a file", folder)
        methods = read_methods(self._folders)
        self.methods = sorted(methods)
        if len(methods) < 2 and kind != "real":
            raise ImpastoError(f"a {kind} study compares two or more folders of results")

        self._paintings: dict[str, list[Path]] = {}
        if kind != "preference":
            if options.paintings is None:
                raise ImpastoError(f"a {kind} study needs --paintings")
            self._paintings = artists_in(options.paintings)
            self._folders[PAINTINGS] = options.paintings

        def artist_of_result(path: Path) -> str:
            return artist_of(path, self._paintings, options.artist) if self._paintings else ""

        contest_size = 2 if kind == "preference" else len(methods)
        self.contests = find_contests(self._folders, methods, artist_of_result, contest_size)
        if not self.contests:
            raise ImpastoError("the folders have no picture's name in common")
        for path in all_paths(methods) + all_paths(self._paintings):
            with opened_file(path) as file:
                open_picture(file, path.suffix)

    def draw(self, count: int) -> list[Question]:
        """At most `count` questions for a viewer. Their order, and their choices', is random."""
        contests = random.sample(self.contests, min(count, len(self.contests)))
        return [self._question_about(contest) for contest in contests]

    def path_of(self, entry: Entry) -> Path:
        return self._folders[entry.method] / entry.path

    def _question_about(self, contest: Contest) -> Question:
        if self.kind == "real":
            choices = self._from_different_photos(contest) + self._draw_paintings(contest.artist, 1)
            examples = []
        else:
            choices = list(contest.entries)
            examples = self._draw_paintings(contest.artist, EXAMPLE_COUNT)
        random.shuffle(choices)
        return Question(choices, examples, contest.artist, place=(random.random(), random.random()))

    def _draw_paintings(self, artist: str, count: int) -> list[Entry]:
        paths = self._paintings.get(artist, [])
        return [
            Entry(PAINTINGS, path.relative_to(self._folders[PAINTINGS]).as_posix())
            for path in random.sample(paths, min(count, len(paths)))
        ]

    def _from_different_photos(self, contest: Contest) -> list[Entry]:
        """One result of each method. With one photo for all, the painting would stand out."""
        method_count = len(contest.entries)
        others = [
            other
            for other in self.contests
            if other.artist == contest.artist and other is not contest
        ]
        contests = cycle([contest, *random.sample(others, min(method_count - 1, len(others)))])
        return [next(contests).entries[method] for method in range(method_count)]
