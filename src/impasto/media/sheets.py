"""Contact sheets, overlays, and the sample photos that come with scikit-image."""

import math
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from impasto.media.sizes import size_of

SAMPLE_PHOTOS = ("chelsea.png", "astronaut.png", "coffee.png", "rocket.jpg")
"""All CC0 or in the public domain."""
GAP = 8


def sample_photos() -> list[Path]:
    return [Path(str(files("skimage") / "data" / name)) for name in SAMPLE_PHOTOS]


def mask_overlay(photo: Image.Image, mask: Image.Image) -> Image.Image:
    """The photo, dimmed and tinted blue wherever a grey mask of its size is dark."""
    photo = photo.convert("RGB")
    dimmed = Image.blend(photo, Image.new("RGB", photo.size, (0, 20, 110)), 0.7)
    return Image.composite(photo, dimmed, mask)


def contact_sheet(cells: Sequence[tuple[str, np.ndarray]], columns: int) -> Image.Image:
    """Captioned RGB pictures in a grid, each fitted to the first one's size."""
    width, height = size_of(cells[0][1])
    rows = math.ceil(len(cells) / columns)
    size = columns * (width + GAP) - GAP, rows * (height + GAP) - GAP
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(max(width // 24, 12))
    for index, (caption, pixels) in enumerate(cells):
        row, column = divmod(index, columns)
        left = column * (width + GAP)
        top = row * (height + GAP)
        sheet.paste(ImageOps.pad(Image.fromarray(pixels), (width, height)), (left, top))
        corner = left + GAP, top + height - GAP
        draw.text(corner, caption, "white", font, "ld", stroke_width=2, stroke_fill="black")
    return sheet
