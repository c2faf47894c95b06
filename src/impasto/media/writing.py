"""Writing pictures."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from impasto.errors import ImpastoError
from impasto.media.exif import credits_of, exif_of
from impasto.media.formats import WRITABLE, PictureFormat, picture_format
from impasto.media.opening import NEEDS_HEIF, has_heif
from impasto.media.pixels import on_white, srgb_profile
from impasto.media.sizes import Size
from impasto.media.tiff import INCH

DPI_IN_EXIF = {"WEBP", "AVIF", "HEIF"}
"""These formats have no field of their own for the resolution."""


def writable_format(path: Path, size: Size) -> PictureFormat:
    """The format for `path`, having checked that it can hold a picture of this size."""
    kind = picture_format(path)
    if kind.name == "HEIF" and not has_heif():
        raise ImpastoError(NEEDS_HEIF, path)
    if max(size) > kind.max_side:
        raise ImpastoError(
            f"{kind.name} holds at most {kind.max_side} pixels a side: use PNG", path
        )
    return kind


def encode(
    image: Image.Image,
    kind: PictureFormat,
    more_pages: Sequence[Image.Image] = (),
    quality: int | None = None,
) -> bytes:
    """Return a file's bytes, tagged as sRGB, with resolution and credits but no other metadata.

    They are made in memory because Pillow, writing to a file, misses a disk that fills up.
    """
    settings: dict[str, Any] = {"dpi": image.info["dpi"]} if "dpi" in image.info else {}
    # libtiff does not write EXIF's subdirectories.
    exif = exif_of(credits_of(image), flat=kind.name == "TIFF")
    if "dpi" in settings and kind.name in DPI_IN_EXIF:
        across, down = settings["dpi"]
        exif.update({Tag.XResolution: across, Tag.YResolution: down, Tag.ResolutionUnit: INCH})
    if exif:
        settings["exif"] = exif
    if image.mode != "L":
        settings["icc_profile"] = srgb_profile()
    if quality and "quality" in kind.settings:
        settings["quality"] = quality
    if more_pages:
        settings |= {"save_all": True, "append_images": more_pages}
    if image.mode == "RGBA" and not kind.alpha:
        pixels = np.asarray(image)
        image = Image.fromarray(on_white(pixels[..., :3], pixels[..., 3]))
    buffer = io.BytesIO()
    image.save(buffer, kind.name, **(kind.settings | settings))
    return buffer.getvalue()


def jpeg_bytes(rgb: np.ndarray) -> bytes:
    """Encode (height, width, 3) bytes as a JPEG, to be shown on a web page."""
    return encode(Image.fromarray(rgb), WRITABLE[".jpg"])
