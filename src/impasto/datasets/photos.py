"""Photos to train on: plain folders, COCO or Places365."""

from dataclasses import dataclass, field
from pathlib import Path

from impasto.datasets.folders import files_in
from impasto.datasets.labels import Boxes, read_boxes, read_scenes, scene_of
from impasto.errors import ImpastoError
from impasto.paths import AnyPaths, as_paths


@dataclass
class Photos:
    paths: list[Path] = field(default_factory=list)
    people: Boxes = field(default_factory=dict)
    scenes: dict[Path, str] = field(default_factory=dict)


def read_photos(places: AnyPaths) -> Photos:
    """The union of folders and label files. A data set's own folder stands for its labels."""
    photos = Photos()
    for place in as_paths(places):
        inside = [*place.glob("annotations/instances_*.json"), *place.glob("places365_*.txt")]
        found: list[Path] = []
        for source in sorted(inside) or [place]:
            if source.suffix.lower() == ".json":
                photos.people |= (people := _if_present(read_boxes(source)))
                found += people
            elif source.suffix.lower() == ".txt":
                photos.scenes |= (scenes := _if_present(read_scenes(source)))
                found += scenes
            else:
                found += files_in(source)
                photos.scenes |= _scenes_of_tree(found, source)
        if not found:
            raise ImpastoError("the first picture that it lists is in no folder nearby", place)
        photos.paths += found
    photos.paths = list(dict.fromkeys(photos.paths))
    return photos


def _if_present[Label](labels: dict[Path, Label]) -> dict[Path, Label]:
    """`labels`, or none if their first picture is missing.

    Data sets ship the labels of all their parts, of which people download only some.
    """
    return labels if next(iter(labels)).is_file() else {}


def _scenes_of_tree(paths: list[Path], root: Path) -> dict[Path, str]:
    """Folders are scenes if laid out as a/airfield or named after Places365, and not otherwise."""
    folders = {parent: parent.parts[len(root.parts) :] for parent in {p.parent for p in paths}}
    lettered = all(len(parts) > 1 and parts[0] == parts[1][0] for parts in folders.values())
    if not (lettered or "places365" in str(root.absolute()).lower()):
        return {}
    scenes = {parent: scene_of(parts) for parent, parts in folders.items()}
    return {path: scenes[path.parent] for path in paths if scenes[path.parent]}
