"""From a decoded image of any mode, depth and colour space to a `Picture`."""

import io
from contextlib import suppress
from functools import cache

import numpy as np
from PIL import Image, ImageCms, ImageFilter

from impasto.errors import ImpastoError
from impasto.media.colourspace import ADOBE_RGB, SRGB, ColourSpace, lookup_table
from impasto.media.exif import credits_of, says_adobe_rgb, upright
from impasto.media.formats import check_size
from impasto.media.picture import Picture

CODE_POINTS = "cicp"
"""The key in an image's `info` for H.273's primaries and transfer, which Pillow does not read."""
LUT_NODES = 52
"""Nodes along each axis of the colour LUT, which puts one at every fifth level."""
FLOAT_WHITE_LEVELS = {1: 16, 255: 1024}
"""The white levels below 65,535 that floats may have, each with its brightest highlight."""
HIGHLIGHT_QUANTILE = 0.99
"""The white level of floats is judged at this quantile, so that a few outliers do not decide it."""
MAX_OVERSHOOT = 0.25
"""Resampling takes floats a little outside 0..1. Much more means another range, such as 0..255."""


def from_pil(stored: Image.Image) -> Picture:
    image = upright(stored)
    info = stored.info
    alpha = None
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        if "transparency" in info:
            alpha = (values != info["transparency"]) * np.uint8(255)
        image = Image.fromarray(to_bytes(values, white_level(values, 65535)))
    elif image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA", "La") else "RGBA")
        alpha = np.array(image.getchannel("A"))
        image = image.convert(image.mode[:-1])
    elif image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    rgb = np.array(_to_srgb(image, stored))
    return Picture(fill_transparent(rgb, alpha), alpha, _dpi_of(stored), credits_of(stored))


def from_array(array: np.ndarray) -> Picture:
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
        raise ImpastoError(f"expected an array of (height, width, channels), not {array.shape}")
    check_size(array.shape[1], array.shape[0])
    if array.dtype.kind in "fb":
        check_unit_range(array.min(), array.max())
        array = to_bytes(array, 1)
    elif array.dtype == np.uint16:
        array = to_bytes(array, 65535)
    elif array.dtype != np.uint8:
        raise ImpastoError(f"expected an array of uint8, uint16 or floats, not {array.dtype}")
    if array.shape[2:] == (3,):
        return Picture(array)
    return from_pil(Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array))


def check_unit_range(darkest: float, brightest: float) -> None:
    if not (darkest >= -MAX_OVERSHOOT and brightest <= 1 + MAX_OVERSHOOT):
        raise ImpastoError("an array of floats must lie in 0..1")


def white_level(values: np.ndarray, nominal: float) -> float:
    """Guess which value stands for white in pixels of more than 8 bits, as files do not say.

    `nominal` is the largest value that the file's integers can hold.
    """
    if values.dtype.kind != "f":
        # Programs store bytes in wider integers without scaling them, which would read as black.
        brightest = int(values.max())
        if brightest <= 255:
            return 255
        return min(nominal, 65535) if brightest <= 65535 else nominal
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise ImpastoError("none of its pixels is a number")
    stride = max(finite.size // 10**6, 1)
    highlight = np.quantile(finite[::stride], HIGHLIGHT_QUANTILE)
    plausible = [level for level, limit in FLOAT_WHITE_LEVELS.items() if highlight <= limit]
    white = min(plausible, default=65535)
    if finite.min() < finite.max() < white / 255:
        span = f"{finite.min():.3g} to {finite.max():.3g}"
        raise ImpastoError(f"its values run from {span}, which is all black; scale them to 0..1")
    return white


def to_bytes(values: np.ndarray, white: float) -> np.ndarray:
    """Scale 0..`white` to uint8, rounding and clipping. NaN becomes black."""
    with np.errstate(all="ignore"):
        levels = np.nan_to_num(values * np.float32(255 / white), copy=False)
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def fill_transparent(rgb: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """Give fully transparent pixels the mean colour of the visible ones, in place.

    Their stored colours are arbitrary, and strokes would drag them into view.
    """
    if alpha is not None and alpha.min() == 0:
        visible = (alpha > 0)[..., None]
        count = max(int(np.count_nonzero(visible)), 1)
        fill = rgb.sum((0, 1), np.uint64, where=visible) // count
        np.copyto(rgb, fill.astype(np.uint8), where=~visible)
    return rgb


def on_white(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Composite over a white background, for formats without transparency."""
    paper = Image.new("RGB", alpha.shape[::-1], "white")
    paper.paste(Image.fromarray(rgb), mask=Image.fromarray(alpha))
    return np.asarray(paper)


@cache
def srgb_profile() -> bytes:
    """Return an sRGB ICC profile with a fixed date, so that equal pictures give equal files."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    date = np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes()
    return profile[:24] + date + profile[36:]


def _to_srgb(image: Image.Image, stored: Image.Image) -> Image.Image:
    """Convert `image`, in L, RGB or CMYK, to sRGB by the colour tags of `stored`."""
    profile = stored.info.get("icc_profile")
    space = _tagged_space(stored)
    if space != ColourSpace():
        table = ImageFilter.Color3DLUT(LUT_NODES, lookup_table(space, LUT_NODES))
        return image.convert("RGB").filter(table)
    if isinstance(profile, bytes) and profile != srgb_profile():
        # Like viewers, pass over a profile that is broken or is for other channels.
        with suppress(ImageCms.PyCMSError, OSError, UnicodeError):
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if source.profile.xcolor_space.strip() == "RGB" and image.mode == "L":
                image = image.convert("RGB")
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")


def _tagged_space(image: Image.Image) -> ColourSpace:
    """Return the colour space that the tags other than an ICC profile state.

    If there is a profile and the tags do not state HDR, the profile decides, and this returns sRGB.
    """
    info = image.info
    space = ColourSpace()
    if nclx := info.get("nclx_profile"):
        space = ColourSpace.from_codes(nclx["color_primaries"], nclx["transfer_characteristics"])
    elif CODE_POINTS in info:
        space = ColourSpace.from_codes(*info[CODE_POINTS])
    elif says_adobe_rgb(image):
        space = ColourSpace(ADOBE_RGB, gamma=2.2)
    elif "srgb" not in info:
        space = _png_space(info.get("gamma"), info.get("chromaticity"))
    return ColourSpace() if info.get("icc_profile") and not space.hdr_transfer else space


def _png_space(gamma: object, chromaticities: object) -> ColourSpace:
    """Interpret a PNG's gAMA and cHRM chunks. Values near sRGB's are taken to mean sRGB."""
    power = 1 / gamma if isinstance(gamma, float) and 0.2 < gamma <= 1 else 2.2
    primaries = SRGB
    if isinstance(chromaticities, tuple) and len(chromaticities) == len(SRGB):
        # Values further from sRGB's than any real set of primaries must be damaged.
        distance = np.abs(np.subtract(chromaticities, SRGB)).max()
        primaries = chromaticities if 0.01 < distance < 0.3 else SRGB
    return ColourSpace(primaries, power if abs(power - 2.2) > 0.1 else None)


def _dpi_of(image: Image.Image) -> tuple[float, float] | None:
    with suppress(TypeError, ValueError):
        across, down = map(float, image.info.get("dpi", ()))
        if 1 < across < 65536 and 1 < down < 65536:
            return across, down
    return None
