"""Generators to and from model files, and the device that they run on."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from impasto.errors import ImpastoError
from impasto.modelfile import ModelCard, read_card, read_weights, write_model
from impasto.networks.config import GeneratorConfig
from impasto.networks.generator import Generator


def load_generator(path: Path) -> Generator:
    """The file's generator, in float32 on the CPU."""
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in read_card(path).config.items()
    }
    weights = {name: torch.from_numpy(value) for name, value in read_weights(path).items()}
    try:
        # Initial weights are drawn at random, which must not move the caller's generator.
        with torch.random.fork_rng(devices=[]):
            generator = Generator(GeneratorConfig(**fields))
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
    force: bool = False,
) -> None:
    weights = {name: value.cpu().numpy() for name, value in generator.state_dict().items()}
    write_model(path, ModelCard(asdict(generator.config), artists, training), weights, force=force)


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
