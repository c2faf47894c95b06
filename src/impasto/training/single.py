"""The recipe for one painting: the fast recipe, in that painting's own colours and texture."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from impasto.painting.like.losses import STYLE_LAYERS
from impasto.training import feature_losses, pixel_losses
from impasto.training.augmentation import Inputs
from impasto.training.fast import FastRecipe
from impasto.training.perception import CHUNK, Maps
from impasto.training.pixel_losses import keep_weighted
from impasto.training.recipe import Losses, Survey

STYLE = (1.0, 0.3)
"""The weight of Gatys's loss at keep 0 and at keep 1."""
BATCH_SHARE = 0.5
"""Each crop's Gram matrix is moved this far to the batch's mean, so that crops may differ."""


class SingleRecipe(FastRecipe):
    """An artist's colours vary from work to work, so `FastRecipe` keeps the photo's.

    One painting has a palette, which is much of its look. So here the photo's colours count less,
    and Gatys's style loss and a loss on the distribution of colours ask for the painting's.
    """

    # A critic soon knows one painting by heart. At its usual weight, or with less on shape, a
    # painting of bold flat colours turns the photo into camouflage.
    weights: ClassVar = {
        **FastRecipe.weights,
        "adv-style": 1,
        "classifier": 0.2,
        "texture": 0,
        "style": 16,
        "palette": 12,
        "content": 0.5,
        "objects": 0.4,
        "gist": 0.15,
        "shape": 1.6,
        "colour": 0.2,
        "blots": 50,
    }
    has_content_critic = False
    palette: Tensor

    def __init__(self, *arguments: Any) -> None:
        """Takes `FastRecipe`'s arguments."""
        super().__init__(*arguments)
        vgg = self.perception.vgg
        self.grams = nn.Module()
        for layer in STYLE_LAYERS:
            width = vgg.model[layer].out_channels
            self.grams.register_buffer(layer, torch.zeros(width, width))
        self.register_buffer("palette", pixel_losses.palette_of(torch.zeros(1, 3, 64, 64)))
        self.to(vgg.device)

    @torch.no_grad()
    def prepare(self, survey: Survey) -> None:
        super().prepare(survey)
        crops = survey(0).painting
        self.palette.copy_(pixel_losses.palette_of(crops))
        views = self._views(crops).split(CHUNK)
        chunks = [self.perception(view, with_objects=True).gatys for view in views]
        for layer, target in self.grams.named_buffers():
            grams = [feature_losses.gram_matrices(maps[layer]) for maps in chunks]
            target.copy_(torch.cat(grams).mean(0))

    def _style_losses(self, view: Tensor, maps: Maps, photo_view: Tensor, inputs: Inputs) -> Losses:
        grams = [feature_losses.gram_matrices(maps.gatys[layer]) for layer in STYLE_LAYERS]
        grams = [torch.lerp(gram, gram.mean(0), BATCH_SHARE) for gram in grams]
        style = feature_losses.texture_error(
            grams, [target[None] for target in self.grams.buffers()]
        )
        return super()._style_losses(view, maps, photo_view, inputs) | {
            "style": keep_weighted([style], inputs.keep, STYLE),
            "palette": pixel_losses.palette_distance(view, self.palette),
        }
