"""Questions about an input file, which may be a photo or a clip."""

from contextlib import suppress
from os import PathLike
from pathlib import Path

from PIL import Image

from impasto.errors import ImpastoError
from impasto.media.formats import (
    ANIMATION_CONTAINERS,
    CLIP_CONTAINERS,
    CLIP_SUFFIXES,
    CODEC_SUFFIXES,
    WRITABLE,
    Codec,
)
from impasto.media.images import is_animated, read_picture
from impasto.media.picture import Picture
from impasto.media.sequences import is_pattern


def is_clip(path: str | PathLike[str]) -> bool:
    """Whether a file is a video or an animation, or a name is an image sequence's pattern."""
    path = Path(path)
    return path.suffix.lower() in CLIP_SUFFIXES or is_pattern(path) or is_animated(path)


def open_image(path: str | PathLike[str]) -> Image.Image:
    """Read a photo, or a clip's first frame, as Impasto sees it: upright and in sRGB."""
    if Path(path).suffix.lower() not in CLIP_SUFFIXES and not is_pattern(Path(path)):
        return read_picture(path).to_pil()
    from impasto.media.video.clip import Excerpt
    from impasto.media.video.sources import open_clip

    with open_clip(Path(path), Excerpt()) as clip:
        for frame in clip.frames:
            return Picture(frame.pixels, frame.alpha).to_pil().resize(clip.shown_size)
        raise ImpastoError("it has no frames")


def result_suffix(path: str | PathLike[str], codec: Codec | None = None) -> str:
    """Return the suffix for the result of `path`.

    It is the input's own if the result can be written in that format, and else the nearest one.
    """
    own = Path(path).suffix
    suffix = own.lower()
    with suppress(ImpastoError):  # Reported when it is painted.
        if codec and is_clip(path):
            return own if suffix in CODEC_SUFFIXES[codec] else CODEC_SUFFIXES[codec][0]
        if suffix in CLIP_SUFFIXES:
            return own if suffix in CLIP_CONTAINERS else ".mp4"
        if suffix in WRITABLE and suffix not in ANIMATION_CONTAINERS and is_animated(Path(path)):
            return ".webp"
    return own if suffix in WRITABLE else ".png"
