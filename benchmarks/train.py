"""A training step of each recipe and stage, beside the same step in plain PyTorch.

python benchmarks/train.py PAINTINGS
"""

import argparse
from functools import partial
from pathlib import Path

from timing import hardware, in_turns

from impasto.devices import choose_device
from impasto.progress import ignore
from impasto.training.corpus import Corpus, gather
from impasto.training.crops import Batch, Crops
from impasto.training.defaults import with_defaults
from impasto.training.initialisation import initial_generator
from impasto.training.options import TrainOptions
from impasto.training.ranks import Ranks
from impasto.training.trainer import make_recipe, tuned
from impasto.training.updates import Updater, updaters_for, warm_up_calls

DEVICE = choose_device("auto")


def step(updaters: list[Updater], batch: Batch) -> None:
    for updater in updaters:
        updater(batch)


def contender(options: TrainOptions, corpus: Corpus, done: float, plain: bool) -> partial[None]:
    """Every update once: for the paper's recipe, a step with the gate open and one with it shut."""
    generator = initial_generator(options, list(corpus.artists), print)
    recipe = make_recipe(options, generator, len(corpus.artists), corpus.scene_count)
    ranks = Ranks(DEVICE)
    batch = Crops(corpus, print).batch(recipe.stage(done), [0]).to(DEVICE)
    recipe.prepare(lambda artist: batch.scaled())
    if plain:
        updaters = [Updater(recipe, name, ranks, "full") for name in recipe.updates]
        return partial(step, updaters, batch)
    updaters = list(updaters_for(recipe, ranks, compiled=True).values())
    for _ in range(warm_up_calls(DEVICE)):
        step(updaters, batch)
    return partial(step, updaters, batch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paintings", type=Path, help="one artist's folder")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    print(hardware())
    for name, done in (("fast", 0), ("paper", 0), ("paper", 1)):
        options = with_defaults(TrainOptions(recipe=name, detect=0), DEVICE, one_file=False)
        corpus = gather(given.paintings, (), "artist", options, ignore, lambda notice: None)
        with tuned(DEVICE):
            both = {plain: contender(options, corpus, done, plain) for plain in (True, False)}
            plain, ours = in_turns(both, given.rounds).values()
        shape = tuple(both[True].args[1].painting.shape)
        print(f"{name:6} {shape!s:18} {ours:7.3f} s, plain {plain:7.3f} s, {plain / ours:.2f}x")
