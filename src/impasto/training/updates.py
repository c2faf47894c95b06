"""Making a recipe's moves: in half precision, across processes, or as a CUDA graph."""

from collections.abc import Callable
from importlib.util import find_spec

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from impasto.networks.devices import quick_dtype
from impasto.networks.fast.trainable import CompiledBackend, TrainingBackend
from impasto.training.crops import Batch
from impasto.training.ranks import Ranks
from impasto.training.recipe import Losses, Move, Recipe

WARM_UP = 3
"""Plain calls before a capture, in which kernels are compiled and Adam's state is made."""


class _Trained(nn.Module):
    """Owns just the parameters that one move changes, so that DDP averages just those."""

    def __init__(self, move: Move) -> None:
        super().__init__()
        self.parts, self.losses = nn.ModuleList(move.trains), move.losses

    def forward(self, batch: Batch) -> Losses:
        return self.losses(batch)


class Update:
    """Makes one move on a batch of bytes that is on the device, and gives its losses."""

    def __init__(self, recipe: Recipe, name: str, ranks: Ranks, precision: str = "auto") -> None:
        self.recipe, self.device, move = recipe, ranks.device, recipe.moves[name]
        self.optimiser = recipe.optimisers[move.optimiser]
        self.half = quick_dtype(self.device, precision) == torch.bfloat16
        self.module: nn.Module = _Trained(move).requires_grad_()
        if ranks.count > 1:
            self.module = DistributedDataParallel(self.module, broadcast_buffers=False)

    def __call__(self, batch: Batch) -> Losses:
        self.recipe.requires_grad_(False)
        self.module.requires_grad_()
        with torch.autocast(self.device.type, torch.bfloat16, self.half, cache_enabled=False):
            losses = self.module(batch.scaled())
        weights = self.recipe.weights
        terms = [weights[name] * loss.float() for name, loss in losses.items() if name in weights]
        torch.stack(terms).sum().backward()
        if self.recipe.clip:
            nn.utils.clip_grad_norm_(self.module.parameters(), self.recipe.clip)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return {name: loss.detach().float() for name, loss in losses.items()}


class GraphedUpdate:
    """An update's thousands of kernels in one launch. It is captured anew for each stage."""

    def __init__(self, update: Update) -> None:
        self.update, self.stream = update, torch.cuda.Stream()
        self.calls, self.shape = 0, torch.Size()

    def __call__(self, batch: Batch) -> Losses:
        self.calls = self.calls + 1 if batch.photo.shape == self.shape else 1
        self.shape = batch.photo.shape
        if self.calls <= WARM_UP:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                losses = self.update(batch)
            torch.cuda.current_stream().wait_stream(self.stream)
            return losses
        if self.calls == WARM_UP + 1:
            self.graph, self.batch = torch.cuda.CUDAGraph(), Batch(*map(torch.clone, batch))
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.losses = self.update(self.batch)
        for held, new in zip(self.batch, batch, strict=True):
            held.copy_(new)
        self.graph.replay()
        return self.losses


def updates_for(
    recipe: Recipe, ranks: Ranks, compiled: bool, precision: str = "auto"
) -> dict[str, Callable[[Batch], Losses]]:
    compiled = compiled and ranks.device.type == "cuda"
    recipe.use_backend(CompiledBackend if compiled and find_spec("triton") else TrainingBackend)
    updates = {name: Update(recipe, name, ranks, precision) for name in recipe.moves}
    graphed = compiled and ranks.count == 1
    return {name: GraphedUpdate(update) if graphed else update for name, update in updates.items()}
