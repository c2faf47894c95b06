"""What a recipe gives the training loop, and the game with D_c that both recipes play."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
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


@dataclass(frozen=True)
class Move:
    """One update: `optimiser` changes the parameters of `trains`, and no others."""

    trains: Sequence[nn.Module]
    optimiser: str
    losses: Callable[[Batch], Losses]


class Recipe(nn.Module, ABC):
    """Its `state_dict` and optimisers are all that it remembers from one step to the next."""

    weights: ClassVar[Mapping[str, float]]
    """Of each loss. What has none is only logged."""
    clip: ClassVar[float | None] = None
    """The longest that a gradient may be."""
    moves: dict[str, Move]
    optimisers: dict[str, torch.optim.Adam]

    def __init__(self, generator: Generator, artists: int) -> None:
        super().__init__()
        self.generator = generator
        width, blocks = generator.config.encoder_widths[-1], len(generator.transformation)
        self.content_critics = nn.ModuleList([ContentCritic(artists, width)] if blocks else [])
        """D_c, or nothing if there is no block for it to train."""
        self.backend = PlainBackend
        """How the generator's layers are computed."""

    @abstractmethod
    def stage(self, done: float) -> Stage:
        """The crops to train on when this share of the run is done."""

    @abstractmethod
    def turn(self) -> list[str]:
        """The moves of the next step."""

    def prepare(self, batches: Iterable[Batch]) -> None:
        """Look at the data before the first step. `batches` are drawn only if they are read."""

    def pace(self, step: int, done: float) -> float:
        """A factor on the learning rates."""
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


def adam(
    groups: Sequence[tuple[list[nn.Parameter], float]], betas: tuple[float, float]
) -> torch.optim.Adam:
    """For parameters with their rates. The rates are tensors, which a CUDA graph reads afresh."""
    device = groups[0][0][0].device
    settings: list[dict[str, Any]] = [
        {"params": parameters, "lr": torch.tensor(rate, device=device), "base": rate}
        for parameters, rate in groups
        if parameters
    ]
    fused = device.type in ("cpu", "cuda")
    return torch.optim.Adam(settings, betas=betas, fused=fused, capturable=device.type == "cuda")
