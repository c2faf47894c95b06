"""Where networks run, and in what precision."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext

import torch

from impasto.errors import ImpastoError

_MPS_LOCK = threading.RLock()


def choose_device(name: str) -> torch.device:
    """The device called `name`, or for "auto" the fastest that this machine has."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    if name == "auto":
        return next(device for device in map(torch.device, present) if _has_kernels(device))
    kind, _, index = name.lower().partition(":")
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        raise ImpastoError(f"no device {name!r} here; this machine has: {', '.join(present)}")
    device = torch.device(kind, int(index)) if index and kind != "cpu" else torch.device(kind)
    if not _has_kernels(device):
        raise ImpastoError(f"this build of torch has no kernels for {name}; use --device cpu")
    return device


def _has_kernels(device: torch.device) -> bool:
    """Machine code runs on later cards of its generation, and PTX on all later cards."""
    if device.type != "cuda" or torch.version.hip:
        return True
    major, minor = torch.cuda.get_device_capability(device)
    for target in torch.cuda.get_arch_list():
        kind, _, number = target.partition("_")
        built = divmod(int(number.rstrip("af")), 10)
        if built <= (major, minor) and (kind == "compute" or built[0] == major):
            return True
    return False


def exclusive(device: torch.device) -> AbstractContextManager[object]:
    """To hold around all work on `device`. torch's MPS backend is not safe among threads."""
    return _MPS_LOCK if device.type == "mps" else nullcontext()


def reading_threads(device: torch.device) -> int:
    """Threads to read pictures for a network on `device`. A CPU needs its cores for the network."""
    return 1 if device.type == "cpu" else min(os.cpu_count() or 1, 16)


def quick_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """bfloat16 where the hardware computes in it; elsewhere it is emulated, and slow."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and precision != "full" else torch.float32
