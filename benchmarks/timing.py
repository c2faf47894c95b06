"""What the benchmarks share: timing in turns, peak memory, and a name for the hardware."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch

IMPASTO = (sys.executable, "-m", "impasto")


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return (
        f"{names[0] if names else platform.processor()} "
        f"({torch.backends.cpu.get_cpu_capability()}), {torch.get_num_threads()} threads{gpu}, "
        f"torch {torch.__version__}"
    )


def in_turns(contenders: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Median seconds of each, after one round to warm up. Turns share out any drift in speed."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            began = time.perf_counter()
            contender()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def process(*command: object) -> tuple[float, float]:
    """Seconds and peak gigabytes of a command."""
    # A child starts out with its parent's peak, so a small process in between launches it.
    launcher = (
        "import resource, subprocess as s, sys, time; began = time.perf_counter();"
        "s.run(sys.argv[1:], check=True, stdout=s.DEVNULL);"
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-c", launcher, *map(str, command)])
    seconds, peak = map(float, printed.split())
    return seconds, peak * (1 if os.uname().sysname == "Darwin" else 1024) / 1e9
