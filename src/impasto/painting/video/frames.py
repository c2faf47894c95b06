"""Painting a video's frames in turn, each with the paint that is carried from the last."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor

from impasto.devices import exclusive
from impasto.masks.faces import FEATURES
from impasto.media.images import read_picture, to_source_type
from impasto.media.picture import ImageSource
from impasto.media.sizes import Size, size_of
from impasto.media.tensors import resample, start_download, to_tensor
from impasto.media.video.clip import SEQUENCE_RATE
from impasto.painting.method import FrameMethod
from impasto.painting.pipeline import Pipeline
from impasto.painting.regions import Regions
from impasto.painting.scene import Scene
from impasto.painting.video.clips import MadeFrame, completed
from impasto.painting.video.motion import Motion, MotionTracker
from impasto.painting.video.repaint import Plan, RepaintPlanner
from impasto.painting.video.steady import TemporalBlender
from impasto.painting.video.tracking import SUBJECT_INTERVAL, TrackedMap
from impasto.progress import Report, ignore
from impasto.threads import single_threaded_torch

FACE_INTERVAL = 4
"""Frames from one search for faces to the next. A cut also brings one."""


class FramePainter:
    """Give it each frame of one video, with its motion from the one before."""

    def __init__(self, pipeline: Pipeline, mask: np.ndarray | None) -> None:
        self.pipeline = pipeline
        self.options = pipeline.options
        self.device = pipeline.device
        self.needs_motion = self.options.steady
        self.mask = mask
        self.size: Size | None = None
        """The size of the last frame, if that was painted."""
        self.method: FrameMethod | None = None
        self.planner: RepaintPlanner | None = None
        self.blender = TemporalBlender()
        self.last_mask: np.ndarray | None = None
        self.subject = TrackedMap(pipeline.protection.found, SUBJECT_INTERVAL)
        self.faces = TrackedMap(pipeline.protection.faces, FACE_INTERVAL, is_soft=True)

    def __call__(
        self,
        rgb: Tensor,
        motion: Motion | None,
        second: float,
        mask: np.ndarray | None,
        report: Report = ignore,
    ) -> MadeFrame:
        """Paint (height, width, 3) bytes on the device, at this `second` of the result.

        With no `motion` the frame starts afresh. `mask` is the frame's own, if it has one.
        """
        strength = self.options.strength_at(second)
        if not strength:
            self.size = None
            return rgb
        canvas_size = self.pipeline.method.canvas(size_of(rgb))
        if self.method is None or size_of(rgb) != self.size:
            self.size = size_of(rgb)
            self.method = self.pipeline.method.for_frames(canvas_size)
            self.blender = TemporalBlender()
            motion = None
        motion = self._doubted_where_matte_changed(motion, mask)
        flow = None if motion is None else motion.flow
        self.method.advance(flow)
        subject = self.subject(rgb, flow)
        with single_threaded_torch():
            canvas = resample(rgb, canvas_size)
            drawn = self.pipeline.protection.drawn(rgb, self.mask if mask is None else mask)
            regions = Regions(subject, drawn, self.faces(canvas, flow))
            scene = Scene(rgb, canvas, regions, self.options, strength)
            make_plan = self._deferred_plan(scene, motion)
            if self.method.paints_every_frame:
                fresh = scene.finish(self.method(*scene.to_paint(), None, report))
                return partial(_planned_and_blended, scene, fresh, make_plan, self.blender)
            plan = make_plan()
            tiles = None if plan is None or plan.is_key else plan.tiles
            painted = None
            if tiles is None or tiles.any():
                painted = self.method(*scene.to_paint(), tiles, report)
        return partial(_finished, scene, painted, plan, self.blender)

    def _doubted_where_matte_changed(
        self, motion: Motion | None, mask: np.ndarray | None
    ) -> Motion | None:
        """A matte decides how a place is painted, and may move where the footage does not."""
        before = self.last_mask
        self.last_mask = mask
        if motion is None or before is None or mask is None:
            return motion
        return motion.with_masks(before, mask)

    def _deferred_plan(self, scene: Scene, motion: Motion | None) -> Callable[[], Plan | None]:
        """The making of this frame's plan. Any thread may do that, but in the frames' order."""
        if motion is None:
            self.planner = None
            return lambda: None
        planner = self.planner or RepaintPlanner(motion.before, size_of(scene.canvas))
        self.planner = planner
        if scene.regions.faces is None:
            return partial(planner, motion, None)
        features = start_download(scene.regions.faces[..., FEATURES].contiguous())
        return lambda: planner(motion, features())


def _finished(
    scene: Scene, painted: Tensor | None, plan: Plan | None, blender: TemporalBlender
) -> Tensor:
    """The work at the frame's full size, which can go on while the next canvas is painted."""
    with single_threaded_torch():
        fresh = None if painted is None else scene.finish(painted, plan.tiles if plan else None)
        return scene.composite(blender(plan, fresh))


def _planned_and_blended(
    scene: Scene, fresh: Tensor, make_plan: Callable[[], Plan | None], blender: TemporalBlender
) -> Tensor:
    """The rest of the work on a frame that was painted whole, before it had a plan."""
    with single_threaded_torch():
        return scene.composite(blender(make_plan(), fresh))


def paint_stream(
    pipeline: Pipeline, frames: Iterable[ImageSource], mask: np.ndarray | None
) -> Iterator[Any]:
    """Give each frame back painted, in its own type, before taking the next."""
    options = pipeline.options
    painter = FramePainter(pipeline, mask)
    tracker = MotionTracker()
    for index, frame in enumerate(frames):
        picture = read_picture(frame).fitted(options.frame_side)
        motion = tracker(picture.rgb) if options.steady else None
        second = index / (options.fps or SEQUENCE_RATE)
        with exclusive(pipeline.device):
            made = painter(to_tensor(picture.rgb, pipeline.device), motion, second, None)
            painted = completed(made).cpu()
        yield to_source_type(replace(picture, rgb=painted.numpy()), frame)
