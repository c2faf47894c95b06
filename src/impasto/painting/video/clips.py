"""Painting a whole clip: decoding, flow, painting and encoding, all at once."""

import os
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

from impasto.errors import naming
from impasto.media.tensors import to_tensor
from impasto.media.video.clip import Clip, Frame
from impasto.media.video.colour import PlanarCodec
from impasto.networks.devices import exclusive
from impasto.overlap import ahead, behind, mapped
from impasto.painting.video.motion import Motion, glimpse, motion_between
from impasto.progress import Report

DEPTH = 3
"""Frames that wait between two stages."""
Glimpsed = tuple[Frame, np.ndarray | None, np.ndarray | None]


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
    ) -> Tensor: ...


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
        glimpsed = _glimpsed(clip, painter.needs_motion, source)
        moving: Iterator[tuple[Frame, Motion | None]] = map(_with_motion, glimpsed)
        if not clip.live:
            threads = min(max((os.cpu_count() or 1) // 2, 1), 8)
            decoded = stages.enter_context(closing(ahead(glimpsed, DEPTH)))
            moving = stages.enter_context(closing(mapped(_with_motion, decoded, threads)))
            show = stages.enter_context(behind(show, DEPTH))
        for frame, motion in moving:
            with naming(source), exclusive(device):
                pixels = to_tensor(frame.pixels, device)
                rgb = codec.to_rgb(pixels) if codec else pixels
                pixels = painter(
                    rgb, motion, float(frame.time), frame.mask, partial(progress.within, frame)
                )
                pixels = (codec.to_planes(pixels) if codec else pixels).cpu()
            show(replace(frame, pixels=pixels.numpy()))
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
