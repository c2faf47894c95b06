"""Closing timestamp discontinuities, so that video and audio stay on one clock.

Recordings that were joined end to end have timestamps that start again or leap. Each such jump
begins a segment. The video decides where a segment goes, and its audio moves by the same amount.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from impasto.media.video.clip import FALLBACK_RATE

MAX_STEP_BACK = Fraction(1, 10)
"""Seconds. A smaller step back is jitter, which the decoder and the audio writer even out."""
MAX_BROADCAST_GAP = 10
"""Seconds. A longer gap is a jump in a broadcast format, and a held picture in any other."""
MAX_WAITING = 512
"""Audio that has jumped waits for the video to jump too, for at most this many packets."""


@dataclass
class _Track:
    segment: int = 0
    """The index of the video's segment that this track has reached."""
    last_dts: Fraction | None = None
    """The last packet's decoding time in seconds, before any shift."""
    waiting: deque[tuple[Any, bool]] = field(default_factory=deque)
    """Packets that are held back, each with whether it follows a jump."""


class Clock:
    def __init__(self, video: Any, is_broadcast: bool) -> None:
        self.video = video
        self.is_broadcast = is_broadcast
        self.offsets = [Fraction(0)]
        """The seconds to add to the timestamps of each segment."""
        self.video_end = Fraction(0)
        self.tracks: dict[int, _Track] = {}

    def retimed(self, packets: Iterable[Any]) -> Iterator[Any]:
        """Yield the same packets with their jumps closed. Each stream keeps its order."""
        for packet in packets:
            track = self.tracks.setdefault(packet.stream.index, _Track())
            jumps = self._is_discontinuity(track, packet)
            if packet.stream is self.video:
                yield self._retime_video(packet, jumps)
            else:
                track.waiting.append((packet, jumps))
                yield from self._release(track, MAX_WAITING)
        for track in self.tracks.values():
            yield from self._release(track, 0)

    def _is_discontinuity(self, track: _Track, packet: Any) -> bool:
        if packet.dts is None:
            return False
        before = track.last_dts
        track.last_dts = packet.dts * packet.time_base
        step = 0 if before is None else track.last_dts - before
        return step < -MAX_STEP_BACK or (self.is_broadcast and step > MAX_BROADCAST_GAP)

    def _retime_video(self, packet: Any, jumps: bool) -> Any:
        """Shift a video packet. After a jump, its segment starts where the last one ended."""
        timestamp = packet.dts if packet.pts is None else packet.pts
        if timestamp is not None:
            time = timestamp * packet.time_base
            if jumps:
                self.offsets.append(self.video_end - time)
            duration = (packet.duration or 0) * packet.time_base
            if not duration:
                duration = 1 / (self.video.guessed_rate or FALLBACK_RATE)
            self.video_end = max(self.video_end, time + self.offsets[-1] + Fraction(duration))
        return shifted(packet, self.offsets[-1])

    def _release(self, track: _Track, max_waiting: int) -> Iterator[Any]:
        """Yield a track's waiting packets, up to a jump that the video has not yet made."""
        while track.waiting:
            packet, jumps = track.waiting[0]
            if jumps and track.segment + 1 < len(self.offsets):
                track.segment += 1
            elif jumps and len(track.waiting) <= max_waiting:
                return
            track.waiting.popleft()
            yield shifted(packet, self.offsets[track.segment])


def shifted(packet: Any, seconds: Fraction) -> Any:
    """Add `seconds` to a packet's timestamps in place, and return the packet."""
    if seconds and packet.size:
        ticks = round(seconds / packet.time_base)
        packet.pts = None if packet.pts is None else packet.pts + ticks
        packet.dts = None if packet.dts is None else packet.dts + ticks
    return packet
