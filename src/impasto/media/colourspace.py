"""From other colour spaces to sRGB, with one tone mapping for stills and clips alike."""

from dataclasses import dataclass
from functools import cache

import numpy as np

# ITU-T H.273's codes for transfer functions, which FFmpeg, HEIF's nclx and PNG's cICP share.
LINEAR = 8
PQ = 16
GAMMA_26 = 17
HLG = 18

Chromaticities = tuple[float, ...]
"""x and y of white, red, green and blue."""
SRGB: Chromaticities = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
ADOBE_RGB: Chromaticities = (0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
BT2020: Chromaticities = (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046)
DISPLAY_P3: Chromaticities = (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
DCI_P3: Chromaticities = (0.314, 0.351, *DISPLAY_P3[2:])
BT709_PRIMARIES = 1
WIDE_PRIMARIES = {9: BT2020, 11: DCI_P3, 12: DISPLAY_P3}
"""Wide gamuts by H.273 code. The others are so near sRGB that players treat them alike."""

REFERENCE_WHITE = 203
"""Nits of a sheet of paper in HDR, by ITU-R BT.2408."""
KNEE = 0.4
"""Tone mapping keeps light up to this share of reference white, and compresses the rest."""


@dataclass(frozen=True)
class ColourSpace:
    """The primaries and transfer function of an RGB signal. The defaults describe sRGB."""

    primaries: Chromaticities = SRGB
    gamma: float | None = None
    """The power that turns the signal into light, if that is not sRGB's curve."""
    hdr_transfer: int | None = None
    """PQ or HLG."""

    @classmethod
    def from_codes(cls, primaries: int, transfer: int) -> ColourSpace:
        """Look up H.273's codes. HDR with unknown primaries is taken to be BT.2020."""
        if transfer in (PQ, HLG):
            chromaticities = (
                SRGB if primaries == BT709_PRIMARIES else WIDE_PRIMARIES.get(primaries, BT2020)
            )
            return cls(chromaticities, hdr_transfer=transfer)
        gamma = {LINEAR: 1, GAMMA_26: 2.6}.get(transfer)
        return cls(WIDE_PRIMARIES.get(primaries, SRGB), gamma)

    def to_srgb(self, signal: np.ndarray) -> np.ndarray:
        """Convert RGB values, (..., 3) in 0..1, to sRGB of the same shape and range."""
        to_srgb_primaries = np.linalg.solve(_rgb_to_xyz(SRGB), _rgb_to_xyz(self.primaries))
        # Dividing by each row's sum makes the source's white sRGB's.
        to_srgb_primaries /= to_srgb_primaries.sum(1, keepdims=True)
        light = (self._to_linear(signal) @ to_srgb_primaries.T).clip(0)
        if self.hdr_transfer:
            return _tone_map(light) ** (1 / 2.2)
        light = light.clip(max=1)
        return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)

    def _to_linear(self, signal: np.ndarray) -> np.ndarray:
        """Decode the signal to linear light, in which reference white is 1."""
        if self.hdr_transfer:
            nits = _pq_nits(signal) if self.hdr_transfer == PQ else _hlg_nits(signal)
            return nits / REFERENCE_WHITE
        if self.gamma:
            return signal**self.gamma
        return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


@cache
def lookup_table(space: ColourSpace, nodes: int) -> np.ndarray:
    """Return a 3D LUT to sRGB, as (nodes ** 3, 3) in 0..1 with red changing fastest."""
    blue, green, red = np.indices((nodes,) * 3).reshape(3, -1)
    return space.to_srgb(np.stack([red, green, blue]).T / (nodes - 1))


def _rgb_to_xyz(chromaticities: Chromaticities) -> np.ndarray:
    """Return the 3x3 matrix that takes linear RGB to CIE XYZ."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    white = xyz[:, 0] / y[0]
    primaries = xyz[:, 1:]
    return primaries * np.linalg.solve(primaries, white)


def _tone_map(light: np.ndarray) -> np.ndarray:
    """Compress light above `KNEE` into the range below 1, with Reinhard's curve.

    All three channels are scaled by one factor, which keeps hue and saturation.
    """
    peak = np.maximum(light.max(-1, keepdims=True), KNEE)
    over = (peak - KNEE) / (1 - KNEE)
    return light * (KNEE + (1 - KNEE) * over / (1 + over)) / peak


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    """Apply the PQ EOTF, whose constants are those of SMPTE ST 2084."""
    root = signal ** (1 / 78.84375)
    return 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    """Apply the HLG EOTF of ITU-R BT.2100, for its reference display of 1,000 nits."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    luminance = scene @ _rgb_to_xyz(BT2020)[1]
    return 1000 * scene * luminance[..., None] ** 0.2
