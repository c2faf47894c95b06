"""The picture formats that Impasto reads and writes, and its limits on size."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from impasto.errors import ImpastoError

MAX_PIXELS = 500_000_000
MAX_SIDE = 100_000


@dataclass(frozen=True)
class PictureFormat:
    name: str
    """Pillow's name for it."""
    suffixes: tuple[str, ...]
    alpha: bool = True
    max_side: int = MAX_SIDE
    settings: dict[str, Any] = field(default_factory=dict)
    """Pillow's options for saving. Quality is high, as strokes are fine detail in colour too."""
    pages: bool = False
    """Whether a file holds several pictures."""


PICTURE_FORMATS = (
    PictureFormat(
        "JPEG",
        (".jpg", ".jpeg", ".jpe", ".jfif"),
        alpha=False,
        max_side=65_500,
        settings={"quality": 95, "subsampling": 0},
    ),
    PictureFormat("PNG", (".png",), settings={"compress_level": 1}),
    PictureFormat("WEBP", (".webp",), max_side=16_383, settings={"quality": 92, "method": 2}),
    PictureFormat("TIFF", (".tif", ".tiff"), settings={"compression": "tiff_lzw"}, pages=True),
    PictureFormat("GIF", (".gif",), max_side=65_535),
    PictureFormat("BMP", (".bmp",), alpha=False),
    PictureFormat("AVIF", (".avif",), max_side=16_384, settings={"quality": 85, "speed": 9}),
    PictureFormat(
        "HEIF",
        (".heic", ".heif", ".hif"),
        max_side=16_384,
        settings={"quality": 60, "enc_params": {"preset": "ultrafast"}},
        pages=True,
    ),
)
WRITABLE = {suffix: kind for kind in PICTURE_FORMATS for suffix in kind.suffixes}
READ_ONLY = {
    "JPEG2000": (".jp2",),
    "PPM": (".ppm", ".pgm", ".pbm"),
    "PSD": (".psd",),
    "TGA": (".tga",),
}
PICTURE_SUFFIXES = {*WRITABLE, *(suffix for suffixes in READ_ONLY.values() for suffix in suffixes)}
RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw"}
"""Camera raw files. Most are TIFF inside, of which Pillow would read only the thumbnail."""


def picture_format(path: Path) -> PictureFormat:
    """The format to write, from the suffix of `path`."""
    if path.suffix.lower() not in WRITABLE:
        known = ", ".join(kind.suffixes[0] for kind in PICTURE_FORMATS)
        raise ImpastoError(f"a picture is written as one of {known}", path)
    return WRITABLE[path.suffix.lower()]


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise ImpastoError("the picture is empty")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise ImpastoError(
            f"{width}x{height} is past the limit of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE} pixels a side"
        )


CLIP_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
ANIMATION_CONTAINERS = {".gif": "gif", ".webp": "webp", ".png": "apng"}
"""FFmpeg's names for the formats that are written."""
CLIP_SUFFIXES = {
    *CLIP_CONTAINERS,
    *(".3gp", ".3g2", ".f4v", ".qt", ".flv", ".avi", ".divx", ".wmv", ".asf", ".ogv"),
    *(".mpg", ".mpeg", ".mpe", ".m1v", ".m2v", ".vob", ".mod"),
    *(".ts", ".m2t", ".m2ts", ".mts", ".tod", ".mxf", ".dv", ".y4m"),
}
MAX_FRAME_SIDE = 8192

Codec = Literal["h264", "hevc", "av1", "vp9", "prores", "dnxhr", "ffv1"]
CODEC_SUFFIXES: dict[Codec, tuple[str, ...]] = {
    "h264": (".mp4", ".m4v", ".mov", ".mkv"),
    "hevc": (".mp4", ".m4v", ".mov", ".mkv"),
    "av1": (".mp4", ".mkv", ".webm"),
    "vp9": (".webm", ".mkv", ".mp4"),
    "prores": (".mov", ".mkv"),
    "dnxhr": (".mov",),
    "ffv1": (".mkv",),
}
"""The suffixes of the containers that hold each codec. The first is its default."""


def clip_container(path: Path) -> str:
    """The container to write, from the suffix of `path`."""
    known = CLIP_CONTAINERS | ANIMATION_CONTAINERS
    if path.suffix.lower() not in known:
        raise ImpastoError(f"a clip is written as one of {', '.join(known)}", path)
    return known[path.suffix.lower()]
