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
from impasto.media.pixels import fill_transparent
from impasto.media.sizes import Size
from impasto.media.video.clip import FALLBACK_RATE, Clip, Excerpt, Frame
from impasto.media.video.clock import Clock, shifted
from impasto.media.video.conversion import (
    colour_space,
    conversion_steps,
    has_alpha,
    orientation_steps,
    pixels_of,
    result_colour,
)
from impasto.media.video.filters import Filters
from impasto.media.video.subtitles import Subtitles, read_subtitles
from impasto.media.video.tags import chapters_in, clip_tags

DEMUXERS = "mov,matroska,avi,flv,mpeg,mpegts,mpegvideo,asf,nut,ogg,mxf,dv,yuv4mpegpipe"
"""The formats that FFmpeg may open. Playlists are left out: they open other files and hosts."""
BROADCAST_FORMATS = {"mpegts", "mpeg", "mpegvideo"}
"""These formats have no index to seek by, and their timestamps may jump."""
COPYABLE_SOUND_FORMATS = {"mov", "matroska"}
"""In these, an audio track keeps one format and has no gaps, so it can be copied as it is."""
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""FFmpeg's own decoders drop WebM's transparency."""
DECODER_LIMITS = {"max_pixels": str(2 * MAX_FRAME_SIDE**2)}
"""Without a limit, a decoder allocates whatever frame size a damaged header states."""
PREROLL = 10
"""Without an index, decoding starts at a key frame up to this many seconds before an excerpt."""
MAX_SOUND_LAG = 2
"""Seconds by which sound may be stored later than the frames that it goes with."""


@contextmanager
def decoded(source: Path | BinaryIO, excerpt: Excerpt, planar: bool) -> Iterator[Clip]:
    """Open a video file or stream, and yield the excerpt as a `Clip`.

    With `planar`, frames stay in I420 if they are opaque, of even size and in standard colours.
    """
    with _open_container(source) as container:
        clip = _Decoder(container, excerpt, planar, seekable=isinstance(source, Path)).clip
        if isinstance(source, Path) and container.streams.subtitles:
            clip.read_subtitles = partial(_subtitles_of, source, excerpt)
        yield clip


def _open_container(source: Path | BinaryIO) -> Any:
    try:
        return av.open(
            source, "r", container_options={"format_whitelist": DEMUXERS}, options=DECODER_LIMITS
        )
    except av.FFmpegError as error:
        if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
            raise
        raise ImpastoError("not a clip that Impasto can read, or a truncated one") from error


def _subtitles_of(source: Path, excerpt: Excerpt) -> dict[int, Subtitles]:
    with _open_container(source) as container:
        return read_subtitles(container, excerpt)


class _Decoder:
    def __init__(self, container: Any, excerpt: Excerpt, planar: bool, seekable: bool) -> None:
        self.container = container
        self.excerpt = excerpt
        stream = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise ImpastoError("this file has no video that Impasto can decode")
        self.stream = stream
        self.codec = _decoder_of(stream)
        self.codec.options = dict(DECODER_LIMITS)
        # Frame threads would hold frames back, which a live source cannot afford.
        self.codec.thread_type = "AUTO" if seekable else "SLICE"
        format_name = container.format.name.partition(",")[0]
        self.is_broadcast = format_name in BROADCAST_FORMATS
        self.origin = Fraction(container.start_time or 0, av.time_base)
        self.length = container.duration / av.time_base if container.duration and seekable else None
        self.clip = Clip(
            frames=iter(()),
            size=(0, 0),
            time_base=Fraction(stream.time_base),
            rate=Fraction(stream.guessed_rate or stream.average_rate or FALLBACK_RATE),
            seconds=excerpt.seconds(self.length),
            live=not seekable,
            tags=clip_tags(container, stream, excerpt),
            chapters=chapters_in(container, excerpt),
            video=stream,
            sounds=[track for track in container.streams.audio if track.codec_context],
            may_copy_sound=format_name in COPYABLE_SOUND_FORMATS,
            subtitles=list(container.streams.subtitles),
        )
        if excerpt.start and seekable and not self.is_broadcast:
            container.seek(int((self.origin + excerpt.begin) / stream.time_base), stream=stream)
        self._start(planar)

    def _start(self, planar: bool) -> None:
        """Decode the first frame, and fill in the fields of the clip that depend on it."""
        clip = self.clip
        excerpt = self.excerpt
        frames = self._decode()
        first = next(frames, None)
        if first is None:
            raise ImpastoError(f"it has no frames from {excerpt.start:g} s on")
        orientation = orientation_steps(first)
        sideways = any(step.startswith("transpose") for step in orientation)
        upright = (first.height, first.width) if sideways else (first.width, first.height)
        clip.size = excerpt.size(upright)
        stored_aspect = Fraction(self.stream.sample_aspect_ratio or 1)
        clip.pixel_aspect = 1 / stored_aspect if sideways else stored_aspect
        clip.colour = result_colour(first)
        clip.transparent = has_alpha(first)
        is_even = not (clip.size[0] % 2 or clip.size[1] % 2)
        is_standard = colour_space(first) == ColourSpace()
        clip.planar = planar and is_even and is_standard and not clip.transparent
        stored = (clip.size[1], clip.size[0]) if sideways else clip.size
        clip.frames = self._convert(chain([first], frames), stored, orientation)

    def _decode(self) -> Iterator[av.VideoFrame]:
        """Yield the excerpt's frames, with timestamps that start near 0 and always rise.

        The excerpt's audio packets are queued in the clip on the way.
        """
        clip = self.clip
        excerpt = self.excerpt
        time_base = Fraction(self.stream.time_base)
        first_pts = round((self.origin + excerpt.begin) / time_base)
        default_duration = max(round(1 / (clip.rate * time_base)), 1)
        frame_time = Fraction(0)
        reached = Fraction(0)  # The latest second that a packet of any stream covers.
        last_pts = None
        finished = False
        # Without an index, the way to an excerpt is to read past what comes before it.
        skipping = self.is_broadcast and excerpt.start > PREROLL
        try:
            for packet in Clock(self.stream, self.is_broadcast).retimed(self._packets()):
                time = reached
                if packet.pts is not None:
                    time = packet.pts * packet.time_base - self.origin
                reached = max(reached, time + (packet.duration or 0) * packet.time_base)
                if packet.stream in clip.sounds:
                    self._queue_sound(packet, time)
                elif packet.stream is self.stream and not finished:
                    if packet.is_keyframe and time >= excerpt.start - PREROLL:
                        skipping = False
                    for frame in () if skipping else self.codec.decode(packet):
                        pts = frame.best_effort_timestamp
                        frame.duration = frame.duration if frame.duration > 0 else default_duration
                        frame.time_base = time_base
                        if last_pts is not None and (pts is None or pts <= last_pts):
                            pts = last_pts + frame.duration
                        pts = pts or 0
                        last_pts = pts
                        frame_time = pts * time_base - self.origin
                        finished = finished or excerpt.is_over(frame_time)
                        if pts >= first_pts and not finished:
                            if frame.is_corrupt:
                                raise ImpastoError(f"damaged at {float(frame_time):.1f} s")
                            frame.pts = pts - first_pts
                            yield frame
                if finished and (not clip.sounds or excerpt.is_over(time - MAX_SOUND_LAG)):
                    return
        except MemoryError:
            raise
        except av.FFmpegError as error:
            raise ImpastoError(
                f"damaged at {float(frame_time):.1f} s ({error.strerror})"
            ) from error
        if last_pts is not None and not finished:
            self._check_length(reached)

    def _packets(self) -> Iterator[Any]:
        try:
            yield from self.container.demux()
        except av.error.MemoryError as error:
            raise ImpastoError("damaged (a packet states an impossible size)") from error

    def _check_length(self, reached: Fraction) -> None:
        """Raise if the packets ended well before the length that the container states.

        A broadcast format states none, and FFmpeg only guesses one, so it is not checked.
        """
        # Matroska counts its length from 0, and the other containers from their first frame.
        slack = max(0.25, 2 / float(self.clip.rate)) + max(float(self.origin), 0)
        if self.length and not self.is_broadcast and reached < self.length - slack:
            raise ImpastoError(f"truncated: it ends at {float(reached):.1f} of {self.length:.1f} s")

    def _queue_sound(self, packet: Any, time: Fraction) -> None:
        excerpt = self.excerpt
        # Without a start, packets from before time 0 are kept too.
        has_begun = time >= excerpt.begin or not excerpt.start
        if packet.size and has_begun and not excerpt.is_over(time):
            self.clip.packets.append(shifted(packet, -self.origin - excerpt.begin))

    def _convert(
        self, frames: Iterator[av.VideoFrame], size: Size, orientation: list[str]
    ) -> Iterator[Frame]:
        """Filter decoded frames into `Frame`s, with new filters whenever their format changes."""
        filters = None
        space = ColourSpace()
        for frame in chain(frames, [None]):
            if filters and (frame is None or not filters.fits(frame)):
                yield from (self._as_frame(ready, space) for ready in filters(None))
                filters = None
            if frame is not None:
                space = colour_space(frame)
                if filters is None:
                    steps = conversion_steps(frame, size, self.clip)
                    filters = Filters(frame, [*steps, *orientation])
                yield from (self._as_frame(ready, space) for ready in filters(frame))

    def _as_frame(self, converted: av.VideoFrame, space: ColourSpace) -> Frame:
        assert converted.pts is not None and converted.time_base is not None
        base = Fraction(converted.time_base.numerator, converted.time_base.denominator)
        pixels = pixels_of(converted, space, self.clip)
        alpha = None
        if self.clip.transparent:
            alpha = pixels[..., 3].copy()
            pixels = fill_transparent(pixels[..., :3].copy(), alpha)
        duration = converted.duration * base or 1 / self.clip.rate
        return Frame(np.ascontiguousarray(pixels), converted.pts * base, duration, alpha)


def _decoder_of(stream: Any) -> Any:
    transparent = any(key.lower() == "alpha_mode" for key in stream.metadata)
    name = ALPHA_DECODERS.get(stream.codec_context.name) if transparent else None
    return av.CodecContext.create(name, "r") if name else stream.codec_context
