"""Folders of results, one for each method, from Impasto or from any other tool."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from impasto.datasets.folders import files_in
from impasto.errors import ImpastoError
from impasto.media.formats import PICTURE_SUFFIXES
from impasto.names import slug
from impasto.paths import AnyPath, AnyPaths, as_paths, own_name

Results = AnyPaths | Mapping[str, AnyPath]
"""A folder, a list of folders, or methods' names with their folders."""
Methods = dict[str, list[Path]]
"""Each method's name with its files."""
PHOTOS = "(unpainted photos)"
PAINTINGS = "(real paintings)"
"""These two name the reference rows."""
GALLERY_ROWS = 8
Variants = dict[tuple[str, str], Path]
"""One method's results for one source. The key is their folder and stem, which tell the style."""


def method_folders(results: Results) -> dict[str, Path]:
    """A method has its folder's name, or its whole path if that is needed to tell it apart."""
    if isinstance(results, Mapping):
        named = {name: Path(folder) for name, folder in results.items()}
    else:
        folders = as_paths(results)
        has_unique_names = len(set(map(own_name, folders))) == len(folders)
        named = {
            own_name(folder) if has_unique_names else str(folder): folder for folder in folders
        }
    if not named:
        raise ImpastoError("give at least one folder of results")
    if taken := {PHOTOS, PAINTINGS} & set(named):
        raise ImpastoError(f"{taken.pop()} is a reference row's name: call the method otherwise")
    return named


def read_methods(results: Results, suffixes: Collection[str] = PICTURE_SUFFIXES) -> Methods:
    """Each method's files. A method that has none raises `ImpastoError`."""
    return {name: files_in(folder, suffixes) for name, folder in method_folders(results).items()}


def all_paths(methods: Methods) -> list[Path]:
    return [path for paths in methods.values() for path in paths]


def artist_of(result: Path, artists: Collection[str], given: str | None) -> str:
    """Which of `artists` a result is meant to be by.

    The first of these decides: the `given` name, there being only one artist, the label in a name
    such as a.monet.jpg, and the nearest folder above that is named after an artist.
    """
    if given:
        candidates = [given]
    elif len(artists) == 1:
        candidates = list(artists)
    else:
        label = Path(result.stem).suffix
        candidates = [label, *reversed(result.absolute().parent.parts)]
    for name in candidates:
        if slug(name) in artists:
            return slug(name)
    known = ", ".join(artists)
    if given:
        raise ImpastoError(f"there are no paintings by {given!r}, only by {known}")
    raise ImpastoError(f"no folder above it is named after one of {known}; give --artist", result)


def gallery(
    methods: Methods, source_of: Callable[[Path], Path | None], heading: str = "photo"
) -> list[dict[str, str]]:
    """Rows for `Table.gallery`: an even spread of the sources that most methods have painted.

    A row has the source under `heading`, if it is known, and then one result of each method.
    """
    by_source: dict[Path | str, dict[str, Variants]] = {}
    for name, paths in methods.items():
        for path in paths:
            variants = by_source.setdefault(source_of(path) or path.stem, {}).setdefault(name, {})
            variants[path.parent.name, path.stem] = path
    most_methods = max(len(by_method) for by_method in by_source.values())
    complete = [source for source in by_source if len(by_source[source]) == most_methods]
    stride = max(len(complete) // GALLERY_ROWS, 1)

    rows = []
    for row_number, source in enumerate(complete[::stride][:GALLERY_ROWS]):
        cells = {f"({heading})": source} if isinstance(source, Path) else {}
        cells |= _in_one_style(by_source[source], row_number)
        rows.append({caption: str(path.absolute()) for caption, path in cells.items()})
    return rows


def _in_one_style(by_method: dict[str, Variants], row_number: int) -> dict[str, Path]:
    """One result of each method, in the same style where it has that. Rows take turns at styles."""
    fewest_variants = min(by_method.values(), key=len)
    styles = list(fewest_variants)
    style = styles[row_number % len(styles)]
    return {
        name: variants.get(style) or next(iter(variants.values()))
        for name, variants in by_method.items()
    }


def mismatch_notes(methods: Methods) -> list[str]:
    """One note if the methods were not given the same pictures, and otherwise none."""
    input_names = {
        tuple(sorted(path.name.partition(".")[0] for path in paths)) for paths in methods.values()
    }
    return ["The methods have results for different inputs."] if len(input_names) > 1 else []
