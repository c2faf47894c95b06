"""The label files of COCO and Places365, and plain lists of people's boxes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from impasto.errors import ImpastoError, errors_about

Boxes = dict[Path, np.ndarray]
"""The people in each picture: (n, 4) as left, top, right and bottom in 0..1."""
MAX_OVERHANG = 0.1
"""Detectors give boxes that reach a little past the picture. One far outside it is in pixels."""


def read_boxes(path: Path) -> Boxes:
    """From COCO's instances file, or from {"picture": [box, ...]} with names relative to it."""
    with _parsing(path, "COCO's instances, or an object of pictures' names and their boxes"):
        labels = json.loads(path.read_bytes())
        root = path.parent
        named = labels
        if "images" in labels and "annotations" in labels:
            named = _coco_people(labels)
            root = _root_of(_portable(next(iter(named), "")), path)
        boxes = {
            root / _portable(name): np.array(people, np.float32) for name, people in named.items()
        }
        if not boxes:
            raise ImpastoError("it lists no pictures")
        for picture, people in boxes.items():
            shaped = people.size == 0 or people.shape[1:] == (4,)
            inside = (people > -MAX_OVERHANG) & (people < 1 + MAX_OVERHANG)
            if not (shaped and inside.all()):
                raise ImpastoError(f"a box of {picture.name} is not four fractions of the picture")
        return {picture: people.reshape(-1, 4).clip(0, 1) for picture, people in boxes.items()}


def _coco_people(labels: dict[str, Any]) -> dict[str, list[np.ndarray]]:
    kinds = {kind["id"] for kind in labels["categories"] if kind["name"].lower() == "person"}
    images = {image["id"]: image for image in labels["images"]}
    people: dict[str, list[np.ndarray]] = {image["file_name"]: [] for image in images.values()}
    for note in labels["annotations"]:
        if note["category_id"] in kinds and (image := images.get(note["image_id"])):
            left, top, width, height = note["bbox"]
            box = np.array([[left, top], [left + width, top + height]])
            box = box / (image["width"], image["height"])
            people[image["file_name"]].append(box.ravel().clip(0, 1))
    return people


def read_scenes(path: Path) -> dict[Path, str]:
    """From a Places365 list: lines of a name and a class number, or of a name in a class folder."""
    with _parsing(path, "a list of Places365, with lines like /a/airfield/00000001.jpg 0"):
        scenes = {}
        for line in filter(None, map(str.strip, path.read_text("utf-8-sig").splitlines())):
            name, *number = line.rsplit(maxsplit=1) if line[-1].isdigit() else [line]
            name = _portable(name).lstrip("/")
            scenes[name] = str(int(number[0])) if number else scene_of(name.split("/")[:-1])
        if not scenes:
            raise ImpastoError("it lists no pictures")
        root = _root_of(next(iter(scenes)), path)
        return {root / name: scene for name, scene in scenes.items()}


def scene_of(folders: Sequence[str]) -> str:
    """The scene that Places365 keeps in these folders. train/airfield and val/airfield are one."""
    in_split = bool(folders) and folders[0] in ("train", "val")
    return "/".join(folders[1:] if in_split else folders)


def _portable(name: str) -> str:
    """`name` with forward slashes, also if it was written on Windows."""
    return name.replace("\\", "/")


def _root_of(name: str, labels: Path) -> Path:
    """Label files do not say where their pictures are: beside them, or in a folder nearby."""
    above = labels.parent.parent if labels.parent.name else labels.parent / ".."
    for near in (labels.parent, above):
        for root in (near, *sorted(near.glob("*/")), *sorted(near.glob("images/*/"))):
            if (root / name).is_file():
                return root
    return labels.parent


@contextmanager
def _parsing(path: Path, expected: str) -> Iterator[None]:
    with errors_about(path):
        try:
            yield
        except (
            AttributeError,
            KeyError,
            TypeError,
            ValueError,
            OverflowError,
            RecursionError,
        ) as error:
            raise ImpastoError(f"expected {expected} ({type(error).__name__}: {error})") from error
