"""Writing a clip with PyAV, with its sound, its subtitles and the tags that are kept."""

from contextlib import suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.video.reformatter import ColorRange

from impasto.errors import NOTICES
from impasto.media.formats import ANIMATION_CONTAINERS, Codec
from impasto.media.pixels import on_white
from impasto.media.video.clip import Clip, Frame
from impasto.media.video.colour import Colour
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
"""Each animation format's time base, and the fewest ticks that a frame may last.

Browsers show a frame of 10 ms or less for 100 ms, so every frame must last longer than that.
"""
GOP_SIZE = 120
"""The most frames from one of the encoder's key frames to the next."""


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
        self.is_animation = container in ANIMATION_CONTAINERS.values()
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
        options = _muxer_options(container, clip.plays, live)
        self.output: Any = av.open(target, "w", format=container, container_options=options)
        self.time_base, self.min_ticks = ANIMATION_TIMING.get(container, (clip.time_base, 1))
        # An animation has only square pixels.
        self.size = clip.shown_size if self.is_animation else clip.size
        self.stream = self._video_stream()
        self.sounds: dict[int, CopiedSound | EncodedSound] = {}
        self.subtitles: list[SubtitleTrack] = []
        if not self.is_animation:
            self._add_tracks_and_tags()
        self.filters: Filters | None = None
        self.durations: dict[int, int] = {}
        """The duration in ticks of each frame that is still in the encoder, by its timestamp."""
        self.count = 0
        self.last_pts = -self.min_ticks
        """The last frame's time in ticks."""
        self.end = Fraction(0)
        """The second at which the last frame ends."""

    def _video_stream(self) -> Any:
        clip = self.clip
        encoder = self.encoder
        stream = self.output.add_stream(
            encoder.name,
            clip.rate.limit_denominator(1001),
            dict(encoder.options),
            time_base=self.time_base,
        )
        context = stream.codec_context
        context.width, context.height = self.size
        context.pix_fmt = encoder.pixel_format
        context.thread_type = "AUTO"
        context.gop_size = GOP_SIZE
        # With B-frames an MP4 of uneven frames gets its length wrong.
        context.max_b_frames = 0
        if encoder.tag and self.container in ("mp4", "mov"):
            context.codec_tag = encoder.tag
        if not self.is_rgb:
            context.colorspace = clip.colour.matrix
            context.color_range = _ffmpeg_range(clip.colour)
        if not self.is_animation:
            context.color_trc = clip.colour.transfer
            context.color_primaries = clip.colour.primaries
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
            track = sound_track(self.output, source, clip.may_copy_sound)
            self.sounds[source.index] = track
            _copy_tags(source, track.stream)
        kept_subtitles = clip.read_subtitles()
        for number, source in enumerate(clip.subtitles, 1):
            if source.index in kept_subtitles:
                self.subtitles.append(SubtitleTrack(self.output, kept_subtitles[source.index]))
                _copy_tags(source, self.subtitles[-1].stream)
            else:
                NOTICES.warning("left out subtitle track %d, which might give a position", number)

    def write(self, frame: Frame) -> None:
        """Encode a frame, and the sound and subtitles up to its end.

        An animation drops a frame that follows the last one too closely.
        """
        tick = round(frame.time / self.time_base)
        self.end = frame.time + frame.duration
        if self.is_animation and tick < self.last_pts + self.min_ticks:
            return
        image = self._image_of(frame)
        self.last_pts = max(tick, self.last_pts + 1)
        image.pts = self.last_pts
        image.time_base = self.time_base
        image.duration = self._last_duration()
        self.durations[self.last_pts] = image.duration
        self.filters = self.filters or Filters(image, self._filter_steps())
        for ready in self.filters(image):
            self._encode(ready)
        self.count += 1
        self._write_tracks(self.end)

    def _last_duration(self) -> int:
        return max(round(self.end / self.time_base) - self.last_pts, self.min_ticks)

    def _image_of(self, frame: Frame) -> av.VideoFrame:
        if self.clip.planar:
            image = av.VideoFrame.from_ndarray(frame.pixels, "yuv420p")
            image.colorspace = self.clip.colour.matrix
            image.color_range = _ffmpeg_range(self.clip.colour)
            return image
        if self.encoder.has_alpha:
            opaque = np.full_like(frame.pixels[..., 0], 255)
            pixels = np.dstack([frame.pixels, opaque if frame.alpha is None else frame.alpha])
            return av.VideoFrame.from_ndarray(pixels, "rgba")
        pixels = frame.pixels if frame.alpha is None else on_white(frame.pixels, frame.alpha)
        return av.VideoFrame.from_ndarray(pixels, "rgb24")

    def _filter_steps(self) -> list[str]:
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
        """Write the queued sound that starts before `until` (None for all), and due subtitles."""
        packets = self.clip.packets
        while packets and (until is None or (packets[0].pts or 0) * packets[0].time_base < until):
            packet = packets.popleft()
            if track := self.sounds.get(packet.stream.index):
                track.write(packet)
        for subtitles in self.subtitles:
            subtitles.write_until(self.end)

    def close(self, *, whole: bool) -> None:
        """Flush and close the file. Sound that outlasts the frames is written only if `whole`."""
        with self.output:
            if self.filters:
                for image in chain(self.filters(None), [None]):
                    self._encode(image)
                self._write_tracks(None if whole else self.end)
                for track in self.sounds.values():
                    track.close()
        if self.count and self.container in ("webp", "apng") and isinstance(self.target, Path):
            set_last_delay(self.target, self.container, self._last_duration())

    def abandon(self) -> None:
        """Close a file that could not be written, ignoring any further errors."""
        with suppress(OSError, RuntimeError, av.FFmpegError):
            self.output.close()


def _muxer_options(container: str, plays: int, live: bool) -> dict[str, str]:
    match container:
        case "mp4" | "mov":
            return {"movflags": "+faststart", "movie_timescale": "90000"}
        case "gif":
            # A GIF counts repeats and not plays. To FFmpeg, 0 is for ever and -1 is no repeat.
            repeats = {0: 0, 1: -1}.get(plays, plays - 1)
            return {"loop": str(repeats)}
        case "webp":
            return {"loop": str(plays)}
        case "apng":
            return {"plays": str(plays)}
    return {"cluster_time_limit": "1", "flush_packets": "1"} if live else {}


def _ffmpeg_range(colour: Colour) -> int:
    return ColorRange.JPEG if colour.full_range else ColorRange.MPEG


def _copy_tags(source: Any, stream: Any) -> None:
    """Replace the tags of `stream` with those of `source` that are kept.

    The timecode is left out, because it is written once, on the container.
    """
    stream.metadata.clear()
    stream.metadata.update(kept_tags(source.metadata))
    stream.metadata.pop("timecode", None)
    stream.disposition = source.disposition
