"""`train`: from folders of pictures to a model file."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from impasto.datasets.folders import RUN_SUFFIX
from impasto.errors import NOTICES, ImpastoError
from impasto.heap import reusing_large_blocks
from impasto.media.files import refuse_existing, refuse_input
from impasto.modelfile import BUNDLED
from impasto.networks.generator import Generator
from impasto.networks.pretrained import shared
from impasto.networks.resnet import ResNet
from impasto.networks.vgg import Vgg
from impasto.paths import AnyPath, AnyPaths, as_paths
from impasto.progress import Report, ignore
from impasto.training.checkpoint import Checkpoint
from impasto.training.corpus import Corpus, Notify, gather
from impasto.training.crops import Crops
from impasto.training.defaults import with_defaults
from impasto.training.fast import FastRecipe
from impasto.training.initialisation import initial_generator, rival_painter
from impasto.training.loop import Loop
from impasto.training.options import TrainOptions
from impasto.training.paper import PaperRecipe
from impasto.training.ranks import Ranks, joined
from impasto.training.recipe import Recipe
from impasto.training.run_folder import RunFolder, locked_run_folder, write_model
from impasto.training.single import SingleRecipe

IDENTITY = ("recipe", "preset", "transformation", "vgg", "resnet", "seed")
"""The options that a resumed run cannot change. Budget, device, crop and batch it can."""


def train(
    paintings: AnyPaths,
    output: AnyPath,
    *,
    photos: AnyPaths = (),
    force: bool = False,
    report: Report = ignore,
    notify: Notify = NOTICES.warning,
    **options: Any,
) -> Path:
    """Train, or carry on with the run in the folder beside `output`, and give the model's path.

    The options are `TrainOptions`' fields. `notify` hears of skipped files and the like.
    """
    chosen = TrainOptions(**options)
    output = Path(output)
    if output.suffix != ".safetensors" or output.is_dir():
        raise ImpastoError("a model is a file whose name ends in .safetensors", output)
    refuse_input([output], Path(chosen.base or BUNDLED))
    if not force:
        refuse_existing(output)
    one_file = [path.is_file() for path in as_paths(paintings)] == [True]

    with joined(chosen.device) as ranks, tuned(ranks.device), ExitStack() as stack:
        chosen = with_defaults(chosen, ranks.device, one_file)
        corpus = ranks.from_leader(
            lambda: gather(paintings, photos, output.stem, chosen, report, notify)
        )
        folder = None
        if ranks.leads:
            folder = stack.enter_context(locked_run_folder(output.with_suffix(RUN_SUFFIX)))
        loop = _loop(chosen, corpus, ranks, folder, notify)
        loop.run(report if ranks.leads else ignore)
        if ranks.leads:
            credit = {"author": chosen.author, "licence": chosen.licence}
            write_model(output, loop.state, loop.ema, force, **credit)
    return output


def _loop(
    options: TrainOptions, corpus: Corpus, ranks: Ranks, folder: RunFolder | None, notify: Notify
) -> Loop:
    """A loop at its first step, or at the last checkpoint in `folder`."""
    announce = notify if ranks.leads else lambda notice: None
    state = ranks.from_leader(lambda: folder.last_checkpoint() if folder else None)
    torch.manual_seed(options.seed)
    if state:
        generator = Generator(state.config)
    else:
        generator = initial_generator(options, list(corpus.artists), announce)

    run = {name: getattr(options, name) for name in IDENTITY} | corpus.identity()
    run["base"] = None if options.preset else Path(options.base or BUNDLED).name
    run["norm"] = options.norm or generator.config.norm
    state = state or Checkpoint(run, generator.config, step=0, seconds=0, tensors={})
    where = folder.path if folder else None
    if difference := state.difference_from(run):
        raise ImpastoError(
            f"holds another run ({difference}); give another -o, or delete this folder to begin "
            "again",
            where,
        )

    counts = ", ".join(f"{name} ({len(paths)})" for name, paths in corpus.artists.items())
    start = f"resuming at step {state.step}" if state.tensors else "beginning"
    announce(f"{start}: {counts}, {len(corpus.photos)} photos; see {where}")
    rivals = None if state.tensors else rival_painter(options, list(corpus.artists))
    recipe = make_recipe(options, generator, len(corpus.artists), state.run["scenes"], rivals)
    return Loop(recipe, Crops(corpus, notify), options, ranks, folder, state)


def make_recipe(
    options: TrainOptions,
    generator: Generator,
    artists: int,
    scenes: int,
    rivals: Callable[[Tensor], Tensor] | None = None,
) -> Recipe:
    """The recipe that `options` name, on their device. They have their defaults filled in."""
    assert options.crop and options.batch
    generator.to(options.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if options.recipe == "paper":
        return PaperRecipe(generator, artists, scenes, options.crop, options.batch)
    vgg = shared(Vgg, options, options.vgg)
    # A base's encoder serves any style, unless its normalisation may have changed.
    train_encoder = bool(options.preset or options.norm)
    resnet = shared(ResNet, options, options.resnet)
    kind = SingleRecipe if options.recipe == "single" else FastRecipe
    return kind(generator, artists, vgg, resnet, options.crop, options.batch, train_encoder, rivals)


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
