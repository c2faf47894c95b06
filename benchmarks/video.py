"""Video from file to file, its memory, and its flicker.

python benchmarks/video.py CLIP [MORE_CLIPS...] [--frames 16] [--size 1920]

Speed is measured on the first clip, memory on the last, and flicker on all.
"""

import argparse
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import IMPASTO, hardware, in_turns, process

import impasto
from impasto.evaluation.flicker import frame_scores
from impasto.media.video.clip import Excerpt
from impasto.media.video.encoding import ClipWriter
from impasto.media.video.sources import open_clip

FLICKER_FRAMES, FLICKER_SIDE = 36, 640


def frames_of(source: Path, count: int, side: int) -> tuple[list[np.ndarray], float]:
    """The first frames, and how long they last."""
    with open_clip(source, Excerpt(long_side=side)) as clip:
        frames = list(islice(clip.frames, count))
    return [frame.pixels for frame in frames], float(frames[-1].time) + 0.001


def speed(source: Path, target: Path, count: int, side: int) -> None:
    (frames, seconds), painter = frames_of(source, count, side), impasto.Painter(size=side)

    def copy() -> None:
        with open_clip(source, Excerpt(0, seconds, side), planar=True) as clip:
            writer = ClipWriter(target, "mp4", clip)
            for frame in clip.frames:
                writer.write(frame)
            writer.close(whole=True)

    times = in_turns(
        {
            "painting alone": lambda: [painter(frame) for frame in frames],
            "decode and encode alone": copy,
            "file to file": lambda: painter.paint_file(
                source, target, duration=seconds, force=True
            ),
        },
        rounds=2,
    )
    for name, spent in times.items():
        ratio = spent / times["painting alone"]
        print(f"{name:24} {len(frames) / spent:6.2f} frames/s, {ratio:.2f}x the painting time")


def memory(source: Path, target: Path) -> None:
    with open_clip(source, Excerpt()) as clip:
        whole = clip.seconds
    for seconds in (whole / 10, whole):
        options = "--size", 480, "--duration", seconds, "--force"
        _, peak = process(*IMPASTO, "paint", source, "-o", target, *options)
        print(f"{seconds:5.1f} s: {peak:.3f} GB")


def steadiness(source: Path) -> None:
    frames, _ = frames_of(source, FLICKER_FRAMES, FLICKER_SIDE)
    results = [impasto.Painter(steady=steady).stream(frames) for steady in (True, False)]
    steady, loose = frame_scores(frames, results).mean(0)
    error, sharp = steady / loose
    print(f"{source.name:32} warp error {steady[0]:.1f}, {error:.2f}x; sharpness {sharp:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--frames", type=int, default=16)
    parser.add_argument("--size", type=int, default=1920)
    given = parser.parse_args()
    print(hardware())
    with TemporaryDirectory() as scratch:
        speed(given.clips[0], Path(scratch, "out.mp4"), given.frames, given.size)
        memory(given.clips[-1], Path(scratch, "out.mp4"))
    for path in given.clips:
        steadiness(path)
