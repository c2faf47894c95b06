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
TABLE_NODES = 52
"""A node at every fifth level."""
FLOAT_WHITES = {1: 16, 255: 1024}
"""Each white that floats may have, with the brightest highlight that is still taken for it."""


def from_pil(stored: Image.Image) -> Picture:
    image, info, alpha = upright(stored), stored.info, None
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        if "transparency" in info:
            alpha = (values != info["transparency"]) * np.uint8(255)
        image = Image.fromarray(to_bytes(values, white_of(values, 65535)))
    elif image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA", "La") else "RGBA")
        alpha = np.array(image.getchannel("A"))
        image = image.convert(image.mode[:-1])
    elif image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    rgb = np.array(_to_srgb(image, stored))
    return Picture(without_hidden(rgb, alpha), alpha, _dpi_of(stored), credits_of(stored))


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
    """Resampling overshoots a little. Much more than that is another range, such as 0..255."""
    if not (darkest >= -0.25 and brightest <= 1.25):
        raise ImpastoError("an array of floats must lie in 0..1")


def white_of(values: np.ndarray, nominal: float) -> float:
    """The value that stands for white. Files of deep pixels do not say, so the values decide.

    `nominal` is the most that the file's integers can hold.
    """
    if values.dtype.kind != "f":
        # Programs store bytes in wider integers without scaling them, which would read as black.
        brightest = int(values.max())
        return 255 if brightest <= 255 else min(nominal, 65535) if brightest <= 65535 else nominal
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise ImpastoError("none of its pixels is a number")
    bright = np.quantile(finite[:: max(finite.size // 10**6, 1)], 0.99)
    white = next((white for white, most in FLOAT_WHITES.items() if bright <= most), 65535)
    if finite.min() < finite.max() < white / 255:
        span = f"{finite.min():.3g} to {finite.max():.3g}"
        raise ImpastoError(f"its values run from {span}, which is all black; scale them to 0..1")
    return white


def to_bytes(values: np.ndarray, white: float) -> np.ndarray:
    """What is not a number becomes black."""
    with np.errstate(all="ignore"):
        levels = np.nan_to_num(values * np.float32(255 / white), copy=False)
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def without_hidden(rgb: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """Colours under full transparency are arbitrary, and strokes would drag them into view."""
    if alpha is not None and alpha.min() == 0:
        visible = (alpha > 0)[..., None]
        fill = rgb.sum((0, 1), np.uint64, where=visible) // max(np.count_nonzero(visible), 1)
        np.copyto(rgb, fill.astype(np.uint8), where=~visible)
    return rgb


def on_white(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """For formats without transparency."""
    paper = Image.new("RGB", alpha.shape[::-1], "white")
    paper.paste(Image.fromarray(rgb), mask=Image.fromarray(alpha))
    return np.asarray(paper)


@cache
def srgb_profile() -> bytes:
    """With a fixed date in its header, so that equal pictures give equal files."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile[:24] + np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes() + profile[36:]


def _to_srgb(image: Image.Image, stored: Image.Image) -> Image.Image:
    """`image` is in L, RGB or CMYK, and `stored` has its tags."""
    profile, space = stored.info.get("icc_profile"), _tagged_space(stored)
    if space != ColourSpace():
        table = ImageFilter.Color3DLUT(TABLE_NODES, lookup_table(space, TABLE_NODES))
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
    """What the tags other than an ICC profile say. A profile outranks all of them but HDR's."""
    info, space = image.info, ColourSpace()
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
    """From gAMA and cHRM. Most files that have them only mean sRGB."""
    power = 1 / gamma if isinstance(gamma, float) and 0.2 < gamma <= 1 else 2.2
    primaries = SRGB
    if isinstance(chromaticities, tuple) and len(chromaticities) == len(SRGB):
        # Further off than any real set of primaries is damage.
        distance = np.abs(np.subtract(chromaticities, SRGB)).max()
        primaries = chromaticities if 0.01 < distance < 0.3 else SRGB
    return ColourSpace(primaries, power if abs(power - 2.2) > 0.1 else None)


def _dpi_of(image: Image.Image) -> tuple[float, float] | None:
    with suppress(TypeError, ValueError):
        across, down = map(float, image.info.get("dpi", ()))
        if 1 < across < 65536 and 1 < down < 65536:
            return across, down
    return None
