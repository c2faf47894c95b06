"""The metadata that a clip's result keeps. Whatever is not listed here is left behind."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from impasto.media.video.clip import FALLBACK_RATE, Excerpt
from impasto.media.video.wording import is_plain_wording

TAG_PATTERNS = {
    "creation_time": r"[\d\-T:. Z]+",
    "date": r"\d{4}(-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?)?",
    "timecode": r"\d\d:\d\d:\d\d[:;.]\d+",
    "language": r"[A-Za-z-]+",
}
"""These tags are kept if their whole value matches the pattern."""
FREE_TEXT_TAGS = ("title", "artist", "author", "copyright")
"""These tags are kept if their value cannot be a position."""


def kept_tags(metadata: Mapping[str, str]) -> dict[str, str]:
    tags = {key.lower(): value for key, value in metadata.items()}
    if "name" in tags:  # As MP4 and MOV call a track's title.
        tags.setdefault("title", tags["name"])
    return {
        key: value
        for key, value in tags.items()
        if (key in TAG_PATTERNS and re.fullmatch(TAG_PATTERNS[key], value))
        or (key in FREE_TEXT_TAGS and is_plain_wording(value))
    }


def clip_tags(container: Any, video: Any, excerpt: Excerpt) -> dict[str, str]:
    """Return the container's tags that are kept, with the timecode moved to the excerpt's start."""
    tags = kept_tags(container.metadata)
    for stream in container.streams:
        if timecode := kept_tags(stream.metadata).get("timecode"):
            tags.setdefault("timecode", timecode)
    if "timecode" in tags and excerpt.start:
        rate = Fraction(video.guessed_rate or FALLBACK_RATE)
        skipped_frames = math.ceil(excerpt.begin * rate)
        tags["timecode"] = later_timecode(tags["timecode"], skipped_frames, rate)
    return tags


def later_timecode(timecode: str, frames: int, rate: Fraction) -> str:
    """Advance an SMPTE timecode by `frames`.

    A drop-frame timecode, marked by ";" or ".", skips its first few frame numbers in every minute
    except each tenth.
    """
    hours, minutes, seconds, frame = map(int, re.split("[:;.]", timecode))
    fps = max(round(rate), 1)
    separator = timecode[8]
    dropped_per_minute = 0 if separator == ":" else fps // 15

    # From the timecode to a count of real frames.
    minutes += 60 * hours
    count = (60 * minutes + seconds) * fps + frame
    count -= dropped_per_minute * (minutes - minutes // 10)
    count += frames

    # And back, with the skipped numbers put in again.
    ten_minute_blocks, rest = divmod(count, 600 * fps - 9 * dropped_per_minute)
    minutes_in_block = max(rest - dropped_per_minute, 0) // (60 * fps - dropped_per_minute)
    count += dropped_per_minute * (9 * ten_minute_blocks + minutes_in_block)
    seconds, frame = divmod(count, fps)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours % 24:02}:{minutes:02}:{seconds:02}{separator}{frame:02}"


def chapters_in(container: Any, excerpt: Excerpt) -> list[Any]:
    """Return the chapters that overlap the excerpt, trimmed to it and timed from its start."""
    chapters: list[Any] = []
    for chapter in container.chapters():
        start = max(chapter["start"] * chapter["time_base"] - excerpt.begin, 0)
        end = chapter["end"] * chapter["time_base"] - excerpt.begin
        end = min(end, excerpt.duration or end)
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
