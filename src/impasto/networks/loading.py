"""Generators to and from model files."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from impasto.errors import ImpastoError, errors_about
from impasto.modelfile import ModelCard, read_card, read_weights, write_model
from impasto.networks.config import GeneratorConfig
from impasto.networks.generator import Generator


def load_generator(path: str | PathLike[str]) -> Generator:
    """The file's generator, in float32 on the CPU."""
    config = read_card(path).config
    weights = {name: torch.from_numpy(value) for name, value in read_weights(path).items()}
    try:
        # Initial weights are drawn at random, which must not change the caller's random state.
        with errors_about(path), torch.random.fork_rng(devices=[]):
            generator = Generator(GeneratorConfig.from_json(config))
        generator.load_state_dict(weights)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ImpastoError("damaged model file (config and weights disagree)", path) from error
    if not all(weight.sum().isfinite() for weight in generator.parameters()):
        raise ImpastoError("damaged model file (some weights are not numbers)", path)
    return generator


def save_generator(
    path: Path,
    generator: Generator,
    artists: tuple[str, ...],
    training: dict[str, Any],
    *,
    author: str = "",
    licence: str = "",
    force: bool = False,
) -> None:
    weights = {name: value.cpu().numpy() for name, value in generator.state_dict().items()}
    card = ModelCard(asdict(generator.config), artists, training, author, licence)
    write_model(path, card, weights, force=force)
