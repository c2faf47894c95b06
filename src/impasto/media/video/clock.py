"""One clock for picture and sound, in files whose timestamps start again or leap.

Recordings that were joined end to end have such jumps. The picture says where each piece goes,
and the sound of that piece moves by the same amount.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

MAX_STEP_BACK = Fraction(1, 10)
"""In seconds. Less is jitter, which the decoder and the sound's writer even out."""
MAX_BROADCAST_GAP = 10
"""In seconds. In other containers a long gap is a picture that is held."""
MAX_WAITING = 512
"""Sound that has jumped waits for the picture to jump, for this many packets."""


@dataclass
class _Track:
    piece: int = 0
    """The number of the picture's piece that this track is in."""
    latest: Fraction | None = None
    """The last packet's decoding time, as it is stored."""
    waiting: deque[tuple[Any, bool]] = field(default_factory=deque)
    """Packets, each with whether it jumps."""


class Clock:
    def __init__(self, video: Any, is_broadcast: bool) -> None:
        self.video = video
        self.is_broadcast = is_broadcast
        self.offsets = [Fraction(0)]
        """Seconds to add in each piece."""
        self.picture_end = Fraction(0)
        self.tracks: dict[int, _Track] = {}

    def retimed(self, packets: Iterable[Any]) -> Iterator[Any]:
        """The same packets with their jumps closed. Each stream's keep their order."""
        for packet in packets:
            track = self.tracks.setdefault(packet.stream.index, _Track())
            jumps = self._jumps(track, packet)
            if packet.stream is self.video:
                yield self._placed(packet, jumps)
            else:
                track.waiting.append((packet, jumps))
                yield from self._released(track, MAX_WAITING)
        for track in self.tracks.values():
            yield from self._released(track, 0)

    def _jumps(self, track: _Track, packet: Any) -> bool:
        if packet.dts is None:
            return False
        before, track.latest = track.latest, packet.dts * packet.time_base
        step = 0 if before is None else track.latest - before
        return step < -MAX_STEP_BACK or (self.is_broadcast and step > MAX_BROADCAST_GAP)

    def _placed(self, packet: Any, jumps: bool) -> Any:
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None:
            time = stamp * packet.time_base
            if jumps:
                self.offsets.append(self.picture_end - time)
            length = (packet.duration or 0) * packet.time_base or 1 / (
                self.video.guessed_rate or 25
            )
            self.picture_end = max(self.picture_end, time + self.offsets[-1] + Fraction(length))
        return shifted(packet, self.offsets[-1])

    def _released(self, track: _Track, most_waiting: int) -> Iterator[Any]:
        while track.waiting:
            packet, jumps = track.waiting[0]
            if jumps and track.piece + 1 < len(self.offsets):
                track.piece += 1
            elif jumps and len(track.waiting) <= most_waiting:
                return
            track.waiting.popleft()
            yield shifted(packet, self.offsets[track.piece])


def shifted(packet: Any, seconds: Fraction) -> Any:
    if seconds and packet.size:
        ticks = round(seconds / packet.time_base)
        packet.pts = None if packet.pts is None else packet.pts + ticks
        packet.dts = None if packet.dts is None else packet.dts + ticks
    return packet
