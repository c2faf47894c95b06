"""The training loop that both recipes share."""

import copy
import math
import signal
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count

import numpy as np
import torch

from impasto.errors import STOP_SIGNALS, ImpastoError
from impasto.networks.devices import reading_threads
from impasto.overlap import mapped
from impasto.progress import Report
from impasto.training.checkpoint import Checkpoint, state_of
from impasto.training.crops import Batch, Crops, Stage
from impasto.training.journal import Journal
from impasto.training.options import TrainOptions
from impasto.training.ranks import Ranks
from impasto.training.recipe import Losses, Recipe
from impasto.training.updates import updates_for

LEAST_UPTAKE = 0.004
"""The share of the newest weights in their average. It is higher early on."""
SURVEY = 8
"""Batches of each artist that a recipe may look at before the first step."""


class Loop:
    """`journal` is the leader's, and None in the other processes."""

    def __init__(
        self,
        recipe: Recipe,
        crops: Crops,
        options: TrainOptions,
        ranks: Ranks,
        journal: Journal | None,
        state: Checkpoint,
    ) -> None:
        self.recipe, self.crops, self.options = recipe, crops, options
        self.ranks, self.journal, self.state = ranks, journal, replace(state, tensors={})
        self.average = copy.deepcopy(recipe.generator).requires_grad_(False)
        if state.tensors:
            state.restore(recipe, self.average)
        else:
            recipe.prepare(self._survey())
        self.updates = updates_for(recipe, ranks, options.compile, options.precision)

    @property
    def done(self) -> float:
        by_steps = self.state.step / (self.options.steps or math.inf)
        return max(by_steps, self.state.seconds / 60 / (self.options.minutes or math.inf))

    def run(self, report: Report) -> None:
        """Train to the end of the budget. Ctrl-C and its like stop after a checkpoint."""
        began = time.monotonic() - self.state.seconds
        saved = logged = -math.inf if self.state.step == 0 else self.state.seconds
        with _stop_requests() as stop, closing(self._batches()) as batches:
            while self.done < 1:
                values = self.step(next(batches), time.monotonic() - began, stop.is_set())
                self.state.step += 1
                self.state.seconds, stopping = values.pop("clock"), values.pop("stop")
                if self.journal and self.state.seconds - logged >= 1:
                    self.journal.log(self.state.step, values)
                    logged = self.state.seconds
                report(min(self.done, 1), f"step {self.state.step}")
                due = self.state.seconds - saved >= self.options.checkpoint_seconds
                if due or stopping or self.done >= 1:
                    self._save()
                    saved = self.state.seconds
                if stopping and self.done < 1:
                    raise KeyboardInterrupt(f"the same command resumes at step {self.state.step}")

    def step(self, batch: Batch, clock: float, stop: bool) -> dict[str, float]:
        """The losses, and the clock and wish to stop, as all processes agree on them."""
        torch.manual_seed(int(np.random.SeedSequence(self._seed()).generate_state(1)[0]))
        pace = self.recipe.pace(self.state.step, self.done)
        for optimiser in self.recipe.optimisers.values():
            for group in optimiser.param_groups:
                group["lr"].fill_(group["base"] * pace)
        batch, moves = self._on_device(batch), self.recipe.turn()
        losses: Losses = {}
        for name in moves:
            losses |= self.updates[name](batch)
        if any(self.recipe.moves[name].optimiser == "generator" for name in moves):
            uptake = max(9 / (self.state.step + 10), LEAST_UPTAKE)
            newest = [parameter.detach() for parameter in self.recipe.generator.parameters()]
            torch._foreach_lerp_([*self.average.parameters()], newest, uptake)
        facts = torch.tensor([clock, stop], device=self.ranks.device)
        means = self.ranks.mean(torch.cat([torch.stack([*losses.values()]), facts]))
        values = dict(zip([*losses, "clock", "stop"], means, strict=True))
        for name, value in values.items():
            if not math.isfinite(value):
                raise self._diverged(f"the {name} loss is {value}")
        return values | self.recipe.observe(values)

    def _save(self) -> None:
        if self.journal:
            tensors = state_of(self.recipe, self.average)
            if not all(tensor.isfinite().all() for tensor in tensors.values()):
                raise self._diverged("some weights are not numbers")
            self.journal.keep(replace(self.state, tensors=tensors), self.average)

    def _diverged(self, cause: str) -> ImpastoError:
        where = self.journal.folder if self.journal else None
        step = self.state.step
        return ImpastoError(f"{cause} after step {step}; the last good checkpoint is kept", where)

    def _seed(self, step: int | None = None) -> list[int]:
        return [self.options.seed, self.ranks.rank + 1, self.state.step if step is None else step]

    def _on_device(self, batch: Batch) -> Batch:
        return Batch(*(part.to(self.ranks.device) for part in batch))

    def _survey(self) -> Iterator[Batch]:
        """The same in every process."""
        stage = replace(self.recipe.stage(0), batch=8, by_person=0)
        for artist in range(len(self.crops.artists)):
            for number in range(SURVEY):
                batch = self.crops.batch(stage, [self.options.seed, 0, number], artist)
                yield self._on_device(batch).scaled()

    def _batches(self) -> Generator[Batch, None, None]:
        """Each step's batch, drawn ahead by threads."""
        threads = reading_threads(self.ranks.device)
        while True:
            stage = self.recipe.stage(self.done)

            def draw(step: int, stage: Stage = stage) -> Batch:
                return self.crops.batch(stage, self._seed(step))

            with closing(mapped(draw, count(self.state.step), threads)) as drawn:
                while self.recipe.stage(self.done) == stage:
                    yield next(drawn)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """A step that was cut off halfway could not be saved, so signals only ask."""
    stop, main = threading.Event(), threading.current_thread() is threading.main_thread()
    # Under nohup, a closing terminal is to change nothing.
    heeded = [kind for kind in STOP_SIGNALS if signal.getsignal(kind) != signal.SIG_IGN]
    kinds = [signal.SIGINT, *heeded] if main else []
    before = {kind: signal.signal(kind, lambda *_: stop.set()) for kind in kinds}
    try:
        yield stop
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)
