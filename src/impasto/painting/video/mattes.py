"""A clip's subject as a matte that follows it."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from impasto.masks.options import MaskOptions
from impasto.masks.subject import SubjectFinder
from impasto.media.files import refuse_input
from impasto.media.sequences import files_of, is_pattern
from impasto.media.tensors import to_bytes
from impasto.media.video.clip import Excerpt
from impasto.media.video.sequence_writer import SequenceWriter
from impasto.media.video.sources import open_clip
from impasto.painting.matting import Matte
from impasto.painting.protection import subject_in
from impasto.painting.regions import Regions
from impasto.painting.video.files import record, record_sequence, stamp_of
from impasto.painting.video.motion import Motion
from impasto.painting.video.tracking import SUBJECT_INTERVAL, TrackedMap
from impasto.progress import Report, ignore

QUALITY = 95
"""A high quality for the encoder, as compression would blur a matte's edge."""


class MatteMaker:
    """Gives each frame's matte as grey RGB: the one that `only` would use."""

    needs_motion = True

    def __init__(self, finder: SubjectFinder) -> None:
        self.device = finder.classifier.device
        self.subject = TrackedMap(lambda rgb: subject_in(rgb, finder), SUBJECT_INTERVAL)

    def __call__(
        self,
        rgb: Tensor,
        motion: Motion | None,
        second: float,
        mask: np.ndarray | None,
        report: Report,
    ) -> Tensor:
        flow = None if motion is None else motion.flow
        matte = Matte(rgb, Regions(self.subject(rgb, flow))).whole(rgb)
        return torch.stack([to_bytes(matte * 255)] * 3, 2)


def write_matte(
    source: str | PathLike[str],
    target: str | PathLike[str],
    *,
    fps: float | None = None,
    force: bool = False,
    report: Report = ignore,
    **options: Any,
) -> None:
    """Write a matte as a clip or an image sequence. The options are `MaskOptions`' fields."""
    source = Path(source)
    target = Path(target)
    chosen = MaskOptions(**options)
    refuse_input(files_of(target), *files_of(source))
    maker = MatteMaker(SubjectFinder(chosen))
    excerpt = Excerpt(rate=fps)
    with open_clip(source, excerpt) as clip:
        clip.sounds = []
        clip.subtitles = []
        clip.transparent = False
        clip.frames = (replace(frame, alpha=None) for frame in clip.frames)
        if is_pattern(target):
            job = repr((chosen, excerpt, stamp_of(source)))
            writer = SequenceWriter(target, clip, job, None, force)
            record_sequence(maker, clip, writer, report, source)
        else:
            record(maker, clip, target, force, report, source, quality=QUALITY)
