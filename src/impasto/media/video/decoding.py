"""Reading a clip with PyAV: upright, in standard dynamic range, with its own timestamps."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from impasto.errors import ImpastoError
from impasto.media.picture import Size
from impasto.media.video import hdr
from impasto.media.video.clip import Clip, Excerpt, Frame
from impasto.media.video.colour import BT601, BT709, HLG, MATRICES, PQ, Colour
from impasto.media.video.filters import Filters

DEMUXERS = "mov,matroska,avi,flv,mpeg,mpegts,asf,nut,ogg,yuv4mpegpipe"
"""No playlists: whatever its name, such a file would make FFmpeg open other files and hosts."""
FULL_RANGE = 2


@contextmanager
def decoded(source: Path | BinaryIO, excerpt: Excerpt, planar: bool) -> Iterator[Clip]:
    """With `planar`, frames of even size stay in I420."""
    try:
        container = av.open(
            source,
            "r",
            container_options={"format_whitelist": DEMUXERS},
        )
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise ImpastoError("not a clip that Impasto can read, or a truncated one") from error
    with container:
        yield _Decoder(container, excerpt, planar, seekable=isinstance(source, Path)).clip


class _Decoder:
    def __init__(self, container: Any, excerpt: Excerpt, planar: bool, seekable: bool) -> None:
        self.container, self.excerpt = container, excerpt
        self.stream = stream = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise ImpastoError("this file has no video that Impasto can decode")
        # Frame threads would hold frames back, which a live source cannot afford.
        stream.codec_context.thread_type = "AUTO" if seekable else "SLICE"
        self.origin = Fraction(container.start_time or 0, av.time_base)
        self.length = container.duration / av.time_base if container.duration and seekable else None
        rate = Fraction(stream.guessed_rate or stream.average_rate or 25)
        tracks = [*container.streams.audio, *container.streams.subtitles]
        self.clip = clip = Clip(
            iter(()), (0, 0), Fraction(stream.time_base), rate, live=not seekable
        )
        clip.tracks = [track for track in tracks if track.codec_context is not None]
        clip.seconds = excerpt.seconds(self.length)
        if excerpt.start and seekable:
            self._seek(self.origin + excerpt.begin)

        frames = self._decode()
        first = next(frames, None)
        if first is None:
            raise ImpastoError(f"it has no frames from {excerpt.start:g} s on")
        turns = _turns(first)
        sideways = any(step.startswith("transpose") for step in turns)
        upright = (first.height, first.width) if sideways else (first.width, first.height)
        clip.size = excerpt.size(upright)
        clip.pixel_aspect = Fraction(stream.sample_aspect_ratio or 1) ** (-1 if sideways else 1)
        clip.colour = Colour() if _is_hdr(first) or first.format.is_rgb else _colour(first)
        clip.planar = planar and not (clip.size[0] % 2 or clip.size[1] % 2)
        stored = (clip.size[1], clip.size[0]) if sideways else clip.size
        clip.frames = self._convert(chain([first], frames), stored, turns)

    def _seek(self, time: Fraction) -> None:
        # In a transport stream a seek lands on any frame, so leave room for a key frame to come.
        early = 10 if self.container.format.name in ("mpegts", "mpeg") else 0
        if time - early > self.origin:
            self.container.seek(int((time - early) / self.stream.time_base), stream=self.stream)

    def _decode(self) -> Iterator[av.VideoFrame]:
        """The excerpt's frames, with times that start near 0 and always rise."""
        clip, excerpt = self.clip, self.excerpt
        shift = round((self.origin + excerpt.begin) / clip.time_base)
        usual = max(round(1 / (clip.rate * clip.time_base)), 1)
        latest, reached, last, finished = Fraction(0), Fraction(0), None, False
        try:
            for packet in self.container.demux():
                time = (
                    reached if packet.pts is None else packet.pts * packet.time_base - self.origin
                )
                reached = max(reached, time + (packet.duration or 0) * packet.time_base)
                if packet.stream in clip.tracks:
                    self._keep(packet, time)
                elif packet.stream is self.stream and not finished:
                    for frame in packet.decode():
                        stamp = frame.best_effort_timestamp
                        frame.duration, frame.time_base = frame.duration or usual, clip.time_base
                        if last is not None and (stamp is None or stamp <= last):
                            stamp = last + frame.duration
                        last = stamp = stamp or 0
                        latest = stamp * clip.time_base - self.origin
                        finished = finished or excerpt.is_over(latest)
                        if stamp >= shift and not finished:
                            if frame.is_corrupt:
                                raise ImpastoError(f"damaged at {float(latest):.1f} s")
                            frame.pts = stamp - shift
                            yield frame
                # Sound may be stored a little later than the frames that it goes with.
                if finished and (not clip.tracks or excerpt.is_over(time - 2)):
                    return
        except av.FFmpegError as error:
            raise ImpastoError(f"damaged at {float(latest):.1f} s ({error.strerror})") from error
        # Matroska counts its length from 0, and the other containers from their first frame.
        slack = max(0.25, 2 / float(clip.rate)) + max(float(self.origin), 0)
        if self.length and last is not None and not finished and reached < self.length - slack:
            raise ImpastoError(f"truncated: it ends at {float(reached):.1f} of {self.length:.1f} s")

    def _keep(self, packet: Any, time: Fraction) -> None:
        excerpt = self.excerpt
        if packet.pts is None or excerpt.is_over(time) or (excerpt.start and time < excerpt.begin):
            return
        shift = round((self.origin + excerpt.begin) / packet.time_base)
        packet.dts = (packet.pts if packet.dts is None else packet.dts) - shift
        packet.pts -= shift
        self.clip.packets.append(packet)

    def _convert(
        self, frames: Iterator[av.VideoFrame], size: Size, turns: list[str]
    ) -> Iterator[Frame]:
        filters, clip = None, self.clip
        for frame in chain(frames, [None]):
            ready: list[av.VideoFrame] = []
            if filters and (frame is None or not filters.fits(frame)):
                ready, filters = list(filters(None)), None
            if frame is not None:
                filters = filters or Filters(frame, [*self._steps(frame, size), *turns])
                ready += filters(frame)
            for done in ready:
                assert done.pts is not None and done.time_base is not None
                base = Fraction(done.time_base.numerator, done.time_base.denominator)
                pixels = np.ascontiguousarray(done.to_ndarray())
                yield Frame(pixels, done.pts * base, done.duration * base or 1 / clip.rate)

    def _steps(self, frame: av.VideoFrame, size: Size) -> list[str]:
        options = [f"{size[0]}:{size[1]}:flags=bicubic+accurate_rnd+full_chroma_int"]
        if not frame.format.is_rgb:
            options.append(_colour(frame).scale_options("in"))
        steps = ["bwdif=mode=send_frame"] if frame.interlaced_frame else []
        if _is_hdr(frame):
            table = hdr.table(frame.color_trc).as_posix()
            steps += ["scale=" + ":".join(options), "format=gbrp10le", f"lut3d=file='{table}'"]
            options = ["flags=bicubic"]
        if self.clip.planar:
            options.append(self.clip.colour.scale_options("out"))
        layout = "yuv420p" if self.clip.planar else "rgb24"
        return [*steps, "scale=" + ":".join(options), f"format={layout}"]


def _is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (PQ, HLG)


def _colour(frame: av.VideoFrame) -> Colour:
    """A clip that names no matrix is read as players read it: by its size."""
    guess = BT709 if frame.width >= 1280 or frame.height > 576 else BT601
    matrix = frame.colorspace if frame.colorspace in MATRICES else guess
    return Colour(matrix, frame.color_range == FULL_RANGE, frame.color_trc, frame.color_primaries)


def _turns(frame: av.VideoFrame) -> list[str]:
    """The filters that do what the display matrix asks of a player, mirroring too."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    sideways = abs(b) > abs(a)
    across, down = (c, b) if sideways else (a, d)
    return ["transpose=cclock_flip"] * sideways + ["hflip"] * (across < 0) + ["vflip"] * (down < 0)
