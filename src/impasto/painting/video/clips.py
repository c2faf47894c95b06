"""Painting a whole clip: decoding, flow, painting, finishing and encoding, all at once."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from impasto.devices import exclusive
from impasto.errors import errors_about
from impasto.media.tensors import start_download, to_tensor
from impasto.media.video.clip import Clip, Frame
from impasto.media.video.colour import PlanarCodec
from impasto.overlap import in_background, prefetch, thread_map
from impasto.painting.video.motion import Motion, MotionTracker
from impasto.progress import Report
from impasto.threads import helper_threads

QUEUE_DEPTH = 3
"""Frames that wait between two stages."""

MadeFrame = Tensor | Callable[[], Tensor]
"""A frame, or the rest of the work on it. That may be done in another thread, but in order."""


class FrameMaker(Protocol):
    """Makes a result's frame from a source's: `FramePainter` says how."""

    device: torch.device
    needs_motion: bool

    def __call__(
        self,
        rgb: Tensor,
        motion: Motion | None,
        second: float,
        mask: np.ndarray | None,
        report: Report,
    ) -> MadeFrame: ...


def completed(made: MadeFrame) -> Tensor:
    return made if isinstance(made, Tensor) else made()


def paint_clip(
    painter: FrameMaker,
    clip: Clip,
    show: Callable[[Frame], None],
    report: Report,
    source: Path | str,
) -> None:
    """Paint each frame and pass it to `show`. A live clip is never read ahead, which would lag."""
    device = painter.device
    codec = PlanarCodec(clip.colour, device) if clip.planar else None
    progress = ClipProgress(report, clip.seconds)

    with ExitStack() as stages:

        def as_stage(work: Callable[..., None]) -> Callable[..., None]:
            return work if clip.live else stages.enter_context(in_background(work, QUEUE_DEPTH))

        @as_stage
        def deliver(frame: Frame, download: Callable[[], np.ndarray]) -> None:
            show(replace(frame, pixels=download()))

        @as_stage
        def complete(frame: Frame, made: MadeFrame) -> None:
            with errors_about(source), exclusive(device):
                rgb = completed(made)
                download = start_download(codec.to_planes(rgb) if codec else rgb)
            deliver(frame, download)

        searches = _motion_searches(clip, painter.needs_motion, source)
        moving: Iterator[tuple[Frame, Motion | None]] = map(_search, searches)
        if not clip.live:
            decoded = stages.enter_context(closing(prefetch(searches, QUEUE_DEPTH)))
            threads = helper_threads(device)
            moving = stages.enter_context(closing(thread_map(_search, decoded, threads)))
        for frame, motion in moving:
            with errors_about(source), exclusive(device):
                pixels = to_tensor(frame.pixels, device)
                rgb = codec.to_rgb(pixels) if codec else pixels
                within = partial(progress.within, frame)
                made = painter(rgb, motion, float(frame.time), frame.mask, within)
            complete(frame, made)
            progress.finished(frame)


class ClipProgress:
    """Reports the share of a clip that is done, with the frame rate so far as its note."""

    def __init__(self, report: Report, seconds: float | None) -> None:
        self.report = report
        self.seconds = seconds
        self.began = time.perf_counter()
        self.frames = 0
        self.share = 0.0
        self.note = ""

    def within(self, frame: Frame, share: float, note: str = "", /) -> None:
        """Report that `share` of this frame is painted. A caller can stop a slow frame here."""
        if self.seconds:
            second = float(frame.time) + share * float(frame.duration)
            # A frame's stated duration may reach past the start of the next.
            self.share = min(max(second / self.seconds, self.share), 1)
        self.report(self.share, self.note)

    def finished(self, frame: Frame) -> None:
        self.frames += 1
        self.note = f"{self.frames / (time.perf_counter() - self.began):.1f} frames/s"
        self.within(frame, 1)


def _motion_searches(
    clip: Clip, needs_motion: bool, source: Path | str
) -> Iterator[tuple[Frame, Callable[[], Motion | None] | None]]:
    """Each frame, with the search for its motion still to be run."""
    tracker = MotionTracker()
    with errors_about(source):
        for frame in clip.frames:
            yield frame, tracker.deferred(frame.pixels) if needs_motion else None


def _search(item: tuple[Frame, Callable[[], Motion | None] | None]) -> tuple[Frame, Motion | None]:
    frame, search = item
    return frame, search() if search else None
