"""Text subtitles, which are decoded and written anew so that telemetry can be left out."""

import re
from collections import deque
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.subtitles.subtitle import SubtitleSet

from impasto.errors import NOTICES
from impasto.media.video.clip import Excerpt
from impasto.media.video.wording import is_plain_wording

TEXT_CODECS = {"mov_text", "subrip", "webvtt", "ass", "text"}
ENCODERS = {"mp4": "mov_text", "mov": "mov_text", "matroska": "subrip", "webm": "webvtt"}
MAX_WITHHELD_SHARE = 0.25
"""If more than this share of its cues look like data, a track is telemetry and is dropped."""
_OVERRIDE = re.compile(r"\{(?!\\[ibu][01]\})[^{}]*\}")
"""Matches ASS's comments and override tags, except those for italics, bold and underline."""
_HEADER = b"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, Alignment
Style: Default,Arial,16,&Hffffff,2
"""


class Cue(NamedTuple):
    start: Fraction
    end: Fraction
    text: str
    """In ASS's notation."""


@dataclass
class Subtitles:
    cues: deque[Cue] = field(default_factory=deque)
    withheld: int = 0
    """How many cues were left out because they might give a position."""


def read_subtitles(container: Any, excerpt: Excerpt) -> dict[int, Subtitles]:
    """Read through `container`, and return the tracks that can be kept, by stream index."""
    origin = Fraction(container.start_time or 0, av.time_base) + excerpt.begin
    streams = [
        stream
        for stream in container.streams.subtitles
        if stream.codec_context and stream.codec_context.codec.canonical_name in TEXT_CODECS
    ]
    tracks = {stream.index: Subtitles() for stream in streams}
    try:
        for packet in container.demux(streams) if streams else ():
            _add_cue(tracks[packet.stream.index], packet, origin)
    except av.FFmpegError:
        pass  # The picture's decoder meets the same damage, and reports it.
    kept = {}
    for index, track in tracks.items():
        if track.withheld <= MAX_WITHHELD_SHARE * (track.withheld + len(track.cues)):
            kept[index] = track
            if track.withheld:
                NOTICES.warning("left out %d subtitles that might give a position", track.withheld)
    return kept


def _add_cue(track: Subtitles, packet: Any, origin: Fraction) -> None:
    if packet.pts is None or not packet.size:
        return
    try:
        events = packet.decode()
    except av.FFmpegError:
        return
    start = packet.pts * packet.time_base - origin
    end = start + (packet.duration or 0) * packet.time_base
    for event in events:
        # An event is eight fields of layout, and then its text.
        styled = event.ass.decode(errors="replace").split(",", 8)[-1]
        text = _OVERRIDE.sub("", styled).strip()
        without_markup = re.sub(r"\{[^{}]*\}|\\[Nnh]", " ", text)
        if not is_plain_wording(without_markup):
            track.withheld += 1
        elif text:
            track.cues.append(Cue(start, end, text))


class SubtitleTrack:
    def __init__(self, output: Any, subtitles: Subtitles) -> None:
        self.output = output
        self.cues = deque(sorted(cue for cue in subtitles.cues if cue.end > 0))
        self.stream = output.add_stream(ENCODERS[output.format.name], time_base=Fraction(1, 1000))
        self.stream.codec_context.subtitle_header = _HEADER
        self.last_pts = -1

    def write_until(self, time: Fraction) -> None:
        """Write the cues that start before the second `time`."""
        while self.cues and self.cues[0].start < time:
            cue = self.cues.popleft()
            self.last_pts = max(round(1000 * cue.start), self.last_pts + 1)
            length = max(round(1000 * cue.end) - self.last_pts, 1)
            event = SubtitleSet.create(f"0,0,Default,,0,0,0,,{cue.text}".encode(), 0, length)
            packet = self.stream.codec_context.encode_subtitle(event)
            packet.stream = self.stream
            packet.time_base = Fraction(1, 1000)
            packet.pts = self.last_pts
            packet.dts = self.last_pts
            packet.duration = length
            self.output.mux(packet)
