"""The filters that make a decoded frame upright, of the wanted size, and in standard colours."""

import av
import numpy as np
import torch

from impasto.errors import ImpastoError
from impasto.media.colourspace import ColourSpace
from impasto.media.sizes import Size
from impasto.media.video.clip import Clip
from impasto.media.video.colour import BT601, BT709, MATRICES, Colour, PlanarCodec

FULL_RANGE = 2
"""FFmpeg's code for the colour range 0..255."""

# ITU-T H.273's codes for YUV matrices.
RGB = 0
UNSPECIFIED = 2
RESERVED = 3
YCGCO = 8
BT2020 = 9
BT2020_CONSTANT = 10


def conversion_steps(frame: av.VideoFrame, size: Size, clip: Clip) -> list[str]:
    """Return the filters that take a decoded frame to `size` and to a format for `pixels_of`.

    They do not rotate it, so `size` is in the frame's stored orientation.
    """
    steps: list[str] = ["bwdif=mode=send_frame"] if frame.interlaced_frame else []
    options = [f"{size[0]}:{size[1]}:flags=bicubic+accurate_rnd+full_chroma_int"]
    stored = stored_colour(frame)
    if not frame.format.is_rgb:
        if frame.colorspace == YCGCO:
            # The scaler does not know this matrix. Only the matrix changes here.
            levels = "pc" if stored.full_range else "tv"
            steps.append(f"colorspace=iall=bt709:ispace=ycgco:all=bt709:fast=1:range={levels}")
        elif frame.colorspace not in MATRICES:
            steps.append(f"setparams=colorspace={stored.matrix}")
        options.append(stored.scale_options("in"))
    if colour_space(frame) != ColourSpace():
        pixel_formats = ["gbrap10le" if clip.transparent else "gbrp10le"]
    elif clip.planar:
        options.append(clip.colour.scale_options("out"))
        pixel_formats = ["yuv420p"]
    else:
        # The scaler makes planar RGB in a third of the time, and interleaving it costs little.
        pixel_formats = ["gbrap", "rgba"] if clip.transparent else ["gbrp", "rgb24"]
    return [*steps, "scale=" + ":".join(options), *(f"format={name}" for name in pixel_formats)]


def pixels_of(converted: av.VideoFrame, space: ColourSpace, clip: Clip) -> np.ndarray:
    """Turn the output of `conversion_steps` into `Frame.pixels`, with alpha as a fourth channel."""
    if space == ColourSpace():
        return converted.to_ndarray()
    # Only a clip that needs the table waits for Numba's import.
    from impasto.media.video.lut import to_srgb

    pixels = to_srgb(converted, space)
    if clip.planar:
        codec = PlanarCodec(clip.colour, torch.device("cpu"))
        return codec.to_planes(torch.from_numpy(pixels)).numpy()
    return pixels


def colour_space(frame: av.VideoFrame) -> ColourSpace:
    return ColourSpace.from_codes(frame.color_primaries, frame.color_trc)


def result_colour(frame: av.VideoFrame) -> Colour:
    """Return the colour tags for the result: the source's own, or BT.709 if it is converted."""
    converted = frame.format.is_rgb or colour_space(frame) != ColourSpace()
    return Colour() if converted else stored_colour(frame)


def stored_colour(frame: av.VideoFrame) -> Colour:
    """Read a frame's colour tags. If it names no matrix, guess by its size as players do."""
    guess = BT709 if frame.width >= 1280 or frame.height > 576 else BT601
    substitutes = {RGB: guess, UNSPECIFIED: guess, RESERVED: guess}
    substitutes |= {YCGCO: BT709, BT2020_CONSTANT: BT2020}
    matrix = substitutes.get(frame.colorspace, frame.colorspace)
    if matrix not in MATRICES:
        raise ImpastoError(f"its colour matrix (number {matrix} of H.273) cannot be converted")
    return Colour(matrix, frame.color_range == FULL_RANGE, frame.color_trc, frame.color_primaries)


def has_alpha(frame: av.VideoFrame) -> bool:
    return any(component.is_alpha for component in frame.format.components)


def orientation_steps(frame: av.VideoFrame) -> list[str]:
    """Return the filters that rotate and mirror a frame as its display matrix asks."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    # These are the four entries of the 3x3 matrix that rotate and mirror.
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    sideways = abs(b) > abs(a)
    across, down = (c, b) if sideways else (a, d)
    steps = ["transpose=cclock_flip"] if sideways else []
    if across < 0:
        steps.append("hflip")
    if down < 0:
        steps.append("vflip")
    return steps
