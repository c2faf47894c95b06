"""`impasto live` on a pipe of 640x360 at 24 frames a second, at that size and at one it chooses.

python benchmarks/live.py CLIP [--frames 240]

The pipe is filled as fast as it is read. The rate is that at which frames come out of the other.
"""

import argparse
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from footage import write_excerpt
from timing import IMPASTO, hardware

SIZE, RATE = (640, 360), 24
WARM_UP = 24
"""Frames that are not timed, as they wait for the process to start."""


def frame_rate(source: Path, *options: str) -> float:
    command = [*IMPASTO, "live", "-", "-o", "-", *options]
    with (
        source.open("rb") as stdin,
        subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, bufsize=0) as live,
        av.open(live.stdout, "r") as painted,
    ):
        arrivals = [time.perf_counter() for packet in painted.demux() if packet.size][WARM_UP:]
    return (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--frames", type=int, default=240)
    given = parser.parse_args()
    print(hardware())
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "in.mkv")
        write_excerpt(given.clip, path, given.frames, SIZE, RATE)
        print(f"--size 640  {frame_rate(path, '--size', '640'):5.1f} frames/s", flush=True)
        print(f"its own size {frame_rate(path):4.1f} frames/s")
