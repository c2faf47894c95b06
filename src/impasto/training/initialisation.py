"""What a new run takes from its base: its first generator, and styles to tell its own from."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import torch
from torch import Tensor

from impasto.modelfile import BUNDLED, read_card
from impasto.names import slug
from impasto.networks.config import PRESETS, GeneratorConfig
from impasto.networks.generator import Generator
from impasto.networks.loading import load_generator
from impasto.training.corpus import Notify
from impasto.training.options import TrainOptions

RIVAL_KEEP = 0.1
"""Low, so that the rivals' styles show plainly."""


def initial_generator(options: TrainOptions, artists: list[str], notify: Notify) -> Generator:
    """Random weights of the preset's shape, or the base's with a table row for each of `artists`.

    `notify` hears of every way in which the options or the recipe change the base's architecture.
    """
    if options.preset:
        return Generator(_configured(PRESETS[options.preset], options, len(artists)))

    path = Path(options.base or BUNDLED)
    base = load_generator(path)
    generator = Generator(_configured(base.config, options, len(artists)))
    if changes := _changes(base.config, generator.config):
        notify(f"the architecture will differ from that of {path.name}: {', '.join(changes)}")
    known = [slug(name) for name in read_card(path).artists]
    weights = base.state_dict()
    for key, table in weights.items():
        if key.endswith("artist_offsets"):
            weights[key] = torch.stack([_table_row(table, known, artist) for artist in artists])
    generator.load_state_dict(weights, strict=False)
    return generator


def rival_painter(options: TrainOptions, artists: list[str]) -> Callable[[Tensor], Tensor] | None:
    """A function that paints each of some photos in one of the base's other styles, if it has any.

    Without rivals, a single artist is learnt only as what differs from a photo: any painter.
    """
    if options.preset:
        return None
    path = Path(options.base or BUNDLED)
    known = read_card(path).artists
    others = torch.eye(len(known))[[slug(name) not in artists for name in known]]
    if len(others) == 0:
        return None
    base = load_generator(path).to(options.device)

    def paint(photos: Tensor) -> Tensor:
        mix = others[torch.randint(len(others), (len(photos),))].to(photos.device)
        return base(photos, mix, RIVAL_KEEP, torch.randn_like(photos[:, :1]))

    return paint


def _configured(config: GeneratorConfig, options: TrainOptions, artists: int) -> GeneratorConfig:
    """The paper's generator has no skips or noise, and for a single artist no tables."""
    extended = options.recipe != "paper"
    return replace(
        config,
        transformation_blocks=config.transformation_blocks if options.transformation else 0,
        artists=artists if extended or artists > 1 or config.artists else 0,
        keep=extended,
        noise=extended,
        norm=options.norm or config.norm,
    )


def _changes(before: GeneratorConfig, after: GeneratorConfig) -> list[str]:
    return [
        f"{name} {getattr(after, name)} (was {value})"
        for name, value in asdict(before).items()
        if name != "artists" and value != getattr(after, name)
    ]


def _table_row(table: Tensor, known: list[str], artist: str) -> Tensor:
    """An artist whom the base does not know begins as the mean of those that it does."""
    return table[known.index(artist)] if artist in known else table.mean(0)
