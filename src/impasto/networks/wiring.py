"""The order of the generator's layers. Every backend follows it, and none repeats it."""

from collections.abc import Iterable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.backend import Backend, Noise, Skip
from impasto.networks.layers import Decoder, Layer, Residual

NOISE_LEVELS = 4
SKIP_LEVELS = 3
"""The numbers of scales at which noise and skip connections enter the decoder."""


def run_blocks[Map](backend: Backend[Map], blocks: Iterable[nn.Module], features: Map) -> list[Map]:
    """`features`, and then the map after each block."""
    maps = [features]
    for block in blocks:
        if type(block) is Layer:
            maps.append(backend.layer(block, maps[-1]))
        elif type(block) is Residual:
            inner = backend.layer(block.first, maps[-1])
            maps.append(backend.layer(block.second, inner, bypass=maps[-1]))
        else:
            raise TypeError(f"the generator has no wiring for a {type(block).__name__}")
    return maps


def decode[Map](
    backend: Backend[Map],
    decoder: Decoder,
    code: Map,
    encoded: Sequence[Map],
    keep: Tensor | float | None,
    noise: Tensor | None,
) -> Tensor:
    """D(code). `encoded` is the encoder's input and then its maps, for the skips to read."""
    entry_noise, *upscale_noises = _noise_terms(decoder, noise)
    skips = _skip_terms(decoder, encoded, keep)

    features = backend.layer(decoder.entry, code, noise=entry_noise)
    features = run_blocks(backend, decoder.blocks, features)[-1]
    for level, (layer, blocks) in enumerate(
        zip(decoder.upscales, decoder.upscale_blocks, strict=True)
    ):
        features = backend.layer(layer, features, noise=upscale_noises[level], skip=skips[level])
        features = run_blocks(backend, blocks, features)[-1]
    return backend.colours(decoder.colours, features)


def _noise_terms(decoder: Decoder, noise: Tensor | None) -> list[Noise | None]:
    """The noise of the entry layer and of each upscale layer, or None where there is none."""
    terms: list[Noise | None] = [None] * (1 + len(decoder.upscales))
    if noise is not None and decoder.grain:
        # The mean of four samples has half their deviation.
        canvases = _pyramid(noise, NOISE_LEVELS, gain=2)
        terms[:NOISE_LEVELS] = map(Noise, decoder.grain, canvases, strict=True)
    return terms


def _skip_terms[Map](
    decoder: Decoder, encoded: Sequence[Map], keep: Tensor | float | None
) -> list[Skip[Map] | None]:
    """Each upscale layer's skip. It is shut up to its own start, and fully open at keep 1."""
    terms: list[Skip[Map] | None] = [None] * len(decoder.upscales)
    if keep is None or not decoder.skips:
        return terms
    if isinstance(keep, Tensor):
        keeps = _pyramid(keep, SKIP_LEVELS, gain=1)
    else:
        keeps = [torch.full((1, 1, 1, 1), keep, device=decoder.colours.weight.device)] * SKIP_LEVELS
    for level, (conv, start) in enumerate(zip(decoder.skips, decoder.skip_starts, strict=True)):
        if isinstance(keep, Tensor) or keep > start:
            gate = ((keeps[level] - start) / (1 - start)).clamp(min=0)
            terms[level] = Skip(conv, gate, encoded[1 + SKIP_LEVELS - level])
    return terms


def _pyramid(canvas: Tensor, count: int, gain: float) -> list[Tensor]:
    """`count` halvings of a canvas, the smallest first. Each is multiplied by `gain`."""
    levels = [canvas]
    for _ in range(count):
        levels.append(F.avg_pool2d(levels[-1], 2) * gain)
    return levels[:0:-1]
