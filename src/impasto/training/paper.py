"""The recipe of Kotovenko et al., sections 3.3 and 7.2."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor

from impasto.errors import ImpastoError
from impasto.networks.critics import MIN_SCENE_SIDE, StyleCritic
from impasto.networks.generator import Generator
from impasto.networks.plain import PlainBackend
from impasto.training.crops import Batch, Stage
from impasto.training.losses import class_loss, critic_loss, fixpoint_loss, fooling_loss, pixel_loss
from impasto.training.recipe import Losses, Recipe, Update, adam

LR = 2e-4
BETAS = (0.5, 0.999)
GATE = 0.8
"""D_s learns while its accuracy is below this, and the generator while it is not."""
GATE_EMA_DECAY = 0.95
"""The accuracy that the gate looks at is an exponential moving average."""


class PaperRecipe(Recipe):
    """The generator and D_s take turns, as a gate on D_s's accuracy decides."""

    weights: ClassVar = {
        "pixel": 100,
        **dict.fromkeys(("fixpoint", "adv-style", "scene", "adv-cont", "person"), 1),
        **dict.fromkeys(("D_s", "D_s scene", "D_c", "D_c person"), 1),
    }
    accuracy: Tensor

    def __init__(
        self, generator: Generator, artists: int, scenes: int, crop: int, batch: int
    ) -> None:
        super().__init__(generator, artists)
        if scenes and crop < MIN_SCENE_SIDE:
            raise ImpastoError(f"D_s needs a crop of at least {MIN_SCENE_SIDE} to name scenes")
        self.style_critic = StyleCritic(artists, scenes)
        self.register_buffer("accuracy", torch.tensor(0.5))
        self.to(next(generator.parameters()).device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.stages = (
            Stage(crop, batch, photo_sides=(256, 768), painting_sides=(440, 1024), by_person=0),
            Stage(
                3 * crop,
                max(batch // 8, 1),
                photo_sides=(768, 1280),
                painting_sides=(768, 1280),
                by_person=0.5,
            ),
        )
        critics = [*self.style_critic.parameters(), *self.content_critics.parameters()]
        self.optimisers = {
            "generator": adam([(list(generator.parameters()), LR)], BETAS),
            "critics": adam([(critics, LR)], BETAS),
        }
        self.updates = {
            "D_s": Update([self.style_critic], "critics", self._style_critic_losses),
            "E, D": Update(
                [generator.encoder, generator.decoder], "generator", self._encoder_decoder_losses
            ),
        }
        if self.content_critics:
            self.updates["T"] = Update([generator.transformation], "generator", self._block_losses)
            self.updates["D_c"] = Update(
                [self.content_critics], "critics", self._content_critic_losses
            )

    def use_backend(self, backend: type[PlainBackend]) -> None:
        super().use_backend(backend)
        self.style_critic.backend = backend

    def stage(self, done: float) -> Stage:
        return self.stages[done >= 0.5]

    def next_updates(self) -> list[str]:
        """Eq. 11 and then eq. 12, each without the side that the gate holds back."""
        names = ("D_s", "D_c") if self.accuracy < GATE else ("E, D", "T", "D_c")
        return [name for name in names if name in self.updates]

    def observe(self, values: Mapping[str, float]) -> dict[str, float]:
        self.accuracy.mul_(GATE_EMA_DECAY).add_((1 - GATE_EMA_DECAY) * values["D_s accuracy"])
        return {"gate": float(self.accuracy)}

    def _encoder_decoder_losses(self, batch: Batch) -> Losses:
        """The minimum of eq. 11."""
        generated = self.generate(batch.photo, batch.mix)
        painted = generated.picture
        losses, scores = self._adversarial_losses(painted, batch)
        return losses | {
            "pixel": pixel_loss(painted, batch.photo),
            "fixpoint": fixpoint_loss(self.encode(painted), generated.code),
            "D_s accuracy": (scores < 0).float().mean(),
        }

    def _block_losses(self, batch: Batch) -> Losses:
        """The minimum of eq. 12."""
        generated = self.generate(batch.photo, batch.mix)
        losses, _ = self._adversarial_losses(generated.picture, batch)
        return losses | self.transformation_losses(generated.transformed, batch)

    def _style_critic_losses(self, batch: Batch) -> Losses:
        """The maximum of eq. 11."""
        real, _ = self.style_critic(batch.painting, batch.mix, scenes=False)
        painted = self.generate(batch.photo, batch.mix).picture
        fake, scenes = self.style_critic(painted, batch.mix, scenes=True)
        accuracy = ((real > 0).float().mean() + (fake < 0).float().mean()) / 2
        losses = {"D_s": critic_loss(real, fake), "D_s accuracy": accuracy}
        if scenes is not None:
            losses["D_s scene"] = class_loss(scenes, batch.scene)
        return losses

    def _content_critic_losses(self, batch: Batch) -> Losses:
        """The maximum of eq. 12."""
        code, real = self.encode(torch.cat([batch.photo, batch.painting])).chunk(2)
        return self.content_critic_losses(self.transform(code, batch.mix), real, batch)

    def _adversarial_losses(self, painted: Tensor, batch: Batch) -> tuple[Losses, Tensor]:
        scores, scenes = self.style_critic(painted, batch.mix, scenes=True)
        named = {} if scenes is None else {"scene": class_loss(scenes, batch.scene)}
        return {"adv-style": fooling_loss(scores), **named}, scores
