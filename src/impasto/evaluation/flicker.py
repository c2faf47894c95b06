"""Flicker as warp error, and the sharpness that a smoother could trade for it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path

import numpy as np

from impasto.datasets.folders import Sources, files_in
from impasto.errors import ImpastoError, errors_about
from impasto.evaluation.results import Results, mismatch_notes, read_methods
from impasto.evaluation.scores import Table, bootstrap
from impasto.media.formats import CLIP_SUFFIXES
from impasto.media.picture import resize
from impasto.media.video.clip import Excerpt
from impasto.media.video.sources import open_clip
from impasto.opencv import cv2
from impasto.painting.video.motion import within_frame
from impasto.painting.warping import warp_array
from impasto.paths import AnyPath
from impasto.progress import Report, ignore

SUFFIXES = {*CLIP_SUFFIXES, ".gif", ".webp"}
BLOCK_FRAMES = 8
"""Neighbouring frames are alike, so the bootstrap draws them in blocks of this many."""
MIN_VISIBLE_SHARE = 0.5
"""Two frames that have less of the picture in common lie on either side of a cut."""
RELATIVE_FLOW_TOLERANCE = 0.01
ABSOLUTE_FLOW_TOLERANCE = 0.5
"""The forward-backward consistency check's two constants, from Sundaram et al., ECCV 2010."""


def flicker(results: Results, clips: AnyPath, *, report: Report = ignore) -> Table:
    """Warp error and sharpness of painted clips, each against the one of `clips` with its name."""
    methods = read_methods(results, SUFFIXES)
    sources = Sources(files_in(clips, SUFFIXES), clips)
    rows = {}
    for name, paths in methods.items():
        scores = []
        blocks = []
        for path in paths:
            clip_scores = _score_clip(sources.of(path), path)
            scores.append(clip_scores)
            blocks += [(path, frame // BLOCK_FRAMES) for frame in range(len(clip_scores))]
            report(len(scores) / len(paths), name)
        if not blocks:
            raise ImpastoError(f"no two frames in a row of {name} show the same scene")
        warp_errors, sharpnesses = np.concatenate(scores).T
        rows[name] = {
            "warp error": bootstrap(warp_errors, blocks),
            "sharpness": bootstrap(sharpnesses, blocks),
        }
    notes = ["In levels of 255. Less warp error is better, unless it is bought with sharpness."]
    return Table("Flicker", rows, notes + mismatch_notes(methods))


def _score_clip(source: Path, result: Path) -> np.ndarray:
    """`frame_scores` of one result's file: (pairs of frames, 2)."""
    with open_clip(result, Excerpt()) as painted, open_clip(source, Excerpt()) as unpainted:
        source_frames = (resize(frame.pixels, painted.size) for frame in unpainted.frames)
        painted_frames = (frame.pixels for frame in painted.frames)
        with errors_about(result):
            return frame_scores(source_frames, [painted_frames])[:, 0]


def frame_scores(
    source: Iterable[np.ndarray], results: Sequence[Iterable[np.ndarray]]
) -> np.ndarray:
    """Warp error and sharpness of each result, (pairs of frames, results, 2).

    Pairs with less than half of the picture in common are cuts, and are left out.
    """
    rows = []
    for previous_frames, frames in pairwise(zip_longest(source, *results)):
        if any(frame is None for frame in frames):
            raise ImpastoError("the result and its source have different numbers of frames")
        flow, visible = reference_flow(previous_frames[0], frames[0])
        if visible.mean() < MIN_VISIBLE_SHARE:
            continue
        row = []
        for previous, current in zip(previous_frames[1:], frames[1:], strict=True):
            row.append((warp_error(previous, current, flow, visible), sharpness(current)))
        rows.append(row)
    return np.reshape(rows, (-1, len(results), 2))


def reference_flow(previous: np.ndarray, current: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The backward optical flow between two RGB frames, and which pixels both of them show.

    The flow is DIS at full size, (height, width, 2) in pixels. A pixel is visible if it stays
    within the frame and passes the forward-backward consistency check.
    """
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    previous_grey = cv2.cvtColor(previous, cv2.COLOR_RGB2GRAY)
    current_grey = cv2.cvtColor(current, cv2.COLOR_RGB2GRAY)
    backward = estimator.calc(current_grey, previous_grey, None)  # type: ignore[call-overload]
    forward = estimator.calc(previous_grey, current_grey, None)  # type: ignore[call-overload]
    forward = warp_array(forward, backward)
    squared_error = np.square(backward + forward).sum(axis=2)
    squared_length = (np.square(backward) + np.square(forward)).sum(axis=2)
    tolerance = RELATIVE_FLOW_TOLERANCE * squared_length + ABSOLUTE_FLOW_TOLERANCE
    return backward, (squared_error < tolerance) & within_frame(backward)


def warp_error(
    previous: np.ndarray, current: np.ndarray, flow: np.ndarray, visible: np.ndarray
) -> float:
    """Mean absolute difference, in levels of 255, between a frame and the last warped onto it."""
    warped = warp_array(previous.astype(np.float32), flow)
    return float(np.abs(warped - current)[visible].mean())


def sharpness(frame: np.ndarray) -> float:
    """Mean absolute Laplacian of an RGB frame's luminance."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    return float(np.abs(cv2.Laplacian(grey, cv2.CV_32F)).mean())
