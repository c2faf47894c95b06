"""`train`: from folders of pictures to a model file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from impasto.datasets.folders import Place, Places
from impasto.errors import NOTICES, ImpastoError
from impasto.media.files import refuse_existing, refuse_input
from impasto.modelfile import BUNDLED
from impasto.networks.heap import reusing_large_blocks
from impasto.progress import Report, ignore
from impasto.training.beginning import first_recipe, resolved
from impasto.training.checkpoint import Checkpoint
from impasto.training.corpus import Notify, gather
from impasto.training.crops import Crops
from impasto.training.journal import journal_in, write_model
from impasto.training.loop import Loop
from impasto.training.options import TrainOptions
from impasto.training.ranks import joined

IDENTITY = ("recipe", "preset", "transformation", "norm", "vgg", "seed")
"""The options that a resumed run cannot change. Budget, device, crop and batch it can."""


def train(
    paintings: Places,
    output: Place,
    *,
    photos: Places = (),
    force: bool = False,
    report: Report = ignore,
    notify: Notify = NOTICES.warning,
    **options: Any,
) -> Path:
    """Train, or carry on with the run in the folder beside `output`, and give the model's path.

    The options are `TrainOptions`' fields. `notify` hears of skipped files and the like.
    """
    chosen, output = TrainOptions(**options), Path(output)
    if output.suffix != ".safetensors" or output.is_dir():
        raise ImpastoError("a model is a file whose name ends in .safetensors", output)
    refuse_input([output], Path(chosen.base or BUNDLED))
    if not force:
        refuse_existing(output)
    with joined(chosen.device) as ranks, tuned(ranks.device), ExitStack() as held:
        chosen = resolved(chosen, ranks.device)
        corpus = ranks.from_leader(lambda: gather(paintings, photos, chosen, report, notify))
        base = None if chosen.preset else Path(chosen.base or BUNDLED).name
        run = {name: getattr(chosen, name) for name in IDENTITY} | {"base": base}
        run |= corpus.identity()
        journal = (
            held.enter_context(journal_in(output.with_suffix(".run"))) if ranks.leads else None
        )
        state = ranks.from_leader(lambda: journal.last(run) if journal else None)
        if journal:
            counts = ", ".join(f"{name} ({len(paths)})" for name, paths in corpus.artists.items())
            where = f"resuming at step {state.step}" if state else "beginning"
            notify(f"{where}: {counts}, {len(corpus.photos)} photos; see {journal.folder}")
        recipe = first_recipe(chosen, corpus, ranks.device, state)
        state = state or Checkpoint(run, recipe.generator.config, 0, 0, {})
        loop = Loop(recipe, Crops(corpus, notify), chosen, ranks, journal, state)
        del state
        loop.run(report if ranks.leads else ignore)
        if ranks.leads:
            write_model(
                output,
                loop.state,
                loop.average,
                force,
                author=chosen.author,
                licence=chosen.licence,
            )
    return output


@contextmanager
def tuned(device: torch.device) -> Iterator[None]:
    """Torch's global settings for training, and the caller's own back afterwards."""
    with ExitStack() as settings:
        settings.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        settings.enter_context(torch.enable_grad())
        settings.enter_context(reusing_large_blocks())
        if device.type == "cuda":
            settings.enter_context(torch.backends.cudnn.flags(enabled=True, benchmark=True))
            # Every layer is compiled for its own shapes, and they all share one function.
            limits = {"recompile_limit": 512, "accumulated_recompile_limit": 2048}
            settings.enter_context(torch._dynamo.config.patch(limits))
        yield
