"""Making a recipe's updates: in half precision, across processes, or as a CUDA graph."""

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from impasto.devices import can_compile, preferred_dtype
from impasto.networks.fast.graphs import capturing, on_side_stream
from impasto.networks.fast.trainable import CompiledBackend, TrainingBackend
from impasto.training.crops import Batch
from impasto.training.ranks import Ranks
from impasto.training.recipe import Losses, Recipe, Update

WARM_UP = 3
"""Plain calls before a capture, in which kernels are compiled and Adam's state is made."""


class _Trained(nn.Module):
    """Owns just the parameters that one update changes, so that DDP averages just those."""

    def __init__(self, update: Update) -> None:
        super().__init__()
        self.parts = nn.ModuleList(update.trains)
        self.losses = update.losses

    def forward(self, batch: Batch) -> Losses:
        return self.losses(batch)


class Updater:
    """Makes one of a recipe's updates on a batch of bytes on the device, and gives its losses."""

    def __init__(self, recipe: Recipe, name: str, ranks: Ranks, precision: str = "auto") -> None:
        update = recipe.updates[name]
        self.recipe = recipe
        self.device = ranks.device
        self.optimiser = recipe.optimisers[update.optimiser]
        self.half = preferred_dtype(self.device, precision) == torch.bfloat16
        self.module: nn.Module = _Trained(update).requires_grad_()
        if ranks.count > 1:
            self.module = DistributedDataParallel(self.module, forward_sync_buffers=False)
        self.shape = torch.Size()
        self.calls = 0
        """The calls so far with batches of this `shape`."""

    @property
    def warming_up(self) -> bool:
        """Whether the last call may have spent its time in compiling, tuning or capturing."""
        return self.calls <= warm_up_calls(self.device)

    def __call__(self, batch: Batch) -> Losses:
        self.calls = self.calls + 1 if batch.photo.shape == self.shape else 1
        self.shape = batch.photo.shape
        return self._update(batch)

    def _update(self, batch: Batch) -> Losses:
        self.recipe.requires_grad_(False)
        self.module.requires_grad_()
        with torch.autocast(self.device.type, torch.bfloat16, self.half, cache_enabled=False):
            losses = self.module(batch.scaled())
        weights = self.recipe.weights
        terms = [weights[name] * loss.float() for name, loss in losses.items() if name in weights]
        torch.stack(terms).sum().backward()
        if self.recipe.max_gradient_norm:
            nn.utils.clip_grad_norm_(self.module.parameters(), self.recipe.max_gradient_norm)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return {name: loss.detach().float() for name, loss in losses.items()}


class GraphedUpdater(Updater):
    """An update's thousands of kernels in one launch. It is captured anew for each stage."""

    def __init__(self, recipe: Recipe, name: str, ranks: Ranks, precision: str = "auto") -> None:
        super().__init__(recipe, name, ranks, precision)
        self.stream = torch.cuda.Stream()

    def _update(self, batch: Batch) -> Losses:
        if self.calls <= WARM_UP:
            with on_side_stream(self.stream):
                return super()._update(batch)
        if self.calls == WARM_UP + 1:
            self.graph = torch.cuda.CUDAGraph()
            self.batch = Batch(*map(torch.clone, batch))
            with capturing(self.graph, self.stream):
                self.losses = super()._update(self.batch)
        for held, new in zip(self.batch, batch, strict=True):
            held.copy_(new)
        self.graph.replay()
        return self.losses


def warm_up_calls(device: torch.device) -> int:
    """How many of an update's first calls at each shape are slow. The last is the capture."""
    return WARM_UP + 1 if device.type == "cuda" else 0


def updaters_for(
    recipe: Recipe, ranks: Ranks, compiled: bool, precision: str = "auto"
) -> dict[str, Updater]:
    """One for each of the recipe's updates. `compiled` has effect only with CUDA."""
    compiled = compiled and ranks.device.type == "cuda"
    recipe.use_backend(CompiledBackend if compiled and can_compile() else TrainingBackend)
    kind = GraphedUpdater if compiled and ranks.count == 1 else Updater
    return {name: kind(recipe, name, ranks, precision) for name in recipe.updates}
