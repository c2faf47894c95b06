"""Finding the results that different methods made from the same photo."""

from collections.abc import Callable, Mapping
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from impasto.errors import ImpastoError
from impasto.names import slug


class Entry(NamedTuple):
    """One picture of a study."""

    method: str
    path: str
    """Within the method's folder, with forward slashes."""


class Contest(NamedTuple):
    """Results of one photo in one artist's style, each by another method."""

    artist: str
    entries: list[Entry]


class _Key(NamedTuple):
    artist: str
    name: PurePosixPath
    """A result's path in its folder, without its format and without its artist's name."""


def find_contests(
    folders: Mapping[str, Path],
    results: Mapping[str, list[Path]],
    artist_of: Callable[[Path], str],
    size: int,
) -> list[Contest]:
    """Every contest among `size` of the methods whose `results` lie in `folders`.

    Results meet if they have the same name. One with a label, such as a.monet.jpg, also meets
    a.jpg of a method that has no a.monet.jpg.
    """
    indexes = {
        method: _index(method, folders[method], paths, artist_of)
        for method, paths in results.items()
    }
    contests = []
    for rivals in combinations(indexes.values(), size):
        for key in sorted(set().union(*rivals)):
            unlabelled = _Key(key.artist, key.name.with_suffix(""))
            found = (index.get(key) or index.get(unlabelled) for index in rivals)
            entries = [entry for entry in found if entry]
            if len(entries) == size:
                contests.append(Contest(key.artist, entries))
    return contests


def _index(
    method: str, folder: Path, paths: list[Path], artist_of: Callable[[Path], str]
) -> dict[_Key, Entry]:
    index: dict[_Key, Entry] = {}
    for path in paths:
        entry = Entry(method, path.relative_to(folder).as_posix())
        key = _key_of(entry, artist_of(path))
        if key in index:
            raise ImpastoError(f"it has the same name as {folder / index[key].path}", path)
        index[key] = entry
    return index


def _key_of(entry: Entry, artist: str) -> _Key:
    """monet/a.png, a.monet.jpg and a.jpg have one key, if they are all in Monet's style."""
    name = PurePosixPath(entry.path).with_suffix("")
    if not artist:
        return _Key(artist, name)
    if slug(name.suffix) == artist:
        name = name.with_suffix("")
    folders = [part for part in name.parent.parts if slug(part) != artist]
    return _Key(artist, PurePosixPath(*folders, name.name))
