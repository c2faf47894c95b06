"""Where networks run, and in what precision."""

import os
import shutil
import sysconfig
import threading
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path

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
    """Whether this build of torch has kernels that run on `device`.

    Machine code runs on later cards of its own generation, and PTX on all later cards.
    """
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
    """A lock to hold around all work on `device`. Only MPS needs one, as it is not thread-safe."""
    return _MPS_LOCK if device.type == "mps" else nullcontext()


def preferred_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """bfloat16 if the hardware computes in it and `precision` allows, and else float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "cpu" and _cpu_has_bfloat16()
    return torch.bfloat16 if native and precision != "full" else torch.float32


def _cpu_has_bfloat16() -> bool:
    """The CPU must have the instructions, and torch and oneDNN must be set to use them."""
    uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    if not (uses_avx512 and torch.backends.mkldnn.is_available()):
        return False
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def can_compile() -> bool:
    """Whether there is Triton, with the C compiler and the Python.h that it needs."""
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    header = Path(sysconfig.get_path("include"), "Python.h")
    return bool(find_spec("triton")) and any(map(shutil.which, compilers)) and header.is_file()
