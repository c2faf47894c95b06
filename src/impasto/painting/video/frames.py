"""Painting a video's frames in turn, with what each owes to the last."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from impasto.media.images import as_given, read_picture
from impasto.media.picture import ImageSource
from impasto.media.tensors import extent, resample, to_bytes, to_tensor
from impasto.media.video.clip import SEQUENCE_RATE
from impasto.networks.devices import exclusive
from impasto.painting.finish import composite, finish, to_be_painted
from impasto.painting.like.optimisation import Optimisation
from impasto.painting.pipeline import Pipeline
from impasto.painting.regions import Regions
from impasto.painting.video.motion import Motion, Tracker
from impasto.painting.video.steady import Coats, carry, in_pixels
from impasto.painting.video.tracking import SUBJECT_INTERVAL, TrackedMap
from impasto.progress import Report, ignore

FACE_INTERVAL = 4
"""Frames from one search to the next. A cut also brings one."""


class FramePainter:
    """Give it each frame of one video, with its motion from the one before."""

    def __init__(self, pipeline: Pipeline, mask: np.ndarray | None) -> None:
        self.method = pipeline.method
        self.protection = pipeline.protection
        self.options = pipeline.options
        self.device = pipeline.device
        self.needs_motion = self.options.steady
        self.mask = mask
        self.size = (0, 0)
        self.coats: Coats | None = None
        self.last: Tensor | None = None
        self.subject = TrackedMap(self.protection.found, SUBJECT_INTERVAL)
        self.faces = TrackedMap(self.protection.faces, FACE_INTERVAL)

    def __call__(
        self,
        rgb: Tensor,
        motion: Motion | None,
        second: float,
        mask: np.ndarray | None,
        report: Report = ignore,
    ) -> Tensor:
        """Bytes on the device. With no `motion` the frame starts afresh. `mask` is its own."""
        strength = self.options.strength_at(second)
        if not strength:
            self.size = (0, 0)
            return rgb
        flow = trust = None
        if motion is not None and extent(rgb) == self.size:
            flow, trust = (to_tensor(part, rgb.device) for part in (motion.flow, motion.trust))
        self.size = extent(rgb)
        canvas = resample(rgb, self.method.canvas(self.size))
        drawn = self.protection.drawn(rgb, self.mask if mask is None else mask)
        regions = Regions(self.subject(rgb, flow), drawn, self.faces(canvas, flow))
        canvas = to_be_painted(canvas, regions, self.options)
        keep = regions.keep(self.options, strength)

        if isinstance(self.method, Optimisation) and flow is not None and self.last is not None:
            start = carry(self.last.float(), in_pixels(flow, extent(canvas)))
            self.last = self.method.refine(to_bytes(start), canvas, keep, report)
        else:
            self.last = self.method(canvas, keep, report)
        painting = finish(rgb, canvas, self.last, regions, self.options, strength)
        if flow is None or trust is None or self.coats is None:
            self.coats = Coats(painting) if self.options.steady else None
        else:
            painting = self.coats(painting, flow, trust)
        return composite(rgb, painting, regions, self.options, strength)


def paint_stream(
    pipeline: Pipeline, frames: Iterable[ImageSource], mask: np.ndarray | None
) -> Iterator[Any]:
    options, painter, tracker = pipeline.options, FramePainter(pipeline, mask), Tracker()
    for index, frame in enumerate(frames):
        picture = read_picture(frame).fitted(options.frame_side)
        motion = tracker(picture.rgb) if options.steady else None
        second = index / (options.fps or SEQUENCE_RATE)
        with exclusive(pipeline.device):
            painted = painter(to_tensor(picture.rgb, pipeline.device), motion, second, None).cpu()
        yield as_given(replace(picture, rgb=painted.numpy()), frame)
