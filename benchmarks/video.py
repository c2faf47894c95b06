"""Video from file to file beside AST's bare network, its flicker, and its memory.

python benchmarks/video.py speed|flicker|memory CLIP... [--frames 72] [--size 1920]
"""

import argparse
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from ast_baseline import ast_network
from timing import IMPASTO, hardware, in_turns, process

import impasto
from impasto.evaluation.flicker import frame_scores
from impasto.media.video.clip import Excerpt, Frame
from impasto.media.video.sources import open_clip


def first_frames(source: Path, count: int, side: int) -> list[Frame]:
    with open_clip(source, Excerpt(long_side=side)) as clip:
        return list(islice(clip.frames, count))


def speed(sources: list[Path], target: Path, count: int, side: int) -> None:
    painter = impasto.Painter(size=side)
    ast = ast_network().to(painter.pipeline.device)
    batch = torch.rand(1, 3, side * 9 // 16, side, device=painter.pipeline.device)
    with torch.inference_mode():
        (baseline,) = in_turns({"AST": partial(ast, batch)}, rounds=1).values()
    print(f"{'AST, 16:9':32} {1 / baseline:6.2f} frames/s")
    for source in sources:
        frames = first_frames(source, count, side)
        duration = float(frames[-1].time) + 0.001
        paint = partial(painter.paint_file, source, target, duration=duration, force=True)
        (seconds,) = in_turns({"file to file": paint}, rounds=1).values()
        rate = len(frames) / seconds
        print(f"{source.name:32} {rate:6.2f} frames/s {rate * baseline:5.1f}x")


def memory(sources: list[Path], target: Path, count: int, side: int) -> None:
    for source in sources:
        with open_clip(source, Excerpt()) as clip:
            rate = clip.rate
        for frames in (count, 10 * count):
            options = "--size", side, "--duration", float(frames / rate), "--force"
            _, peak = process(*IMPASTO, "paint", source, "-o", target, *options)
            print(f"{source.name:32} {frames:5} frames {peak:.2f} GB")


def flicker(sources: list[Path], target: Path, count: int, side: int) -> None:
    """Warp error and sharpness, and each as a share of that with no steadying."""
    for source in sources:
        frames = [frame.pixels for frame in first_frames(source, count, side)]
        results = [impasto.Painter(steady=steady).stream(frames) for steady in (True, False)]
        steady, loose = frame_scores(frames, results).mean(0)
        error, sharpness = steady / loose
        print(
            f"{source.name:32} warp error {steady[0]:.2f}, {error:.2f}x; "
            f"sharpness {steady[1]:.1f}, {sharpness:.2f}x"
        )


if __name__ == "__main__":
    parts = {"speed": speed, "flicker": flicker, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--frames", type=int, default=72)
    parser.add_argument("--size", type=int, default=1920)
    given = parser.parse_args()
    print(hardware())
    with TemporaryDirectory() as scratch:
        parts[given.part](given.clips, Path(scratch, "out.mp4"), given.frames, given.size)
