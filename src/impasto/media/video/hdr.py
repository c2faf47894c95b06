"""Tone mapping from HLG and PQ to standard range, as a look-up table for FFmpeg."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from impasto.media.video.colour import MATRICES, PQ

NODES = 33
REFERENCE_WHITE = 203
"""Nits of a sheet of paper in HDR, by ITU-R BT.2408."""
KNEE = 0.4
"""Light up to this share of reference white is kept. What is brighter is eased under white."""
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def tone_mapped(signal: np.ndarray, transfer: int) -> np.ndarray:
    """BT.2100 RGB, (..., 3) in 0..1, as BT.709 RGB."""
    nits = _pq_nits(signal) if transfer == PQ else _hlg_nits(signal)
    light = (nits / REFERENCE_WHITE @ _TO_BT709.T).clip(0)
    # One factor for all three channels keeps hue and saturation.
    peak = np.maximum(light.max(-1, keepdims=True), KNEE)
    over = (peak - KNEE) / (1 - KNEE)
    return (light * (KNEE + (1 - KNEE) * over / (1 + over)) / peak) ** (1 / 2.2)


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    root = signal ** (1 / 78.84375)
    return 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    """On the reference display of 1,000 nits."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    _, red, blue = MATRICES[9]
    return 1000 * scene * (scene @ [red, 1 - red - blue, blue])[..., None] ** 0.2


@cache
def _folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="impasto-")


@cache
def table(transfer: int) -> Path:
    """A .cube file, which lasts as long as the process."""
    nodes = np.indices((NODES,) * 3)[::-1].reshape(3, -1).T / (NODES - 1)
    path = Path(_folder().name, f"{transfer}.cube")
    header = f"LUT_3D_SIZE {NODES}"
    np.savetxt(path, tone_mapped(nodes, transfer), "%.4f", header=header, comments="")
    return path
