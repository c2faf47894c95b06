"""The fast recipe: losses and critics that see through frozen networks, and so teach at once."""

from collections.abc import Callable
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.critics import PatchCritics
from impasto.networks.generator import Generator
from impasto.networks.resnet import ResNet
from impasto.networks.vgg import Vgg
from impasto.training import feature_losses, pixel_losses
from impasto.training.augmentation import (
    MAX_SHIFT,
    Inputs,
    colour_jitter,
    generator_inputs,
    random_views,
)
from impasto.training.crops import PERSON, Batch, Stage
from impasto.training.losses import artist_loss, critic_loss, fixpoint_loss, fooling_loss
from impasto.training.perception import CHUNK, OBJECT_LEVELS, Maps, Perception
from impasto.training.pixel_losses import keep_weighted
from impasto.training.recipe import Losses, Recipe, Survey, Update, adam, trained_parts
from impasto.training.targets import ArtistClassifier, TextureTargets

GENERATOR_LR = 5e-4
TABLE_LR = 3e-3
"""The artists' own scales and shifts have the farthest to go, and are few."""
CRITIC_LR = 8e-4
BETAS = (0.5, 0.99)
WARM_UP_STEPS = 20

VIEW_SHARE = 0.75
"""The side of the random view that the critics and VGG get, as a share of the crop's."""
DISTANT_SHARE = 0.6
"""The ResNet judges content on the whole crop, shrunk by this, where strokes hardly show."""

# Each pair is a weight at keep 0 and at keep 1.
TEXTURE = (0.44, 0.2)
CONTENT = (0.9, 3.0)
OBJECTS = (1.65, 4.5)
SHAPE = (2.4, 6.0)
COLOUR = (8.5, 25.0)
ALLOWED_DETAIL = (0.45, 1.1)
"""The share of the photo's finest detail that may stay, at keep 0 and at keep 1."""
PERSON_WEIGHT = 1.5
"""Viewers forgive a changed tree sooner than a changed person."""
ADDED_IN_VGG, ADDED_IN_RESNET = 0.4, 0.7
"""What a feature that the painting adds counts for, beside one that it lacks."""
CLASSIFIER_TEMPERATURE, CLASSIFIER_MARGIN = 2.0, 1.5
"""These keep the classifier pulling after it has first named the right artist."""


