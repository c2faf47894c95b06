"""Reading pictures as people have them, and writing them."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from impasto.errors import ImpastoError, naming
from impasto.media.formats import (
    PICTURE_FORMATS,
    RAW_SUFFIXES,
    READ_ONLY,
    WRITABLE,
    PictureFormat,
    check_size,
    picture_format,
)
from impasto.media.picture import ImageSource, Picture, Size

_NEEDS_HEIF = "HEIC needs the heif extra: pip install pillow-heif"
_PILLOW_LIMIT = threading.Lock()


def read_picture(source: ImageSource) -> Picture:
    """Any source as an upright sRGB picture. Of an animation it gives the first frame."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        with decoding():
            check_size(*source.size)
            return from_pil(ImageOps.exif_transpose(source))
    if not isinstance(source, str | PathLike):
        raise ImpastoError(
            f"expected a path, PIL image or NumPy array, not {type(source).__name__}"
        )
    with opened_image(Path(source)) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return from_pil(image)


def is_animated(path: Path) -> bool:
    """The further frames of a JPEG, TIFF or HEIC are previews, depth maps or pages."""
    with opened_image(path) as image:
        return image.format in ("GIF", "WEBP", "PNG", "AVIF") and getattr(
            image, "is_animated", False
        )


def read_mask(source: ImageSource) -> np.ndarray:
    """(height, width) float32 in 0..1: the opacity of a cut-out, or else the brightness."""
    picture = read_picture(source)
    if picture.alpha is not None and picture.alpha.min() < 255:
        return picture.alpha / np.float32(255)
    return np.asarray(Image.fromarray(picture.rgb).convert("L")) / np.float32(255)


def as_given(picture: Picture, source: ImageSource) -> Image.Image | np.ndarray:
    """An array of the source's dtype for an array, and otherwise a PIL image."""
    if not isinstance(source, np.ndarray):
        return picture.to_pil()
    pixels = picture.to_array()
    if source.dtype == np.uint16:
        return pixels * np.uint16(257)
    return (pixels / np.float32(255)).astype(source.dtype) if source.dtype.kind == "f" else pixels


def writable_format(path: Path, size: Size) -> PictureFormat:
    """The format for `path`, having checked that it can hold a picture of this size."""
    kind = picture_format(path)
    if kind.name == "HEIF" and not _has_heif():
        raise ImpastoError(_NEEDS_HEIF, path)
    if max(size) > kind.max_side:
        raise ImpastoError(
            f"{kind.name} holds at most {kind.max_side} pixels a side: use PNG", path
        )
    return kind


def encode(image: Image.Image, kind: PictureFormat, draft: Path | io.BytesIO) -> None:
    """Write the pixels and their print resolution, and no other metadata."""
    resolution = {"dpi": image.info["dpi"]} if "dpi" in image.info else {}
    if image.mode == "RGBA" and not kind.alpha:
        paper = Image.new("RGB", image.size, "white")
        paper.paste(image, mask=image)
        image = paper
    image.save(draft, kind.name, **kind.settings, **resolution)


def jpeg_bytes(rgb: np.ndarray) -> bytes:
    """For a web page."""
    encode(Image.fromarray(rgb), WRITABLE[".jpg"], buffer := io.BytesIO())
    return buffer.getvalue()


@contextmanager
def opened_image(path: Path) -> Iterator[Image.Image]:
    """A file opened with Pillow. What fails to decode within the block is an `ImpastoError`."""
    with naming(path), decoding():
        if path.suffix.lower() in RAW_SUFFIXES:
            raise ImpastoError("camera raw files are not read: export it as JPEG or TIFF")
        names = [kind.name for kind in PICTURE_FORMATS if kind.name != "HEIF" or _has_heif()]
        with path.open("rb") as file:
            try:
                image = _open_within_our_limit(file, [*names, *READ_ONLY])
            except UnidentifiedImageError as error:
                kind = WRITABLE.get(path.suffix.lower())
                if kind and kind.name not in names:
                    raise ImpastoError(_NEEDS_HEIF) from error
                raise ImpastoError("not a picture that Impasto can read") from error
            yield image


def _open_within_our_limit(file: io.BufferedReader, formats: list[str]) -> Image.Image:
    """Pillow's own, lower limit is a global of the caller's, so it is lifted only briefly."""
    with _PILLOW_LIMIT:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            image = Image.open(file, formats=formats)
            check_size(*image.size)
            if limit is not None and image.width * image.height > limit:
                image.load()
            return image
        finally:
            Image.MAX_IMAGE_PIXELS = limit


@contextmanager
def decoding() -> Iterator[None]:
    """Report Pillow's many ways to fail on a damaged file as one."""
    try:
        yield
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise ImpastoError(f"damaged or truncated picture ({str(error).strip()})") from error


@cache
def _has_heif() -> bool:
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener()
    return True


def from_pil(image: Image.Image) -> Picture:
    """An image of any mode and colour profile, which is already upright."""
    info, alpha = image.info, None
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        if "transparency" in info:
            alpha = (values != info["transparency"]) * np.uint8(255)
        image = Image.fromarray(_to_bytes(values, white))
    elif image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA", "La") else "RGBA")
        alpha = np.array(image.getchannel("A"))
        image = image.convert(image.mode[:-1])
    elif image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    rgb = np.array(_to_srgb(image, info.get("icc_profile")))
    dpi = tuple(map(float, info.get("dpi", ())))
    printable = len(dpi) == 2 and all(1 < value < 65536 for value in dpi)
    return Picture(_without_hidden(rgb, alpha), alpha, (dpi[0], dpi[1]) if printable else None)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        # Like viewers, pass over a profile that is broken or is for other channels.
        with suppress(ImageCms.PyCMSError, OSError):
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if source.profile.xcolor_space.strip() == "RGB" and image.mode == "L":
                image = image.convert("RGB")
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")


def _from_array(array: np.ndarray) -> Picture:
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
        raise ImpastoError(f"expected an array of (height, width, channels), not {array.shape}")
    check_size(array.shape[1], array.shape[0])
    if array.dtype.kind in "fb":
        # Resampling overshoots a little. Much more than that is another range, such as 0..255.
        if not (array.min() >= -0.25 and array.max() <= 1.25):
            raise ImpastoError("an array of floats must lie in 0..1")
        array = _to_bytes(array, 1)
    elif array.dtype == np.uint16:
        array = _to_bytes(array, 65535)
    elif array.dtype != np.uint8:
        raise ImpastoError(f"expected an array of uint8, uint16 or floats, not {array.dtype}")
    if array.shape[2:] == (3,):
        return Picture(array)
    return from_pil(Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array))


def _to_bytes(values: np.ndarray, white: float) -> np.ndarray:
    return np.rint(values * np.float32(255 / white)).clip(0, 255).astype(np.uint8)


def _without_hidden(rgb: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """Colours under full transparency are arbitrary, and strokes would drag them into view."""
    if alpha is not None and alpha.min() == 0:
        visible = (alpha > 0)[..., None]
        fill = rgb.sum((0, 1), np.uint64, where=visible) // max(np.count_nonzero(visible), 1)
        np.copyto(rgb, fill.astype(np.uint8), where=~visible)
    return rgb
