"""Makes the pictures in docs/images that show the bundled model, but for studio.jpg."""

from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_image

import impasto
from impasto.masks.options import Method
from impasto.media.sheets import contact_sheet

CAT, ASTRONAUT, COFFEE, ROCKET = map(impasto.open_image, impasto.sample_photos())


def write(name: str, cells: list[tuple[str, Image.Image]], columns: int, width: int) -> None:
    sheet = contact_sheet([(caption, np.asarray(image)) for caption, image in cells], columns)
    sheet.thumbnail((width, width))
    sheet.save(Path(__file__).parent / "images" / f"{name}.jpg", quality=84)


def gallery() -> None:
    """Three pictures to a row, so that strokes show at the width of a page."""
    palace = Image.fromarray(load_sample_image("china.jpg"))
    cells = []
    for photo, artists in (
        (ASTRONAUT, ("van-gogh", "munch")),
        (palace, ("monet", "cezanne")),
        (ROCKET, ("starry-night", "signac")),
    ):
        photo = ImageOps.fit(photo, (600, 416), centering=(0.5, 0))
        cells.append(("photo", photo))
        cells += [(name, impasto.paint(photo, name)) for name in artists]
    write("gallery", cells, 3, 2000)


def subject() -> None:
    photo = ASTRONAUT.resize((640, 640))
    cells = [
        ("--no-faces", impasto.paint(photo, faces=False)),
        ("the default", impasto.paint(photo)),
        ("--subject", impasto.paint(photo, subject="segment")),
        ("--only background", impasto.paint(photo, only="background")),
    ]
    write("subject", cells, 4, 2000)


def masks() -> None:
    cells = [
        (method, impasto.mask_overlay(photo, impasto.importance(photo, method)))
        for photo in (ASTRONAUT, ImageOps.fit(COFFEE, ASTRONAUT.size))
        for method in get_args(Method)
    ]
    write("masks", cells, 4, 1400)


if __name__ == "__main__":
    gallery()
    subject()
    masks()
