"""A training step of each recipe and stage, beside the same step in plain PyTorch.

python benchmarks/train.py PAINTINGS
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import hardware, in_turns

from impasto.networks.devices import choose_device
from impasto.progress import ignore
from impasto.training.beginning import first_recipe, resolved
from impasto.training.corpus import Corpus, gather
from impasto.training.crops import Batch, Crops
from impasto.training.options import TrainOptions
from impasto.training.ranks import Ranks
from impasto.training.trainer import tuned
from impasto.training.updates import WARM_UP, Update, updates_for

DEVICE = choose_device("auto")


def step(moves: list[Callable[[Batch], object]], batch: Batch) -> None:
    for move in moves:
        move(batch)


def contender(options: TrainOptions, corpus: Corpus, done: float, plain: bool) -> partial[None]:
    """Every move once: for the paper's recipe, a step with the gate open and one with it shut."""
    recipe, ranks = first_recipe(options, corpus, DEVICE), Ranks(DEVICE)
    drawn = Crops(corpus, print).batch(recipe.stage(done), [0])
    batch = Batch(*(part.to(DEVICE) for part in drawn))
    recipe.prepare([batch.scaled()])
    if plain:
        return partial(step, [Update(recipe, name, ranks, "full") for name in recipe.moves], batch)
    moves = list(updates_for(recipe, ranks, compiled=True).values())
    for _ in range(WARM_UP * (DEVICE.type == "cuda")):
        step(moves, batch)
    return partial(step, moves, batch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paintings", type=Path, help="one artist's folder")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    print(hardware())
    for name, done in (("fast", 0), ("paper", 0), ("paper", 1)):
        options = resolved(TrainOptions(recipe=name, detect=0), DEVICE)
        corpus = gather(given.paintings, (), options, ignore, lambda notice: None)
        with tuned(DEVICE):
            both = {plain: contender(options, corpus, done, plain) for plain in (True, False)}
            plain, ours = in_turns(both, given.rounds).values()
        shape = tuple(both[True].args[1].painting.shape)
        print(f"{name:6} {shape!s:18} {ours:7.3f} s, plain {plain:7.3f} s, {plain / ours:.2f}x")
