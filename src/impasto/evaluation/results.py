"""Folders of results, one for each method, from Impasto or from any other tool."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from impasto.datasets.folders import Place, Places, as_paths, files_in, own_name
from impasto.errors import ImpastoError
from impasto.media.formats import PICTURE_SUFFIXES
from impasto.names import slug

Results = Places | Mapping[str, Place]
"""A folder, a list of folders, or methods' names with their folders."""
Methods = dict[str, list[Path]]
PHOTOS, PAINTINGS = "(unpainted photos)", "(real paintings)"
"""The names of the reference rows."""
GALLERY_ROWS = 8


def method_folders(results: Results) -> dict[str, Path]:
    """A method has its folder's name, or its whole path if that is needed to tell it apart."""
    if isinstance(results, Mapping):
        named = {name: Path(folder) for name, folder in results.items()}
    else:
        folders = as_paths(results)
        unique = len(set(map(own_name, folders))) == len(folders)
        named = {own_name(folder) if unique else str(folder): folder for folder in folders}
    if not named:
        raise ImpastoError("give at least one folder of results")
    if taken := {PHOTOS, PAINTINGS} & set(named):
        raise ImpastoError(f"{taken.pop()} is a reference row's name: call the method otherwise")
    return named


def read_methods(results: Results, suffixes: Collection[str] = PICTURE_SUFFIXES) -> Methods:
    return {name: files_in(folder, suffixes) for name, folder in method_folders(results).items()}


def every(methods: Methods) -> list[Path]:
    return [path for paths in methods.values() for path in paths]


def artist_of(result: Path, artists: Collection[str], given: str | None) -> str:
    """`given`, the only artist, the label in a.monet.jpg, or the nearest folder of such a name."""
    if not given and len(artists) == 1:
        return next(iter(artists))
    label = result.stem.rpartition(".")[2] if "." in result.stem else ""
    for name in [given] if given else [label, *result.absolute().parent.parts[::-1]]:
        if slug(name) in artists:
            return slug(name)
    known = ", ".join(artists)
    if given:
        raise ImpastoError(f"there are no paintings by {given!r}, only by {known}")
    raise ImpastoError(f"no folder above it is named after one of {known}; give --artist", result)


def gallery(
    methods: Methods, source_of: Callable[[Path], Path | None], heading: str = "photo"
) -> list[dict[str, str]]:
    """A spread of the sources that most methods have a result for, each beside those results."""
    rows: dict[object, dict[str, dict[tuple[str, ...], Path]]] = {}
    for name, paths in methods.items():
        for path in paths:
            row = rows.setdefault(source_of(path) or path.stem, {})
            row.setdefault(name, {})[path.parent.name, path.stem] = path
    most = max(map(len, rows.values()))
    full = [(source, row) for source, row in rows.items() if len(row) == most]
    shown = []
    for turn, (source, row) in enumerate(full[:: max(len(full) // GALLERY_ROWS, 1)][:GALLERY_ROWS]):
        # A photo may be there in several styles: take turns, with one style across the row.
        styles = min(map(list, row.values()), key=len)
        cells = {f"({heading})": source} if isinstance(source, Path) else {}
        for name, found in row.items():
            cells[name] = found.get(styles[turn % len(styles)], next(iter(found.values())))
        shown.append({caption: str(path.absolute()) for caption, path in cells.items()})
    return shown


def unequal(methods: Methods) -> list[str]:
    """A note, if the methods were not given the same pictures."""
    names = {tuple(sorted(path.name.split(".")[0] for path in paths)) for paths in methods.values()}
    return ["The methods have results for different inputs."] * (len(names) > 1)
