"""The metadata that a clip's result keeps. Whatever is not listed here is left behind."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from impasto.media.video.clip import Excerpt
from impasto.media.video.wording import is_plain_wording

PATTERNS = {
    "creation_time": r"[\d\-T:. Z]+",
    "date": r"\d{4}(-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?)?",
    "timecode": r"\d\d:\d\d:\d\d[:;.]\d+",
    "language": r"[A-Za-z-]+",
}
WORDED = ("title", "artist", "author", "copyright")


def kept_tags(metadata: Mapping[str, str]) -> dict[str, str]:
    tags = {key.lower(): value for key, value in metadata.items()}
    if "name" in tags:  # As MP4 and MOV call a track's title.
        tags.setdefault("title", tags["name"])
    return {
        key: value
        for key, value in tags.items()
        if (key in PATTERNS and re.fullmatch(PATTERNS[key], value))
        or (key in WORDED and is_plain_wording(value))
    }


def clip_tags(container: Any, video: Any, excerpt: Excerpt) -> dict[str, str]:
    """The container's own, with the timecode of the excerpt's first frame."""
    tags = kept_tags(container.metadata)
    for stream in container.streams:
        if timecode := kept_tags(stream.metadata).get("timecode"):
            tags.setdefault("timecode", timecode)
    if "timecode" in tags and excerpt.start:
        rate = Fraction(video.guessed_rate or 25)
        tags["timecode"] = later_timecode(tags["timecode"], -(-excerpt.begin * rate // 1), rate)
    return tags


def later_timecode(timecode: str, frames: int, rate: Fraction) -> str:
    """SMPTE's. In drop-frame, marked by ";", every minute but each tenth skips some numbers."""
    hours, minutes, seconds, frame = map(int, re.split("[:;.]", timecode))
    fps, separator = max(round(rate), 1), timecode[8]
    dropped = 0 if separator == ":" else fps // 15
    minutes += 60 * hours
    count = (60 * minutes + seconds) * fps + frame - dropped * (minutes - minutes // 10) + frames
    tens, rest = divmod(count, 600 * fps - 9 * dropped)
    count += dropped * (9 * tens + max(rest - dropped, 0) // (60 * fps - dropped))
    seconds, frame = divmod(count, fps)
    return (
        f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{separator}{frame:02}"
    )


def chapters_in(container: Any, excerpt: Excerpt) -> list[Any]:
    """Those that overlap the excerpt, cut to it and on its clock."""
    chapters: list[Any] = []
    for chapter in container.chapters():
        start, end = (
            chapter[key] * chapter["time_base"] - excerpt.begin for key in ("start", "end")
        )
        start, end = max(start, 0), min(end, excerpt.duration or end)
        if start < end:
            chapters.append(
                {
                    "id": len(chapters) + 1,
                    "start": round(1000 * start),
                    "end": round(1000 * end),
                    "time_base": Fraction(1, 1000),
                    "metadata": kept_tags(chapter["metadata"]),
                }
            )
    return chapters