class FastRecipe(Recipe):
    """One pass of the generator serves its own update, and then that of the critics."""

    weights: ClassVar = {
        "adv-style": 2.8,
        "artist": 0.35,
        "classifier": 1.7,
        "texture": 1,
        "content": 0.45,
        "objects": 0.45,
        "gist": 0.36,
        "shape": 0.45,
        "colour": 0.6,
        "detail": 2,
        "blots": 140,
        "grid": 12,
        "fixpoint": 0.15,
        "steady": 2,
        "adv-cont": 0.05,
        "person": 0.05,
        "critics": 1,
        "critics photo": 0.8,
        "critics artist": 0.5,
        "D_c": 1,
        "D_c person": 1,
    }
    max_gradient_norm = 5

    def __init__(
        self,
        generator: Generator,
        artists: int,
        vgg: Vgg,
        resnet: ResNet,
        crop: int,
        batch: int,
        train_encoder: bool,
        rivals: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        """`rivals` paints photos in other styles, which the classifier tells the artists from."""
        super().__init__(generator, artists)
        self.rivals = rivals
        self.perception = Perception(vgg, resnet)
        widths = self.perception.critic_widths
        self.textures = TextureTargets(artists, widths[:-1])
        self.classifier = ArtistClassifier(artists, 2 * sum(widths))
        self.critics = PatchCritics(artists, widths)
        self.to(vgg.device)
        self.critics.to(memory_format=torch.channels_last)

        self.only_stage = Stage(
            crop,
            batch,
            photo_sides=(320, 720),
            painting_sides=(420, 700),
            by_person=0.25,
            margin=MAX_SHIFT,
        )
        self.view_side = round(crop * VIEW_SHARE / 16) * 16
        self.distant_side = max(round(crop * DISTANT_SHARE / 32), 2) * 32

        named = dict(generator.named_parameters())
        tables = [named.pop(name) for name in list(named) if name.endswith("artist_offsets")]
        critics = [*self.critics.parameters(), *self.content_critics.parameters()]
        self.optimisers = {
            "generator": adam([([*named.values()], GENERATOR_LR), (tables, TABLE_LR)], BETAS),
            "critics": adam([(critics, CRITIC_LR)], BETAS),
        }
        trained = trained_parts(generator, train_encoder)
        self.updates = {
            "generator": Update(trained, "generator", self._generator_losses),
            "critics": Update([self.critics, self.content_critics], "critics", self._critic_losses),
        }
        self.fakes: list[Tensor] = []
        """The critics' inputs for the generator's last pictures, and then for one photo."""
        self.fake_code = torch.empty(0)
        """T(E(x)) of the last batch, for D_c."""

    def stage(self, done: float) -> Stage:
        return self.only_stage

    def lr_factor(self, step: int, done: float) -> float:
        """A linear warm-up, and a linear decay to a tenth over the last third."""
        return min((step + 1) / WARM_UP_STEPS, 1, 0.1 + 2.7 * (1 - done))

    @torch.no_grad()
    def prepare(self, survey: Survey) -> None:
        """Fit the standardisers, the texture targets and the artist classifier."""
        mixed = survey(None)
        photos = self._views(mixed.photo)
        self.perception.calibrate(self._views(mixed.painting), photos)
        self.textures.fit_classes(pixel_losses.busyness(photos))

        statistics = []
        for artist in range(mixed.mix.shape[1]):
            views = self._views(survey(artist).painting)
            chunks = [self.perception(chunk) for chunk in views.split(CHUNK)]
            layers = zip(*(maps.gram_matrices() for maps in chunks), strict=True)
            grams = [torch.cat(layer) for layer in layers]
            self.textures.fit_artist(artist, grams, pixel_losses.busyness(views))
            statistics.append(torch.cat([maps.statistics() for maps in chunks]))
        statistics.append(self._statistics(photos))
        if self.rivals:
            painted = torch.cat([self.rivals(chunk) for chunk in mixed.photo.split(CHUNK)])
            statistics.append(self._statistics(self._views(painted)))
        self.classifier.fit(statistics)

    def _statistics(self, views: Tensor) -> Tensor:
        return torch.cat([self.perception(chunk).statistics() for chunk in views.split(CHUNK)])

    def _views(self, pictures: Tensor) -> Tensor:
        """Real pictures, jittered and resampled as the generator's are before they are judged."""
        return random_views(colour_jitter([pictures]), self.view_side)[0]

    def _generator_losses(self, batch: Batch) -> Losses:
        inputs = generator_inputs(batch)
        generated = self.generate(inputs.photo, inputs.mix, inputs.keep, inputs.noise)
        painted = generated.picture
        importance = torch.where(inputs.person == PERSON, PERSON_WEIGHT, 1.0).view(-1, 1, 1, 1)

        jittered = colour_jitter([painted, inputs.photo])
        view, photo_view, keep_view = random_views([*jittered, inputs.keep], self.view_side)
        maps = self.perception(view, with_objects=True)
        photo_maps = self.perception(photo_view, with_objects=True)
        content = [
            feature_losses.content_error(ours, theirs, ADDED_IN_VGG) * importance
            for ours, theirs in zip(
                maps.vgg[OBJECT_LEVELS], photo_maps.vgg[OBJECT_LEVELS], strict=True
            )
        ]

        losses = self._style_losses(view, maps, photo_view, inputs)
        losses["content"] = keep_weighted(content, keep_view, CONTENT)
        losses |= self._object_losses(jittered, inputs.keep, importance)
        losses |= _pixel_losses(painted, inputs, importance)
        # One crop is enough for so light a loss, and spares most of a pass through the encoder.
        losses["fixpoint"] = fixpoint_loss(self.encode(painted[:1]), generated.code[:1])

        untwinned = slice(len(batch.mix))
        if self.content_critics:
            # As in eq. 12, D_c teaches the block and not the encoder.
            code = self.transform(generated.code[untwinned].detach(), batch.mix)
            losses |= self.transformation_losses(code, batch)
        self.fake_code = generated.transformed[untwinned].detach()
        pairs = zip(
            [view, *maps.for_critics()], [photo_view, *photo_maps.for_critics()], strict=True
        )
        self.fakes = [torch.cat([ours.detach(), theirs[:1]]) for ours, theirs in pairs]
        return losses

    def _style_losses(self, view: Tensor, maps: Maps, photo_view: Tensor, inputs: Inputs) -> Losses:
        scores, names = self.critics(view, maps.for_critics(), inputs.mix)
        logits = self.classifier(maps.statistics()) / CLASSIFIER_TEMPERATURE
        targets = self.textures(inputs.mix, pixel_losses.busyness(photo_view))
        texture = feature_losses.texture_error(maps.gram_matrices(), targets)
        return {
            "adv-style": fooling_loss(scores),
            "artist": artist_loss(names, inputs.mix),
            "classifier": feature_losses.margin_loss(logits, inputs.mix, CLASSIFIER_MARGIN),
            "texture": keep_weighted([texture], inputs.keep, TEXTURE),
        }

    def _object_losses(self, pictures: list[Tensor], keep: Tensor, importance: Tensor) -> Losses:
        """What the ResNet sees from a distance, in the painted crops and then the photos."""
        shrunk = [
            F.interpolate(picture, self.distant_side, mode="bilinear", antialias=True)
            for picture in pictures
        ]
        painted, photo = (self.perception.object_maps(picture) for picture in shrunk)
        objects = [
            feature_losses.content_error(ours, theirs, ADDED_IN_RESNET) * importance
            for ours, theirs in zip(painted, photo, strict=True)
        ]
        gist = feature_losses.gist_error(painted[-1], photo[-1]) * importance
        return {
            "objects": keep_weighted(objects, keep, OBJECTS),
            "gist": keep_weighted([gist], keep, OBJECTS),
        }

    def _critic_losses(self, batch: Batch) -> Losses:
        """Paintings are real. The generator's work is fake, and so is a photo, tinted or not."""
        view = self._views(batch.painting)
        reals = [view, *self.perception(view).for_critics()]
        pixels, *maps = (torch.cat(pair) for pair in zip(reals, self.fakes, strict=True))
        # The twin and the photo both go with the first crop's artist.
        mix = torch.cat([batch.mix, batch.mix, batch.mix[:1], batch.mix[:1]])
        scores, names = self.critics(pixels, maps, mix)
        count = len(view)
        real, painted, photo = scores.split((count, count + 1, 1))
        losses = {
            "critics": critic_loss(real, painted),
            "critics photo": F.softplus(photo).mean(),
            "critics artist": artist_loss(names[:count], batch.mix),
        }
        if self.content_critics:
            losses |= self.content_critic_losses(self.fake_code, self.encode(batch.painting), batch)
        return losses


def _pixel_losses(painted: Tensor, inputs: Inputs, importance: Tensor) -> Losses:
    photo, keep = inputs.photo, inputs.keep
    shapes = [error * importance for error in pixel_losses.shape_errors(painted, photo)]
    colour = pixel_losses.colour_error(painted, photo) * importance
    return {
        "shape": keep_weighted(shapes, keep, SHAPE),
        "colour": keep_weighted([colour], keep, COLOUR),
        "detail": pixel_losses.excess_detail(painted, photo, keep, ALLOWED_DETAIL).mean(),
        "blots": pixel_losses.blots(painted, photo).mean(),
        "grid": pixel_losses.grid_pattern(painted).mean(),
        "steady": F.l1_loss(*inputs.twins(painted)),
    }
