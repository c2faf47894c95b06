"""Flicker as warp error, and the sharpness that a smoother could trade for it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path

import numpy as np

from impasto.datasets.folders import Place, Sources, files_in
from impasto.errors import ImpastoError, naming
from impasto.evaluation.results import Results, read_methods, unequal
from impasto.evaluation.scores import Table, bootstrap
from impasto.media.formats import CLIP_SUFFIXES
from impasto.media.picture import resize
from impasto.media.video.clip import Excerpt
from impasto.media.video.sources import open_clip
from impasto.opencv import cv2
from impasto.painting.video.motion import follow, within_frame
from impasto.progress import Report, ignore

SUFFIXES = {*CLIP_SUFFIXES, ".gif", ".webp"}
RUN = 8
"""Neighbouring frames are alike, so the bootstrap draws them in runs of this many."""


def flicker(results: Results, clips: Place, *, report: Report = ignore) -> Table:
    """Warp error and sharpness of painted clips, each against the one of `clips` with its name."""
    methods, sources = read_methods(results, SUFFIXES), Sources(files_in(clips, SUFFIXES), clips)
    rows = {}
    for name, paths in methods.items():
        parts = []
        for path in paths:
            parts.append(_of_files(sources.of(path), path))
            report(len(parts) / len(paths), name)
        runs = [(clip, row // RUN) for clip, part in enumerate(parts) for row in range(len(part))]
        if not runs:
            raise ImpastoError(f"no two frames in a row of {name} show the same scene")
        errors, sharp = np.concatenate(parts).T
        rows[name] = {"warp error": bootstrap(errors, runs), "sharpness": bootstrap(sharp, runs)}
    notes = ["In levels of 255. Less warp error is better, unless it is bought with sharpness."]
    return Table("Flicker", rows, notes + unequal(methods))


def _of_files(source: Path, result: Path) -> np.ndarray:
    with open_clip(result, Excerpt()) as painted, open_clip(source, Excerpt()) as plain:
        frames = (resize(frame.pixels, painted.size) for frame in plain.frames)
        with naming(result):
            return frame_scores(frames, [(frame.pixels for frame in painted.frames)])[:, 0]


def frame_scores(
    source: Iterable[np.ndarray], results: Sequence[Iterable[np.ndarray]]
) -> np.ndarray:
    """Warp error and sharpness of each result, (pairs of frames, results, 2).

    Pairs with less than half of the picture in common are cuts, and are left out.
    """
    rows = []
    for (before, *old), (now, *new) in pairwise(zip_longest(source, *results)):
        if any(frame is None for frame in (now, *new)):
            raise ImpastoError("the result and its source have different numbers of frames")
        flow, visible = true_motion(before, now)
        if visible.mean() >= 0.5:
            pairs = zip(old, new, strict=True)
            rows.append([(warp_error(a, b, flow, visible), sharpness(b)) for a, b in pairs])
    return np.reshape(rows, (-1, len(results), 2))


def true_motion(before: np.ndarray, now: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Full-size DIS flow back from `now`, and the pixels that both RGB frames show.

    A pixel is visible if the two directions of flow agree on it (Sundaram et al., ECCV 2010).
    """
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    old, new = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (before, now))
    back, forth = (finder.calc(*pair, None) for pair in ((new, old), (old, new)))  # type: ignore[call-overload]
    forth = follow(forth, back)
    gap, length = np.square(back + forth).sum(2), (np.square(back) + np.square(forth)).sum(2)
    return back, (gap < 0.01 * length + 0.5) & within_frame(back)


def warp_error(before: np.ndarray, now: np.ndarray, flow: np.ndarray, visible: np.ndarray) -> float:
    """Mean absolute difference, in levels of 255, between a frame and the last moved onto it."""
    return float(np.abs(follow(before.astype(np.float32), flow) - now)[visible].mean())


def sharpness(frame: np.ndarray) -> float:
    """Mean absolute Laplacian of an RGB frame's luminance."""
    return float(np.abs(cv2.Laplacian(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.CV_32F)).mean())
