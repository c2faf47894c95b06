"""From other colour spaces to sRGB, with one tone mapping for stills and clips alike."""

from dataclasses import dataclass
from functools import cache

import numpy as np

# ITU-T H.273's numbers, which FFmpeg, HEIF's nclx and PNG's cICP share.
LINEAR, PQ, GAMMA_26, HLG = 8, 16, 17, 18

Chromaticities = tuple[float, ...]
"""x and y of white, red, green and blue."""
SRGB: Chromaticities = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
ADOBE_RGB: Chromaticities = (0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
BT2020: Chromaticities = (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046)
DISPLAY_P3: Chromaticities = (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
DCI_P3: Chromaticities = (0.314, 0.351, *DISPLAY_P3[2:])
WIDE_PRIMARIES = {9: BT2020, 11: DCI_P3, 12: DISPLAY_P3}
"""The others are near enough to sRGB's that players treat them alike."""

REFERENCE_WHITE = 203
"""Nits of a sheet of paper in HDR, by ITU-R BT.2408."""
KNEE = 0.4
"""Light up to this share of reference white is kept. What is brighter is eased under white."""


@dataclass(frozen=True)
class ColourSpace:
    """The defaults are sRGB."""

    primaries: Chromaticities = SRGB
    gamma: float | None = None
    """The power that turns the signal into light, if that is not sRGB's curve."""
    hdr_transfer: int | None = None
    """PQ or HLG."""

    @classmethod
    def from_codes(cls, primaries: int, transfer: int) -> "ColourSpace":
        if transfer in (PQ, HLG):
            chromaticities = SRGB if primaries == 1 else WIDE_PRIMARIES.get(primaries, BT2020)
            return cls(chromaticities, hdr_transfer=transfer)
        return cls(WIDE_PRIMARIES.get(primaries, SRGB), {LINEAR: 1, GAMMA_26: 2.6}.get(transfer))

    def to_srgb(self, signal: np.ndarray) -> np.ndarray:
        """RGB of (..., 3) in 0..1."""
        to_srgb_primaries = np.linalg.solve(_to_xyz(SRGB), _to_xyz(self.primaries))
        # Dividing by each row's sum makes the source's white sRGB's.
        to_srgb_primaries /= to_srgb_primaries.sum(1, keepdims=True)
        light = (self._light(signal) @ to_srgb_primaries.T).clip(0)
        if self.hdr_transfer:
            return _tone_mapped(light) ** (1 / 2.2)
        light = light.clip(max=1)
        return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)

    def _light(self, signal: np.ndarray) -> np.ndarray:
        """Linear, and 1 for white paper."""
        if self.hdr_transfer:
            nits = _pq_nits(signal) if self.hdr_transfer == PQ else _hlg_nits(signal)
            return nits / REFERENCE_WHITE
        if self.gamma:
            return signal**self.gamma
        return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


@cache
def lookup_table(space: ColourSpace, nodes: int) -> np.ndarray:
    """sRGB at (nodes ** 3, 3) even steps of the signal, with red changing fastest."""
    return space.to_srgb(np.indices((nodes,) * 3)[::-1].reshape(3, -1).T / (nodes - 1))


def _to_xyz(chromaticities: Chromaticities) -> np.ndarray:
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    white, primaries = xyz[:, 0] / y[0], xyz[:, 1:]
    return primaries * np.linalg.solve(primaries, white)


def _tone_mapped(light: np.ndarray) -> np.ndarray:
    """One factor for all three channels keeps hue and saturation."""
    peak = np.maximum(light.max(-1, keepdims=True), KNEE)
    over = (peak - KNEE) / (1 - KNEE)
    return light * (KNEE + (1 - KNEE) * over / (1 + over)) / peak


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    root = signal ** (1 / 78.84375)
    return 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    """On the reference display of 1,000 nits."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    luminance = scene @ _to_xyz(BT2020)[1]
    return 1000 * scene * luminance[..., None] ** 0.2
