"""Reading pictures as people have them."""

import io
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageSequence

from impasto.errors import ImpastoError
from impasto.media.formats import PICTURE_FORMATS, check_size
from impasto.media.opening import decoding, open_picture, opened_file
from impasto.media.picture import ImageSource, Picture
from impasto.media.pixels import from_array, from_pil
from impasto.media.tiff import is_tiff, tiff_pages

MAX_CLASS_NUMBER = 32
"""A mask with no level above this would protect next to nothing, so its levels number classes."""
MAX_CLASS_COLOURS = 64


def read_picture(source: ImageSource) -> Picture:
    """Any source as an upright sRGB picture. Of an animation or a document it gives the first."""
    if isinstance(source, np.ndarray):
        return from_array(source)
    if isinstance(source, Image.Image):
        with decoding():
            check_size(*source.size)
            return from_pil(source)
    if isinstance(source, bytes | bytearray | memoryview):
        source = io.BytesIO(source)
    if not (isinstance(source, str | PathLike) or hasattr(source, "read")):
        kind = type(source).__name__
        raise ImpastoError(f"expected a path, file, PIL image or NumPy array, not {kind}")
    with closing(
        read_pages(Path(source) if isinstance(source, str | PathLike) else source)
    ) as pages:
        return next(pages)


def read_pages(source: Path | BinaryIO) -> Generator[Picture, None, None]:
    """Each page of a TIFF, each picture of a HEIC with the main one first, or the only one."""
    suffixes = {kind.name: kind.suffixes[0] for kind in PICTURE_FORMATS} | {"MPO": ".jpg"}
    with opened_file(source) as file, decoding():
        for page in _pages_in(file, source.suffix if isinstance(source, Path) else ""):
            yield replace(from_pil(page), suffix=suffixes.get(page.format or "TIFF", ".png"))


def _pages_in(file: BinaryIO, suffix: str) -> Iterator[Image.Image]:
    if is_tiff(file):
        yield from tiff_pages(file)
        return
    image = open_picture(file, suffix)
    main = image.tell()
    yield image
    if image.format == "HEIF":
        yield from (page for page in ImageSequence.Iterator(image) if page.tell() != main)


def is_animated(path: Path) -> bool:
    """The further frames of a JPEG, TIFF or HEIC are previews, depth maps or pages."""
    with opened_file(path) as file, decoding():
        if is_tiff(file):
            return False
        image = open_picture(file, path.suffix)
        moves = image.format in ("GIF", "WEBP", "PNG", "AVIF")
        return moves and getattr(image, "is_animated", False)


def read_mask(source: ImageSource) -> np.ndarray:
    """`read_mask_bytes` as float32 in 0..1."""
    return read_mask_bytes(source) / np.float32(255)


def read_mask_bytes(source: ImageSource) -> np.ndarray:
    """(height, width): the opacity of a cut-out, or else the brightness.

    In a map of classes, as numbers or as flat colours, all but the darkest count in full.
    """
    picture = read_picture(source)
    if picture.is_transparent:
        assert picture.alpha is not None
        return picture.alpha
    image = Image.fromarray(picture.rgb)
    is_soft = isinstance(source, np.ndarray) and source.dtype.kind == "f"
    background = None if is_soft else _background_class(image)
    if background is not None:
        return (picture.rgb != background).any(2) * np.uint8(255)
    return np.array(image.convert("L"))


def _background_class(image: Image.Image) -> np.ndarray | None:
    """Its colour, or None if the image is not a map of classes."""
    colours = np.array([colour for _, colour in image.getcolors(MAX_CLASS_COLOURS) or ()])
    if not len(colours):
        return None
    if colours.max() <= MAX_CLASS_NUMBER:
        return np.zeros(3)
    is_coloured = np.ptp(colours, axis=1).max() > MAX_CLASS_NUMBER
    return colours[colours.sum(1).argmin()] if is_coloured and len(colours) > 1 else None


def as_given(picture: Picture, source: ImageSource) -> Image.Image | np.ndarray:
    """An array of the source's dtype for an array, and otherwise a PIL image."""
    if not isinstance(source, np.ndarray):
        return picture.to_pil()
    pixels = picture.to_array()
    if source.dtype == np.uint16:
        return pixels * np.uint16(257)
    return (pixels / np.float32(255)).astype(source.dtype) if source.dtype.kind == "f" else pixels
