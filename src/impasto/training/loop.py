"""The training loop that all recipes share."""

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
from impasto.overlap import thread_map
from impasto.progress import Report
from impasto.threads import helper_threads
from impasto.training.checkpoint import FORMAT_VERSION, Checkpoint, state_of
from impasto.training.crops import Batch, Crops, Stage
from impasto.training.options import TrainOptions
from impasto.training.ranks import Ranks
from impasto.training.recipe import Losses, Recipe
from impasto.training.run_folder import RunFolder
from impasto.training.updates import updaters_for

MIN_EMA_RATE = 0.004
"""The share of the newest weights in their exponential moving average. It is higher early on."""
SURVEY_CROPS = 96
"""Crops of each artist that a recipe may look at before the first step."""


class Loop:
    """`folder` is the leader's, and None in the other processes."""

    def __init__(
        self,
        recipe: Recipe,
        crops: Crops,
        options: TrainOptions,
        ranks: Ranks,
        folder: RunFolder | None,
        state: Checkpoint,
    ) -> None:
        self.recipe = recipe
        self.crops = crops
        self.options = options
        self.ranks = ranks
        self.folder = folder
        self.state = replace(state, tensors={}, version=FORMAT_VERSION)
        self.ema = copy.deepcopy(recipe.generator).requires_grad_(False)
        if not state.tensors or state.version < FORMAT_VERSION:
            torch.manual_seed(options.seed)
            recipe.prepare(self._survey)
        if state.tensors:
            state.restore(recipe, self.ema)
        self.updaters = updaters_for(recipe, ranks, options.compile, options.precision)

    @property
    def done(self) -> float:
        """The share of the budget that is spent."""
        by_steps = self.state.step / (self.options.steps or math.inf)
        by_time = self.state.seconds / 60 / (self.options.minutes or math.inf)
        return max(by_steps, by_time)

    def run(self, report: Report) -> None:
        """Train to the end of the budget. Ctrl-C and its like stop after a checkpoint."""
        saved_at = logged_at = -math.inf if self.state.step == 0 else self.state.seconds
        with _stop_requests() as stop, closing(self._batches()) as batches:
            while self.done < 1:
                began = time.monotonic()
                names = self.recipe.next_updates()
                values = self.step(next(batches), names)
                warming_up = any(self.updaters[name].warming_up for name in names)
                seconds = 0.0 if warming_up else time.monotonic() - began
                seconds, stopping = self.ranks.mean([seconds, float(stop.is_set())])
                self.state.step += 1
                self.state.seconds += seconds

                if self.folder and self.state.seconds - logged_at >= 1:
                    self.folder.log(self.state.step, values)
                    logged_at = self.state.seconds
                report(min(self.done, 1), f"step {self.state.step}")
                due = self.state.seconds - saved_at >= self.options.checkpoint_seconds
                if due or stopping or self.done >= 1:
                    self._save()
                    saved_at = self.state.seconds
                if stopping and self.done < 1:
                    raise KeyboardInterrupt(f"the same command resumes at step {self.state.step}")

    def step(self, batch: Batch, names: list[str]) -> dict[str, float]:
        """Make the updates of these `names`, and give their losses' means over all processes."""
        seed = np.random.SeedSequence(self._seed(self.state.step)).generate_state(1)[0]
        torch.manual_seed(int(seed))
        lr_factor = self.recipe.lr_factor(self.state.step, self.done)
        for optimiser in self.recipe.optimisers.values():
            for group in optimiser.param_groups:
                group["lr"].fill_(group["initial_lr"] * lr_factor)

        batch = batch.to(self.ranks.device)
        losses: Losses = {}
        for name in names:
            losses |= self.updaters[name](batch)
        if any(self.recipe.updates[name].optimiser == "generator" for name in names):
            self._update_ema()

        means = self.ranks.mean(torch.stack([*losses.values()]))
        values = dict(zip(losses, means, strict=True))
        for name, value in values.items():
            if not math.isfinite(value):
                raise self._diverged(f"the {name} loss is {value}")
        return values | self.recipe.observe(values)

    def _update_ema(self) -> None:
        # Early weights are soon outdated, so the average spans the last ninth of the steps so far.
        rate = max(9 / (self.state.step + 10), MIN_EMA_RATE)
        newest = [parameter.detach() for parameter in self.recipe.generator.parameters()]
        torch._foreach_lerp_([*self.ema.parameters()], newest, rate)

    def _save(self) -> None:
        if self.folder:
            tensors = state_of(self.recipe, self.ema)
            if not all(tensor.isfinite().all() for tensor in tensors.values()):
                raise self._diverged("some weights are not numbers")
            self.folder.save(replace(self.state, tensors=tensors), self.ema)

    def _diverged(self, cause: str) -> ImpastoError:
        where = self.folder.path if self.folder else None
        step = self.state.step
        return ImpastoError(f"{cause} after step {step}; the last good checkpoint is kept", where)

    def _seed(self, step: int) -> list[int]:
        return [self.options.seed, self.ranks.rank + 1, step]

    def _survey(self, artist: int | None) -> Batch:
        """The same in every process."""
        stage = replace(self.recipe.stage(0), batch=SURVEY_CROPS, by_person=0, margin=0)
        seed = [self.options.seed, 0, 0 if artist is None else artist + 1]
        return self.crops.batch(stage, seed, artist).to(self.ranks.device).scaled()

    def _batches(self) -> Generator[Batch]:
        """Each step's batch, prefetched by threads."""
        threads = helper_threads(self.ranks.device)
        while True:
            stage = self.recipe.stage(self.done)

            def draw(step: int, stage: Stage = stage) -> Batch:
                return self.crops.batch(stage, self._seed(step))

            with closing(thread_map(draw, count(self.state.step), threads)) as drawn:
                while self.recipe.stage(self.done) == stage:
                    yield next(drawn)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """A step that was cut off halfway could not be saved, so signals only ask."""
    stop = threading.Event()
    main = threading.current_thread() is threading.main_thread()
    # Under nohup, a closing terminal is to change nothing.
    heeded = [kind for kind in STOP_SIGNALS if signal.getsignal(kind) != signal.SIG_IGN]
    kinds = [signal.SIGINT, *heeded] if main else []
    before = {kind: signal.signal(kind, lambda *_: stop.set()) for kind in kinds}
    try:
        yield stop
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)
