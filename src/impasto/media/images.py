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
"""A mask with no level above this would protect almost nothing, so it is read as a label map."""
MAX_CLASS_COLOURS = 64
"""A mask with more colours than this is never read as a label map."""


def read_picture(source: ImageSource) -> Picture:
    """Read a source as an upright sRGB picture. Of several frames or pages, return the first."""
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
    file = Path(source) if isinstance(source, str | PathLike) else source
    with closing(read_pages(file)) as pages:
        return next(pages)


def read_pages(source: Path | BinaryIO) -> Generator[Picture]:
    """Yield each page of a TIFF or HEIC, or the one picture of any other file.

    A HEIC's primary picture comes first.
    """
    suffixes = {kind.name: kind.suffixes[0] for kind in PICTURE_FORMATS} | {"MPO": ".jpg"}
    with opened_file(source) as file, decoding():
        for page in _pages_in(file, source.suffix if isinstance(source, Path) else ""):
            yield replace(from_pil(page), suffix=suffixes.get(page.format or "TIFF", ".png"))


def _pages_in(file: BinaryIO, suffix: str) -> Iterator[Image.Image]:
    if is_tiff(file):
        yield from tiff_pages(file)
        return
    image = open_picture(file, suffix)
    primary = image.tell()
    yield image
    if image.format == "HEIF":
        yield from (page for page in ImageSequence.Iterator(image) if page.tell() != primary)


def is_animated(path: Path) -> bool:
    """Whether the file is an animation.

    The further frames of a JPEG, TIFF or HEIC do not count: they are previews, depth maps or pages.
    """
    with opened_file(path) as file, decoding():
        if is_tiff(file):
            return False
        image = open_picture(file, path.suffix)
        may_animate = image.format in ("GIF", "WEBP", "PNG", "AVIF")
        return may_animate and getattr(image, "is_animated", False)


def read_mask(source: ImageSource) -> np.ndarray:
    """Read a mask as `read_mask_bytes` does, but as float32 in 0..1."""
    return read_mask_bytes(source) / np.float32(255)


def read_mask_bytes(source: ImageSource) -> np.ndarray:
    """Read a mask as (height, width) bytes: the alpha of a cut-out, or else the brightness.

    In a label map, whose classes are small numbers or flat colours, the background class becomes 0
    and every other class 255.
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
    """Return the colour of a label map's background, or None if `image` is no label map.

    The background is 0 among numbered classes, and the darkest among coloured ones.
    """
    colours = np.array([colour for _, colour in image.getcolors(MAX_CLASS_COLOURS) or ()])
    if not len(colours):
        return None
    if colours.max() <= MAX_CLASS_NUMBER:
        return np.zeros(3)
    is_coloured = np.ptp(colours, axis=1).max() > MAX_CLASS_NUMBER
    darkest = colours[colours.sum(1).argmin()]
    return darkest if is_coloured and len(colours) > 1 else None


def to_source_type(picture: Picture, source: ImageSource) -> Image.Image | np.ndarray:
    """Return an array of the same dtype if `source` is an array, and otherwise a PIL image."""
    if not isinstance(source, np.ndarray):
        return picture.to_pil()
    pixels = picture.to_array()
    if source.dtype == np.uint16:
        return pixels * np.uint16(257)
    return (pixels / np.float32(255)).astype(source.dtype) if source.dtype.kind == "f" else pixels
