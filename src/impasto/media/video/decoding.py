"""Reading a clip with PyAV: upright, in standard colours, with its own timestamps."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from impasto.errors import ImpastoError
from impasto.media.colourspace import ColourSpace
from impasto.media.formats import MAX_FRAME_SIDE
from impasto.media.pixels import without_hidden
from impasto.media.sizes import Size
from impasto.media.video.clip import Clip, Excerpt, Frame
from impasto.media.video.clock import Clock, shifted
from impasto.media.video.conversion import (
    colour_space,
    conversion_steps,
    has_alpha,
    pixels_of,
    result_colour,
    turns_of,
)
from impasto.media.video.filters import Filters
from impasto.media.video.subtitles import Subtitles, read_subtitles
from impasto.media.video.tags import chapters_in, clip_tags

DEMUXERS = "mov,matroska,avi,flv,mpeg,mpegts,mpegvideo,asf,nut,ogg,mxf,dv,yuv4mpegpipe"
"""No playlists: whatever its name, such a file would make FFmpeg open other files and hosts."""
BROADCAST_FORMATS = {"mpegts", "mpeg", "mpegvideo"}
"""They have no index, and their timestamps may jump."""
STEADY_FORMATS = {"mov", "matroska"}
"""A track of sound in these keeps one format and has no gaps, so it can be copied."""
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""FFmpeg's own decoders drop WebM's transparency."""
LIMITS = {"max_pixels": str(2 * MAX_FRAME_SIDE**2)}
"""For the decoder, which would else make room for whatever size a damaged header states."""
RUN_UP = 10
"""Seconds before an excerpt in which a key frame is sure to come."""
SOUND_LAG = 2
"""Seconds by which sound may be stored later than the frames that it goes with."""


@contextmanager
def decoded(source: Path | BinaryIO, excerpt: Excerpt, planar: bool) -> Iterator[Clip]:
    """With `planar`, opaque frames of even size and standard colours stay in I420."""
    with _opened(source) as container:
        clip = _Decoder(container, excerpt, planar, seekable=isinstance(source, Path)).clip
        if isinstance(source, Path) and container.streams.subtitles:
            clip.read_subtitles = partial(_subtitles_of, source, excerpt)
        yield clip


def _opened(source: Path | BinaryIO) -> Any:
    try:
        return av.open(
            source, "r", container_options={"format_whitelist": DEMUXERS}, options=LIMITS
        )
    except av.FFmpegError as error:
        if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
            raise
        raise ImpastoError("not a clip that Impasto can read, or a truncated one") from error


def _subtitles_of(source: Path, excerpt: Excerpt) -> dict[int, Subtitles]:
    with _opened(source) as container:
        return read_subtitles(container, excerpt)


