"""An input file, be it a photo or a clip."""

from contextlib import suppress
from os import PathLike
from pathlib import Path

from PIL import Image

from impasto.errors import ImpastoError
from impasto.media.formats import ANIMATION_CONTAINERS, CLIP_CONTAINERS, CLIP_SUFFIXES, WRITABLE
from impasto.media.images import is_animated, read_picture
from impasto.media.picture import Picture


def is_clip(path: str | PathLike[str]) -> bool:
    """Whether a file is a video or an animation."""
    return Path(path).suffix.lower() in CLIP_SUFFIXES or is_animated(Path(path))


def open_image(path: str | PathLike[str]) -> Image.Image:
    """A photo, or a clip's first frame, as Impasto sees it: upright and in sRGB."""
    if Path(path).suffix.lower() not in CLIP_SUFFIXES:
        return read_picture(path).to_pil()
    from impasto.media.video.clip import Excerpt
    from impasto.media.video.sources import open_clip

    with open_clip(Path(path), Excerpt()) as clip:
        for frame in clip.frames:
            return Picture(frame.pixels, frame.alpha).to_pil().resize(clip.shown_size)
        raise ImpastoError("it has no frames")


def result_suffix(path: str | PathLike[str]) -> str:
    """The input's own suffix, if its result can be written in that format, or else the nearest."""
    own = Path(path).suffix
    suffix = own.lower()
    if suffix in CLIP_SUFFIXES:
        return own if suffix in CLIP_CONTAINERS else ".mp4"
    with suppress(ImpastoError):  # Reported when it is painted.
        if suffix in WRITABLE and suffix not in ANIMATION_CONTAINERS and is_clip(path):
            return ".webp"
    return own if suffix in WRITABLE else ".png"
