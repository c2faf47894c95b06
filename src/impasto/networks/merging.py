"""One generator from artists that lie in several model files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.errors import ImpastoError
from impasto.networks.generator import Generator
from impasto.networks.loading import load_generator

MIN_SIMILARITY = 0.5
"""The cosine similarity of two models' kernels is near 0 unless they were trained from one base."""


class Part(NamedTuple):
    """What one model file gives to a blend."""

    path: Path
    weights: tuple[float, ...]
    """A weight for each of the file's artists. Over all parts they sum to 1."""


def blended_generator(parts: Sequence[Part]) -> Generator:
    """One part's own generator, or the weighted mean of several, as a model of one artist."""
    generators = [load_generator(part.path).requires_grad_(False) for part in parts]
    if len(parts) == 1:
        return generators[0]
    config = replace(generators[0].config, artists=1)
    merged: dict[str, Tensor] = {}
    for part, generator in zip(parts, generators, strict=True):
        same_shape = generator.config.artists and replace(generator.config, artists=1) == config
        if not same_shape or _weight_similarity(generator, generators[0]) < MIN_SIMILARITY:
            other = parts[1] if part is parts[0] else parts[0]
            raise ImpastoError(
                f"it does not blend with {other.path.name}: they have no base in common", part.path
            )
        for key, value in generator.state_dict().items():
            if key.endswith("artist_offsets"):
                share = torch.tensordot(torch.tensor([part.weights]), value, 1)
            else:
                share = sum(part.weights) * value
            merged[key] = merged.get(key, 0) + share
    with torch.device("meta"):
        blended = Generator(config)
    blended.load_state_dict(merged, assign=True)
    return blended.requires_grad_(False)


def mix_of(parts: Sequence[Part]) -> tuple[float, ...]:
    """The artists' weights to give to `blended_generator(parts)`."""
    return parts[0].weights if len(parts) == 1 else (1.0,)


def _weight_similarity(first: Generator, second: Generator) -> float:
    return float(F.cosine_similarity(_flat_kernels(first), _flat_kernels(second), 0))


def _flat_kernels(generator: Generator) -> Tensor:
    return torch.cat([weight.flatten() for weight in generator.parameters() if weight.ndim == 4])
