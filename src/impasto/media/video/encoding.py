"""Writing a clip with PyAV. Of the source's metadata only the tracks' languages are carried."""

from contextlib import suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from impasto.errors import ImpastoError
from impasto.media.formats import ANIMATION_CONTAINERS
from impasto.media.video.clip import Clip, Frame
from impasto.media.video.encoders import choose_encoder
from impasto.media.video.filters import Filters
from impasto.media.video.last_delay import set_last_delay


class ClipWriter:
    """Writes frames like those of `clip`, and its sound as far as they reach."""

    def __init__(self, target: Path | BinaryIO, container: str, clip: Clip) -> None:
        self.clip, self.animation = clip, container in ANIMATION_CONTAINERS.values()
        self.target, self.container, live = target, container, not isinstance(target, Path)
        options = {
            "mp4": {"movflags": "+faststart", "movie_timescale": "90000"},
            "mov": {"movflags": "+faststart", "movie_timescale": "90000"},
            "gif": {"loop": str({0: 0, 1: -1}.get(clip.plays, clip.plays - 1))},
            "webp": {"loop": str(clip.plays)},
            "apng": {"plays": str(clip.plays)},
        }.get(container, {"cluster_time_limit": "1", "flush_packets": "1"} if live else {})
        self.output: Any = av.open(target, "w", format=container, container_options=options)
        self.encoder = choose_encoder(container, clip.size, live)
        self.time_base = {"gif": Fraction(1, 100), "webp": Fraction(1, 1000)}.get(
            container, clip.time_base
        )
        self.stream = self._video_stream()
        self.tracks = {
            track.index: _Track(self.output, track)
            for track in clip.tracks
            if not self.animation and (track.type == "audio" or _can_copy(self.output, track))
        }
        self.filters: Filters | None = None
        self.durations: dict[int, int] = {}
        self.count, self.last, self.end = 0, -1, Fraction(0)

    def _video_stream(self) -> Any:
        clip, encoder = self.clip, self.encoder
        stream = self.output.add_stream(
            encoder.name,
            clip.rate.limit_denominator(1001),
            dict(encoder.options),
            time_base=self.time_base,
        )
        context = stream.codec_context
        context.width, context.height = clip.size
        context.pix_fmt, context.thread_type = encoder.pixel_format, "AUTO"
        # With B-frames an MP4 of uneven frames gets its length wrong.
        context.max_b_frames, context.gop_size = 0, 120
        if clip.pixel_aspect != 1:
            context.sample_aspect_ratio = clip.pixel_aspect
        if not self.animation:
            context.colorspace, context.color_range = clip.colour.matrix, 1 + clip.colour.full_range
            context.color_trc, context.color_primaries = clip.colour.transfer, clip.colour.primaries
        return stream

    def write(self, frame: Frame) -> None:
        pixels = frame.pixels
        if frame.alpha is not None and self.animation:
            pixels = np.dstack([pixels, frame.alpha])
        elif frame.alpha is not None:
            pixels = (255 - (255 - pixels) * (frame.alpha[..., None] / np.float32(255))).astype(
                np.uint8
            )
        elif self.animation and self.clip.transparent:
            pixels = np.dstack([pixels, np.full_like(pixels[..., 0], 255)])
        layout = "yuv420p" if pixels.ndim == 2 else "rgb24" if pixels.shape[2] == 3 else "rgba"
        image = av.VideoFrame.from_ndarray(pixels, layout)
        if pixels.ndim == 2:
            image.colorspace, image.color_range = (
                self.clip.colour.matrix,
                1 + self.clip.colour.full_range,
            )
        self.last = max(round(frame.time / self.time_base), self.last + 1)
        image.pts, image.time_base = self.last, self.time_base
        self.end = frame.time + frame.duration
        self.durations[self.last] = image.duration = max(
            round(self.end / self.time_base) - self.last, 1
        )
        self.filters = self.filters or Filters(image, self._steps())
        for ready in self.filters(image):
            self._encode(ready)
        self.count += 1
        self._write_tracks(self.end)

    def _steps(self) -> list[str]:
        if self.encoder.pixel_format == "pal8":
            return ["format=rgba", "palette"]
        colour = "" if self.animation else ":" + self.clip.colour.scale_options("out")
        return [f"scale=flags=bicubic+accurate_rnd{colour}", f"format={self.encoder.pixel_format}"]

    def _encode(self, image: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(image):
            packet.duration = self.durations.pop(packet.pts, packet.duration)
            self.output.mux(packet)

    def _write_tracks(self, until: Fraction | None) -> None:
        packets = self.clip.packets
        while packets and (until is None or packets[0].pts * packets[0].time_base < until):
            packet = packets.popleft()
            if track := self.tracks.get(packet.stream.index):
                track.write(packet)

    def close(self, *, whole: bool) -> None:
        """End the file. Only a `whole` clip gets the sound that outlasts its frames."""
        with self.output:
            if self.filters:
                for image in chain(self.filters(None), [None]):
                    self._encode(image)
                self._write_tracks(None if whole else self.end)
                for track in self.tracks.values():
                    track.write(None)
        if self.count and self.container in ("webp", "apng") and isinstance(self.target, Path):
            delay = self.end - self.last * self.time_base
            set_last_delay(self.target, self.container, round(1000 * delay))

    def abandon(self) -> None:
        """Let go of a file that could not be written."""
        with suppress(OSError, av.FFmpegError):
            self.output.close()


def _can_copy(output: Any, track: Any) -> bool:
    name = track.codec_context.codec.canonical_name
    if output.format.name in ("mp4", "mov") and name in ("vorbis", "opus", "flac"):
        # FFmpeg lists them for both, yet refuses them in MOV, and few players take Vorbis in MP4.
        return output.format.name == "mp4" and name != "vorbis"
    return name in output.supported_codecs or track.codec_context.name in output.supported_codecs


class _Track:
    """Sound or subtitles: copied if the container allows it, and sound otherwise encoded anew."""

    def __init__(self, output: Any, source: Any) -> None:
        self.output, self.copied, self.decoder = (
            output,
            _can_copy(output, source),
            source.codec_context,
        )
        if self.copied:
            self.stream = output.add_stream_from_template(source)
        else:
            channels = self.decoder.layout.nb_channels
            self.stream = output.add_stream(
                "libopus" if output.format.name == "webm" else "aac",
                48_000,
                layout={1: "mono", 6: "5.1", 8: "7.1"}.get(channels, "stereo"),
                bit_rate=80_000 * min(channels, 6),
            )
        if language := source.metadata.get("language"):
            self.stream.metadata["language"] = language
        self.stream.disposition = source.disposition
        self.last: int | None = None

    def write(self, packet: Any) -> None:
        """None ends the track."""
        if self.copied:
            if packet is not None:
                if self.last is not None and packet.dts <= self.last:
                    packet.pts = packet.dts = self.last + 1
                self.last, packet.stream = packet.dts, self.stream
                self.output.mux(packet)
            return
        try:
            sounds = self.decoder.decode(packet)
        except av.InvalidDataError as error:
            raise ImpastoError("the source's sound is damaged") from error
        for sound in [*sounds, *([None] if packet is None else [])]:
            self.output.mux(self.stream.encode(sound))