class _Decoder:
    def __init__(self, container: Any, excerpt: Excerpt, planar: bool, seekable: bool) -> None:
        self.container = container
        self.excerpt = excerpt
        self.stream = stream = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise ImpastoError("this file has no video that Impasto can decode")
        self.codec = _decoder_of(stream)
        self.codec.options = dict(LIMITS)
        # Frame threads would hold frames back, which a live source cannot afford.
        self.codec.thread_type = "AUTO" if seekable else "SLICE"
        format_name = container.format.name.partition(",")[0]
        self.is_broadcast = format_name in BROADCAST_FORMATS
        self.origin = Fraction(container.start_time or 0, av.time_base)
        self.length = container.duration / av.time_base if container.duration and seekable else None
        self.clip = clip = Clip(
            frames=iter(()),
            size=(0, 0),
            time_base=Fraction(stream.time_base),
            rate=Fraction(stream.guessed_rate or stream.average_rate or 25),
            seconds=excerpt.seconds(self.length),
            live=not seekable,
            tags=clip_tags(container, stream, excerpt),
            chapters=chapters_in(container, excerpt),
            video=stream,
            sounds=[track for track in container.streams.audio if track.codec_context],
            may_copy_sound=format_name in STEADY_FORMATS,
            subtitles=list(container.streams.subtitles),
        )
        if excerpt.start and seekable and not self.is_broadcast:
            container.seek(int((self.origin + excerpt.begin) / stream.time_base), stream=stream)

        frames = self._decode()
        first = next(frames, None)
        if first is None:
            raise ImpastoError(f"it has no frames from {excerpt.start:g} s on")
        turns = turns_of(first)
        sideways = any(step.startswith("transpose") for step in turns)
        upright = (first.height, first.width) if sideways else (first.width, first.height)
        clip.size = excerpt.size(upright)
        clip.pixel_aspect = Fraction(stream.sample_aspect_ratio or 1) ** (-1 if sideways else 1)
        clip.colour = result_colour(first)
        clip.transparent = has_alpha(first)
        is_even = not (clip.size[0] % 2 or clip.size[1] % 2)
        is_standard = colour_space(first) == ColourSpace()
        clip.planar = planar and is_even and is_standard and not clip.transparent
        stored = (clip.size[1], clip.size[0]) if sideways else clip.size
        clip.frames = self._convert(chain([first], frames), stored, turns)

    def _decode(self) -> Iterator[av.VideoFrame]:
        """The excerpt's frames, with times that start near 0 and always rise."""
        clip, excerpt, time_base = self.clip, self.excerpt, Fraction(self.stream.time_base)
        shift = round((self.origin + excerpt.begin) / time_base)
        usual = max(round(1 / (clip.rate * time_base)), 1)
        latest, reached, last, finished = Fraction(0), Fraction(0), None, False
        # Without an index, the way to an excerpt is to read past what comes before it.
        skipping = self.is_broadcast and excerpt.start > RUN_UP
        try:
            for packet in Clock(self.stream, self.is_broadcast).retimed(self._packets()):
                time = (
                    reached if packet.pts is None else packet.pts * packet.time_base - self.origin
                )
                reached = max(reached, time + (packet.duration or 0) * packet.time_base)
                if packet.stream in clip.sounds:
                    self._keep(packet, time)
                elif packet.stream is self.stream and not finished:
                    if packet.is_keyframe and time >= excerpt.start - RUN_UP:
                        skipping = False
                    for frame in () if skipping else self.codec.decode(packet):
                        stamp = frame.best_effort_timestamp
                        frame.duration = frame.duration if frame.duration > 0 else usual
                        frame.time_base = time_base
                        if last is not None and (stamp is None or stamp <= last):
                            stamp = last + frame.duration
                        last = stamp = stamp or 0
                        latest = stamp * time_base - self.origin
                        finished = finished or excerpt.is_over(latest)
                        if stamp >= shift and not finished:
                            if frame.is_corrupt:
                                raise ImpastoError(f"damaged at {float(latest):.1f} s")
                            frame.pts = stamp - shift
                            yield frame
                if finished and (not clip.sounds or excerpt.is_over(time - SOUND_LAG)):
                    return
        except MemoryError:
            raise
        except av.FFmpegError as error:
            raise ImpastoError(f"damaged at {float(latest):.1f} s ({error.strerror})") from error
        if last is not None and not finished:
            self._check_length(reached)

    def _packets(self) -> Iterator[Any]:
        try:
            yield from self.container.demux()
        except av.error.MemoryError as error:
            raise ImpastoError("damaged (a packet states an impossible size)") from error

    def _check_length(self, reached: Fraction) -> None:
        """A broadcast states no length: FFmpeg only guesses one from its last timestamps."""
        # Matroska counts its length from 0, and the other containers from their first frame.
        slack = max(0.25, 2 / float(self.clip.rate)) + max(float(self.origin), 0)
        if self.length and not self.is_broadcast and reached < self.length - slack:
            raise ImpastoError(f"truncated: it ends at {float(reached):.1f} of {self.length:.1f} s")

    def _keep(self, packet: Any, time: Fraction) -> None:
        excerpt = self.excerpt
        if (
            packet.size
            and not excerpt.is_over(time)
            and (time >= excerpt.begin or not excerpt.start)
        ):
            self.clip.packets.append(shifted(packet, -self.origin - excerpt.begin))

    def _convert(
        self, frames: Iterator[av.VideoFrame], size: Size, turns: list[str]
    ) -> Iterator[Frame]:
        filters = None
        space = ColourSpace()
        for frame in chain(frames, [None]):
            if filters and (frame is None or not filters.fits(frame)):
                yield from (self._as_frame(ready, space) for ready in filters(None))
                filters = None
            if frame is not None:
                space = colour_space(frame)
                filters = filters or Filters(
                    frame, [*conversion_steps(frame, size, self.clip), *turns]
                )
                yield from (self._as_frame(ready, space) for ready in filters(frame))

    def _as_frame(self, converted: av.VideoFrame, space: ColourSpace) -> Frame:
        assert converted.pts is not None and converted.time_base is not None
        base = Fraction(converted.time_base.numerator, converted.time_base.denominator)
        pixels = pixels_of(converted, space, self.clip)
        alpha = None
        if self.clip.transparent:
            alpha = pixels[..., 3].copy()
            pixels = without_hidden(pixels[..., :3].copy(), alpha)
        duration = converted.duration * base or 1 / self.clip.rate
        return Frame(np.ascontiguousarray(pixels), converted.pts * base, duration, alpha)


def _decoder_of(stream: Any) -> Any:
    transparent = any(key.lower() == "alpha_mode" for key in stream.metadata)
    name = ALPHA_DECODERS.get(stream.codec_context.name) if transparent else None
    return av.CodecContext.create(name, "r") if name else stream.codec_context
