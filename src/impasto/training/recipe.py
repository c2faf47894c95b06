"""What a recipe gives the training loop, and the game with D_c that both recipes play."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from impasto.networks.critics import ContentCritic
from impasto.networks.generator import Generated, Generator, centred
from impasto.networks.plain import PlainBackend
from impasto.training.crops import Batch, Stage
from impasto.training.losses import class_loss, critic_loss, fooling_loss

Losses = dict[str, Tensor]
Survey = Callable[[int | None], Batch]
"""Gives a large, scaled batch of one artist's crops, or for None of all artists'."""


@dataclass(frozen=True)
class Update:
    """One update: `optimiser` changes the parameters of `trains`, and no others."""

    trains: Sequence[nn.Module]
    optimiser: str
    losses: Callable[[Batch], Losses]


class Recipe(nn.Module, ABC):
    """A way to train: the networks, their losses and the order of their updates.

    Its `state_dict` and optimisers are all that it remembers from one step to the next.
    """

    weights: ClassVar[Mapping[str, float]]
    """The weight of each loss. A value that has none is only logged."""
    max_gradient_norm: ClassVar[float | None] = None
    has_content_critic: ClassVar[bool] = True
    updates: dict[str, Update]
    optimisers: dict[str, torch.optim.Adam]

    def __init__(self, generator: Generator, artists: int) -> None:
        super().__init__()
        self.generator = generator
        self.content_critics = nn.ModuleList()
        """D_c, or nothing if the recipe has none or there is no block for it to train."""
        if self.has_content_critic and generator.transformation:
            self.content_critics.append(ContentCritic(artists, generator.config.encoder_widths[-1]))
        self.backend = PlainBackend
        """How the generator's layers are computed."""

    @abstractmethod
    def stage(self, done: float) -> Stage:
        """The crops to train on when this share of the run is done."""

    def next_updates(self) -> list[str]:
        """The names of the updates that the next step makes, in order."""
        return list(self.updates)

    def prepare(self, survey: Survey) -> None:
        """Measure what the recipe needs of the data, before the first step."""

    def lr_factor(self, step: int, done: float) -> float:
        """The learning-rate schedule, as a factor on each group's initial rate."""
        return 1

    def observe(self, values: Mapping[str, float]) -> dict[str, float]:
        """Take in a step's losses, averaged over all processes, and give more to log."""
        return {}

    def use_backend(self, backend: type[PlainBackend]) -> None:
        self.backend = backend

    def generate(
        self, photo: Tensor, mix: Tensor, keep: Tensor | None = None, noise: Tensor | None = None
    ) -> Generated[Tensor]:
        return self.generator.run(self._backend(mix), centred(photo), keep, noise)

    def encode(self, image: Tensor) -> Tensor:
        """E(x)."""
        return self.generator.encode(self._backend(None), centred(image))

    def transform(self, code: Tensor, mix: Tensor) -> Tensor:
        """T(code)."""
        return self.generator.transform(self._backend(mix), code)

    def _backend(self, mix: Tensor | None) -> PlainBackend:
        return self.backend(mix, self.generator.config.norm)

    def transformation_losses(self, code: Tensor, batch: Batch) -> Losses:
        """T's side of eq. 9, for `code` = T(E(x))."""
        score, person = self.content_critics[0](code, batch.mix)
        return {"adv-cont": fooling_loss(score), "person": class_loss(person, batch.photo_person)}

    def content_critic_losses(self, code: Tensor, real: Tensor, batch: Batch) -> Losses:
        """D_c's side of eq. 9, for `code` = T(E(x)) and `real` = E(y)."""
        scores, people = self.content_critics[0](torch.cat([real, code]), batch.mix.repeat(2, 1))
        labels = torch.cat([batch.painting_person, batch.photo_person])
        return {"D_c": critic_loss(*scores.chunk(2)), "D_c person": class_loss(people, labels)}


def trained_parts(generator: Generator, train_encoder: bool) -> list[nn.Module]:
    """The parts of `generator` that learn. Leaving the encoder as it is makes each step cheaper."""
    return [generator] if train_encoder else [generator.transformation, generator.decoder]


def adam(
    groups: Sequence[tuple[list[nn.Parameter], float]], betas: tuple[float, float]
) -> torch.optim.Adam:
    """For parameters with their rates. The rates are tensors, which a CUDA graph reads afresh."""
    device = groups[0][0][0].device
    settings: list[dict[str, Any]] = [
        {"params": parameters, "lr": torch.tensor(rate, device=device), "initial_lr": rate}
        for parameters, rate in groups
        if parameters
    ]
    fused = device.type in ("cpu", "cuda")
    return torch.optim.Adam(settings, betas=betas, fused=fused, capturable=device.type == "cuda")
