"""Where networks run, and in what precision."""

import os

import torch

from impasto.errors import ImpastoError


def choose_device(name: str) -> torch.device:
    """The device called `name`, or for "auto" the fastest that this machine has."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    if name == "auto":
        return torch.device(present[0])
    kind, _, index = name.lower().partition(":")
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        raise ImpastoError(f"no device {name!r} here; this machine has: {', '.join(present)}")
    return torch.device(kind, int(index)) if index and kind != "cpu" else torch.device(kind)


def reading_threads(device: torch.device) -> int:
    """Threads to read pictures for a network on `device`. A CPU needs its cores for the network."""
    return 1 if device.type == "cpu" else min(os.cpu_count() or 1, 16)


def quick_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it; elsewhere it is emulated, and slow."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
