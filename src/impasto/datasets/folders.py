"""Plain folders: of pictures, of artists, and of results that are named after their sources."""

import operator
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import takewhile
from pathlib import Path

from impasto.errors import ImpastoError
from impasto.media.files import files_under
from impasto.media.formats import PICTURE_SUFFIXES
from impasto.names import slug
from impasto.paths import AnyPath, AnyPaths, as_paths, own_name

RUN_SUFFIX, SAMPLES_FOLDER = ".run", "samples"
"""Training writes sample sheets into NAME.run/samples, which may lie among the user's pictures."""


def files_in(folder: AnyPath, suffixes: Collection[str] = PICTURE_SUFFIXES) -> list[Path]:
    """At least one file, at any depth. A file stands for itself.

    The sample sheets of training runs are left out.
    """
    folder = Path(folder)
    if folder.is_file():
        return [folder]
    found = [path for path in files_under(folder, suffixes) if not _is_sample_sheet(path)]
    if not found:
        kind = "pictures" if suffixes == PICTURE_SUFFIXES else "clips"
        raise ImpastoError(f"this folder holds no {kind}", folder)
    return found


def _is_sample_sheet(path: Path) -> bool:
    return path.parent.name == SAMPLES_FOLDER and path.parent.parent.suffix == RUN_SUFFIX


def artists_in(folders: AnyPaths) -> dict[str, list[Path]]:
    """Each artist's paintings, from folders that hold one artist's, or a folder for each."""
    artists: dict[str, list[Path]] = defaultdict(list)
    for folder in as_paths(folders):
        if folder.is_file():
            raise ImpastoError("paintings are given as a folder, not as a file", folder)
        paths = files_in(folder)
        loose = [path for path in paths if path.parent == folder]
        if 0 < len(loose) < len(paths):
            raise ImpastoError(
                f"holds both pictures, such as {loose[0].name}, and folders of pictures; give "
                "one artist's pictures, or one folder for each artist",
                folder,
            )
        for path in paths:
            name = own_name(folder) if loose else path.relative_to(folder).parts[0]
            if not slug(name):
                raise ImpastoError("an artist's folder needs a letter or digit in its name", path)
            artists[slug(name)].append(path)
    return {name: list(dict.fromkeys(paths)) for name, paths in sorted(artists.items())}


class Sources:
    """Finds the file that a result was made from, whatever its format and label.

    a.png and a.monet.jpg both come from a.jpg. Among several a.jpg, the folders above decide.
    """

    def __init__(self, paths: Iterable[Path], where: AnyPath) -> None:
        self.where = where
        self.by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self.by_stem[path.stem].append(path)

    def find(self, result: Path) -> Path | None:
        """The source of `result`, or None. Two that fit equally well are an error."""
        unlabelled = result.stem.rpartition(".")[0]
        rivals = self.by_stem.get(result.stem) or self.by_stem.get(unlabelled)
        if not rivals:
            return None
        ranked = sorted((_likeness(result, rival), rival) for rival in rivals)
        if len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]:
            raise ImpastoError(f"its name fits both {ranked[-2][1]} and {ranked[-1][1]}", result)
        return ranked[-1][1]

    def of(self, result: Path) -> Path:
        """The source of `result`, which must have one."""
        if source := self.find(result):
            return source
        raise ImpastoError(f"nothing in {self.where} has this name", result)


def _likeness(result: Path, source: Path) -> tuple[int, bool]:
    """How many folders above the two have the same names, and whether their formats agree."""
    same = map(operator.eq, result.parent.parts[::-1], source.parent.parts[::-1], strict=False)
    return sum(takewhile(bool, same)), result.suffix == source.suffix
