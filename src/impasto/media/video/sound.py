"""A clip's sound in its result: copied where every usual player takes it, and else encoded anew."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np

from impasto.errors import NOTICES

_PCM = {"pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_s16be", "pcm_s24be"}
PLAYABLE = {
    "mp4": {"aac", "mp3"},
    "mov": {"aac", "alac", *_PCM},
    "webm": {"opus", "vorbis"},
    "matroska": {"aac", "mp3", "opus", "vorbis", "flac", "alac", "ac3", "eac3", "dts", *_PCM},
}
"""The audio codecs that players take in each container. Others would play as silence."""
MIN_MP3_RATE = 16_000
"""MP4 cannot hold MP3 at a lower sample rate."""
SAMPLE_RATE = 48_000
BIT_RATE_PER_CHANNEL = 80_000
MAX_DRIFT = SAMPLE_RATE // 100
"""Samples by which sound may stray from its timestamps before it is padded or cut."""
MAX_SILENCE = 600 * SAMPLE_RATE
"""The longest gap, in samples, that is filled with silence. A longer one stays a gap."""


def sound_track(output: Any, source: Any, may_copy: bool) -> CopiedSound | EncodedSound:
    """Add a stream to `output` for the audio stream `source`."""
    context = source.codec_context
    name = context.codec.canonical_name
    min_rate = MIN_MP3_RATE if name == "mp3" else 1
    # A damaged track may state no rate or channels, which no container takes.
    is_valid = context.sample_rate >= min_rate and context.layout.nb_channels
    copies = may_copy and is_valid and name in PLAYABLE[output.format.name]
    return CopiedSound(output, source) if copies else EncodedSound(output, source)


class CopiedSound:
    """Copies an audio track's packets without decoding them."""

    def __init__(self, output: Any, source: Any) -> None:
        self.output = output
        self.stream = output.add_stream_from_template(source)
        self.last_pts: int | None = None

    def write(self, packet: Any) -> None:
        """Copy a packet, unless it has no timestamp or starts no later than the one before."""
        if packet.pts is not None and (self.last_pts is None or packet.pts > self.last_pts):
            self.last_pts = packet.pts
            packet.dts = packet.pts
            packet.stream = self.stream
            self.output.mux(packet)

    def close(self) -> None:
        """Nothing is held back."""


class EncodedSound:
    """Transcodes an audio track to AAC, or to Opus in WebM.

    Gaps become silence and overlaps are cut, because players count samples and not timestamps.
    """

    def __init__(self, output: Any, source: Any) -> None:
        self.output = output
        self.decoder = source.codec_context
        self.channels = {1: 1, 6: 6, 8: 8}.get(self.decoder.layout.nb_channels, 2)
        self.layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[self.channels]
        self.stream = output.add_stream(
            "libopus" if output.format.name == "webm" else "aac",
            SAMPLE_RATE,
            layout=self.layout,
            bit_rate=BIT_RATE_PER_CHANNEL * min(self.channels, 6),
        )
        self.resampler: Any = None
        self.source_format: tuple[object, ...] = ()
        self.written = 0
        """The position in the output, in samples."""
        self.damaged_packets = 0

    def write(self, packet: Any) -> None:
        """Transcode a packet, or skip it if it is damaged. None drains the decoder."""
        try:
            sounds = self.decoder.decode(packet)
        except av.FFmpegError:
            self.damaged_packets += 1
            return
        for index, sound in enumerate(sounds):
            has_timestamp = index == 0 and packet is not None and packet.pts is not None
            due = (
                round(packet.pts * packet.time_base * SAMPLE_RATE)
                if has_timestamp
                else self.written
            )
            samples = self._resampled(sound)
            if due < self.written - MAX_DRIFT or due < 0:
                samples = samples[:, self.written - due :]
            elif due > self.written + MAX_DRIFT or not self.written:
                self._pad_to(due)
            self._encode(samples)

    def close(self) -> None:
        self.write(None)
        self.output.mux(self.stream.encode(None))
        if self.damaged_packets:
            NOTICES.warning("%d damaged pieces of sound became silence", self.damaged_packets)

    def _resampled(self, sound: av.AudioFrame) -> np.ndarray:
        """Return (channels, samples) floats in the output's layout and rate.

        The source's format can change midway, as a broadcast's does between programmes.
        """
        source_format = sound.format.name, sound.layout.name, sound.sample_rate
        if source_format != self.source_format:
            self.source_format = source_format
            self.resampler = av.AudioResampler("fltp", self.layout, SAMPLE_RATE)
        sound.pts = None
        parts: Iterator[np.ndarray] = (part.to_ndarray() for part in self.resampler.resample(sound))
        return np.hstack([np.zeros((self.channels, 0), np.float32), *parts])

    def _pad_to(self, due: int) -> None:
        if due - self.written > MAX_SILENCE:
            self.written = due
        while self.written < due:
            self._encode(
                np.zeros((self.channels, min(due - self.written, SAMPLE_RATE)), np.float32)
            )

    def _encode(self, samples: np.ndarray) -> None:
        if samples.size:
            sound = av.AudioFrame.from_ndarray(np.nan_to_num(samples), "fltp", self.layout)
            sound.sample_rate = SAMPLE_RATE
            sound.pts = self.written
            sound.time_base = Fraction(1, SAMPLE_RATE)
            self.output.mux(self.stream.encode(sound))
            self.written += samples.shape[1]
