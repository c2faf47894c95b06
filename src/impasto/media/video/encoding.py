"""Writing a clip with PyAV, with its sound, its subtitles and the tags that are kept."""

from contextlib import suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from impasto.errors import NOTICES
from impasto.media.formats import ANIMATION_CONTAINERS, Codec
from impasto.media.pixels import on_white
from impasto.media.video.clip import Clip, Frame
from impasto.media.video.encoders import choose_encoder
from impasto.media.video.filters import Filters
from impasto.media.video.last_delay import set_last_delay
from impasto.media.video.sound import CopiedSound, EncodedSound, sound_track
from impasto.media.video.subtitles import SubtitleTrack
from impasto.media.video.tags import kept_tags

ANIMATION_TIMING = {
    "gif": (Fraction(1, 100), 2),
    "webp": (Fraction(1, 1000), 11),
    "apng": (Fraction(1, 1000), 11),
}
"""The time base, and the fewest ticks for a frame: browsers hold one of 10 ms or less for 100."""


class ClipWriter:
    """Writes frames like those of `clip`, and its sound and subtitles as far as they reach."""

    def __init__(
        self,
        target: Path | BinaryIO,
        container: str,
        clip: Clip,
        codec: Codec | None = None,
        quality: int | None = None,
    ) -> None:
        self.clip = clip
        self.target = target
        self.container = container
        self.animation = container in ANIMATION_CONTAINERS.values()
        live = not isinstance(target, Path)
        self.encoder = choose_encoder(
            container,
            clip.size,
            live=live,
            transparent=clip.transparent,
            codec=codec,
            quality=quality,
        )
        self.is_rgb = not self.encoder.pixel_format.startswith(("yuv", "nv"))
        options = {
            "mp4": {"movflags": "+faststart", "movie_timescale": "90000"},
            "mov": {"movflags": "+faststart", "movie_timescale": "90000"},
            "gif": {"loop": str({0: 0, 1: -1}.get(clip.plays, clip.plays - 1))},
            "webp": {"loop": str(clip.plays)},
            "apng": {"plays": str(clip.plays)},
        }.get(container, {"cluster_time_limit": "1", "flush_packets": "1"} if live else {})
        self.output: Any = av.open(target, "w", format=container, container_options=options)
        self.time_base, self.min_ticks = ANIMATION_TIMING.get(container, (clip.time_base, 1))
        # An animation has only square pixels.
        self.size = clip.shown_size if self.animation else clip.size
        self.stream = self._video_stream()
        self.sounds: dict[int, CopiedSound | EncodedSound] = {}
        self.subtitles: list[SubtitleTrack] = []
        if not self.animation:
            self._add_tracks_and_tags()
        self.filters: Filters | None = None
        self.durations: dict[int, int] = {}
        self.count = 0
        self.last = -self.min_ticks
        """The last frame's time in ticks."""
        self.end = Fraction(0)

    def _video_stream(self) -> Any:
        clip, encoder = self.clip, self.encoder
        stream = self.output.add_stream(
            encoder.name,
            clip.rate.limit_denominator(1001),
            dict(encoder.options),
            time_base=self.time_base,
        )
        context = stream.codec_context
        context.width, context.height = self.size
        context.pix_fmt, context.thread_type = encoder.pixel_format, "AUTO"
        # With B-frames an MP4 of uneven frames gets its length wrong.
        context.max_b_frames, context.gop_size = 0, 120
        if encoder.tag and self.container in ("mp4", "mov"):
            context.codec_tag = encoder.tag
        if not self.is_rgb:
            context.colorspace, context.color_range = clip.colour.matrix, 1 + clip.colour.full_range
        if not self.animation:
            context.color_trc, context.color_primaries = clip.colour.transfer, clip.colour.primaries
            if clip.pixel_aspect != 1:
                context.sample_aspect_ratio = clip.pixel_aspect
        return stream

    def _add_tracks_and_tags(self) -> None:
        clip = self.clip
        self.output.metadata.update(clip.tags)
        self.output.set_chapters(clip.chapters)
        if clip.video:
            _copy_tags(clip.video, self.stream)
        for source in clip.sounds:
            track = self.sounds[source.index] = sound_track(
                self.output, source, clip.may_copy_sound
            )
            _copy_tags(source, track.stream)
        worded = clip.read_subtitles()
        for number, source in enumerate(clip.subtitles, 1):
            if source.index in worded:
                self.subtitles.append(SubtitleTrack(self.output, worded[source.index]))
                _copy_tags(source, self.subtitles[-1].stream)
            else:
                NOTICES.warning("left out subtitle track %d, which might give a position", number)

    def write(self, frame: Frame) -> None:
        tick = round(frame.time / self.time_base)
        self.end = frame.time + frame.duration
        if self.animation and tick < self.last + self.min_ticks:
            return
        image = self._image_of(frame)
        self.last = max(tick, self.last + 1)
        image.pts, image.time_base = self.last, self.time_base
        self.durations[self.last] = image.duration = self._last_ticks()
        self.filters = self.filters or Filters(image, self._steps())
        for ready in self.filters(image):
            self._encode(ready)
        self.count += 1
        self._write_tracks(self.end)

    def _last_ticks(self) -> int:
        return max(round(self.end / self.time_base) - self.last, self.min_ticks)

    def _image_of(self, frame: Frame) -> av.VideoFrame:
        if self.clip.planar:
            image = av.VideoFrame.from_ndarray(frame.pixels, "yuv420p")
            image.colorspace = self.clip.colour.matrix
            image.color_range = 1 + self.clip.colour.full_range
            return image
        if self.encoder.has_alpha:
            opaque = np.full_like(frame.pixels[..., 0], 255)
            pixels = np.dstack([frame.pixels, opaque if frame.alpha is None else frame.alpha])
            return av.VideoFrame.from_ndarray(pixels, "rgba")
        pixels = frame.pixels if frame.alpha is None else on_white(frame.pixels, frame.alpha)
        return av.VideoFrame.from_ndarray(pixels, "rgb24")

    def _steps(self) -> list[str]:
        scale = f"scale={self.size[0]}:{self.size[1]}:flags=bicubic+accurate_rnd"
        if self.encoder.pixel_format == "pal8":
            return [scale, "format=rgba", "palette"]
        colour = "" if self.is_rgb else ":" + self.clip.colour.scale_options("out")
        return [scale + colour, f"format={self.encoder.pixel_format}"]

    def _encode(self, image: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(image):
            packet.duration = self.durations.pop(packet.pts, packet.duration)
            self.output.mux(packet)

    def _write_tracks(self, until: Fraction | None) -> None:
        packets = self.clip.packets
        while packets and (until is None or (packets[0].pts or 0) * packets[0].time_base < until):
            packet = packets.popleft()
            if track := self.sounds.get(packet.stream.index):
                track.write(packet)
        for subtitles in self.subtitles:
            subtitles.write_until(self.end)

    def close(self, *, whole: bool) -> None:
        """End the file. Only a `whole` clip gets the sound that outlasts its frames."""
        with self.output:
            if self.filters:
                for image in chain(self.filters(None), [None]):
                    self._encode(image)
                self._write_tracks(None if whole else self.end)
                for track in self.sounds.values():
                    track.close()
        if self.count and self.container in ("webp", "apng") and isinstance(self.target, Path):
            set_last_delay(self.target, self.container, self._last_ticks())

    def abandon(self) -> None:
        """Let go of a file that could not be written."""
        with suppress(OSError, RuntimeError, av.FFmpegError):
            self.output.close()


def _copy_tags(source: Any, stream: Any) -> None:
    """In place of all that a copied stream comes with. The timecode is the container's."""
    stream.metadata.clear()
    stream.metadata.update(kept_tags(source.metadata))
    stream.metadata.pop("timecode", None)
    stream.disposition = source.disposition
