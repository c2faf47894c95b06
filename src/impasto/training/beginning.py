"""From a user's options to a recipe that is ready for its first step."""

from dataclasses import replace
from pathlib import Path

import torch

from impasto.modelfile import BUNDLED, read_card
from impasto.names import slug
from impasto.networks.config import PRESETS
from impasto.networks.generator import Generator
from impasto.networks.loading import load_generator
from impasto.networks.pretrained import shared
from impasto.networks.vgg import Vgg
from impasto.training.checkpoint import Checkpoint
from impasto.training.corpus import Corpus
from impasto.training.fast import FastRecipe
from impasto.training.options import TrainOptions
from impasto.training.paper import PaperRecipe
from impasto.training.recipe import Recipe

PAPER_STEPS = 800_000


def resolved(options: TrainOptions, device: torch.device) -> TrainOptions:
    """With the recipe's own choices for this device wherever the user made none."""
    if options.recipe == "paper":
        minutes, steps, crop, batch = None, PAPER_STEPS, 256, 8
    elif device.type == "cuda":
        minutes, steps, crop, batch = 2, None, 256, 16
    else:
        minutes, steps, crop, batch = 30, None, 128, 4
    if options.minutes is None and options.steps is None:
        options = replace(options, minutes=minutes, steps=steps)
    if options.recipe == "paper" and options.base is None:
        options = replace(options, preset=options.preset or "paper")
    crop, batch = options.crop or crop, options.batch or batch
    return replace(options, crop=crop, batch=batch, device=str(device))


def first_generator(options: TrainOptions, artists: list[str]) -> Generator:
    """An artist whom the starting model does not know begins as the mean of those it does."""
    path, fast = Path(options.base or BUNDLED), options.recipe == "fast"
    old = None if options.preset else load_generator(path)
    config = old.config if old else PRESETS[str(options.preset)]
    config = replace(
        config,
        transformation_blocks=config.transformation_blocks if options.transformation else 0,
        artists=len(artists) if fast or len(artists) > 1 or config.artists else 0,
        keep=fast,
        noise=fast,
        norm=options.norm,
    )
    generator = Generator(config)
    if old:
        known, weights = [slug(name) for name in read_card(path).artists], old.state_dict()
        for key, table in weights.items():
            if key.endswith("artist_offsets"):
                rows = [table[known.index(a)] if a in known else table.mean(0) for a in artists]
                weights[key] = torch.stack(rows)
        generator.load_state_dict(weights, strict=False)
    return generator


def first_recipe(
    options: TrainOptions, corpus: Corpus, device: torch.device, resumed: Checkpoint | None = None
) -> Recipe:
    """`options` are `resolved`. A resumed run takes its generator's shape from its checkpoint."""
    assert options.crop and options.batch
    torch.manual_seed(options.seed)
    names, artists = list(corpus.artists), len(corpus.artists)
    generator = Generator(resumed.config) if resumed else first_generator(options, names)
    generator.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if options.recipe == "paper":
        return PaperRecipe(generator, artists, corpus.scene_count, options.crop, options.batch)
    vgg = shared(Vgg, options, options.vgg)
    return FastRecipe(generator, artists, vgg, options.crop, options.batch)
