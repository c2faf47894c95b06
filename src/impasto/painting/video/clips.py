"""Painting a whole clip: decoding, flow, painting and encoding, all at once."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from impasto.errors import ImpastoError, cause_of, naming
from impasto.media.files import unused_name, written_atomically
from impasto.media.formats import ANIMATION_CONTAINERS, clip_container
from impasto.media.tensors import to_tensor
from impasto.media.video.clip import Clip, Excerpt, Frame
from impasto.media.video.colour import PlanarCodec
from impasto.media.video.encoding import ClipWriter
from impasto.media.video.sources import open_clip
from impasto.networks.devices import exclusive
from impasto.overlap import ahead, behind, mapped
from impasto.painting.video.frames import FramePainter
from impasto.painting.video.motion import Motion, glimpse, motion_between
from impasto.progress import Report

DEPTH = 3
"""Frames that wait between two stages."""
Glimpsed = tuple[Frame, np.ndarray | None, np.ndarray | None]


def paint_clip_file(
    painter: FramePainter, source: Path, target: Path, excerpt: Excerpt, force: bool, report: Report
) -> None:
    container = clip_container(target)
    planar = painter.method.device.type != "cpu" and container not in ANIMATION_CONTAINERS.values()
    with open_clip(source, excerpt, planar) as clip:
        record(painter, clip, target, force, report, source)


def record(
    painter: FramePainter, clip: Clip, target: Path, force: bool, report: Report, source: Path | str
) -> None:
    """Paint into a file. Whatever stops it, what is done is kept under another name."""
    with written_atomically(target, force=force) as draft:
        writer = ClipWriter(draft, clip_container(target), clip)
        try:
            paint_clip(painter, clip, writer.write, report, source)
            if not writer.count:
                raise ImpastoError("it has no frames in that stretch", source)
        except OSError:
            # The source's own are `ImpastoError`s by now, so it is the draft that failed.
            writer.abandon()
            raise
        except (KeyboardInterrupt, Exception) as stop:
            writer.close(whole=False)
            if not writer.count:
                raise
            note = f"the finished part is in {draft.replace(unused_name(target, 'partial'))}"
            if isinstance(stop, KeyboardInterrupt):
                raise KeyboardInterrupt(note) from None
            raise ImpastoError(f"{cause_of(stop)}; {note}", source) from stop
        writer.close(whole=True)


def paint_clip(
    painter: FramePainter,
    clip: Clip,
    show: Callable[[Frame], None],
    report: Report,
    source: Path | str,
) -> None:
    """Paint each frame and pass it to `show`. A live clip is never read ahead, which would lag."""
    device = painter.method.device
    codec = PlanarCodec(clip.colour, device) if clip.planar else None
    began = time.perf_counter()
    with ExitStack() as stages:
        glimpsed = _glimpsed(clip, painter.options.steady, source)
        moving: Iterator[tuple[Frame, Motion | None]] = map(_with_motion, glimpsed)
        if not clip.live:
            threads = min(max((os.cpu_count() or 1) // 2, 1), 8)
            decoded = stages.enter_context(closing(ahead(glimpsed, DEPTH)))
            moving = stages.enter_context(closing(mapped(_with_motion, decoded, threads)))
            show = stages.enter_context(behind(show, DEPTH))
        for count, (frame, motion) in enumerate(moving, 1):
            with naming(source), exclusive(device):
                pixels = to_tensor(frame.pixels, device)
                pixels = painter(codec.to_rgb(pixels) if codec else pixels, motion)
                pixels = (codec.to_planes(pixels) if codec else pixels).cpu()
            show(replace(frame, pixels=pixels.numpy()))
            done = float(frame.time + frame.duration) / clip.seconds if clip.seconds else 0
            report(min(done, 1), f"{count / (time.perf_counter() - began):.1f} frames/s")


def _glimpsed(clip: Clip, steady: bool, source: Path | str) -> Iterator[Glimpsed]:
    now = None
    with naming(source):
        for frame in clip.frames:
            # The first rows of I420 are its luma.
            before, now = now, glimpse(frame.pixels[: clip.size[1]]) if steady else None
            yield frame, before, now


def _with_motion(item: Glimpsed) -> tuple[Frame, Motion | None]:
    frame, before, now = item
    return frame, None if now is None else motion_between(before, now)
