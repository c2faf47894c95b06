"""Each loss against a value that was worked out by hand, on batches of two."""

from math import exp, log, sqrt

import pytest
import torch
from pytest import approx
from torch import tensor

from impasto.training import feature_losses, losses, pixel_losses
from impasto.training.augmentation import colour_jitter, generator_inputs, random_views
from impasto.training.crops import Batch
from impasto.training.perception import Standardiser
from impasto.training.targets import ArtistClassifier, TextureTargets


def stripes(width, amplitude, side=32):
    """A grey picture, (1, 3, side, side), with upright stripes of ±amplitude about 0.5."""
    signs = 1 - 2 * (torch.arange(side) // width % 2)
    return (0.5 + amplitude * signs).expand(1, 3, side, side)


def flat(*rgb, side=32):
    return tensor(rgb).view(1, -1, 1, 1).expand(1, 3, side, side)


def test_pixel_loss():
    # One block of four is off by a quarter, which is a half in -1..1. Stripes average away.
    photo = torch.full((2, 3, 10, 20), 0.5)
    painted = photo.clone()
    painted[0] += tensor([0.25] * 10 + [0.3, -0.3] * 5)
    assert losses.pixel_loss(painted, photo) == approx(0.5**2 / 4)


@pytest.mark.parametrize("scale", [1, 0.1])
def test_fixpoint_loss(scale):
    # The errors are 1, 3, 0 and 2. Within the two pictures, the code's variances are 4 and 1.
    code = tensor([[0.0, 4], [10, 12]]).view(2, 1, 1, 2)
    repainted = code + tensor([[1.0, 3], [0, 2]]).view(2, 1, 1, 2)
    loss = losses.fixpoint_loss(scale * repainted, scale * code)
    assert loss == approx((14 / 4) / 2.5, rel=1e-3)


def test_a_code_that_is_flat_in_each_picture_does_not_win_the_fixpoint_loss():
    code = tensor([0.0, 100]).view(2, 1, 1, 1).expand(2, 1, 2, 2)
    assert losses.fixpoint_loss(code + 0.1, code) > 1000


def test_adversarial_losses():
    # A logit of log 3 is a probability of 3/4.
    real, fake = tensor([log(3), 0]), tensor([log(3), -log(3)])
    expected = -(log(3 / 4) + log(1 / 2)) / 2 - (log(1 / 4) + log(3 / 4)) / 2
    assert losses.critic_loss(real, fake) == approx(expected)
    assert losses.fooling_loss(fake) == approx(-(log(3 / 4) + log(1 / 4)) / 2)


def test_class_loss_passes_over_unlabelled_crops():
    logits = tensor([[log(3), 0], [9, 0]])
    assert losses.class_loss(logits, tensor([1, -1])) == approx(-log(1 / 4))
    assert losses.class_loss(logits, tensor([-1, -1])) == 0


def test_artist_loss():
    # For both crops, one head gives the first artist 3/4 and the other head 1/2.
    logits = tensor([[log(3), 0], [0, 0]]).expand(2, 2, 2)
    expected = -(log(3 / 4) + log(1 / 4) + 2 * log(1 / 2)) / 4
    assert losses.artist_loss(logits, torch.eye(2)) == approx(expected)


def test_margin_loss():
    # Less the margin, the right class has odds of 1:2 in the first crop and 3:2 in the second.
    logits = tensor([[log(2), 0, 0], [0, log(6), 0]])
    loss = feature_losses.margin_loss(logits, torch.eye(2), margin=log(2))
    assert loss == approx(-(log(1 / 3) + log(3 / 5)) / 2)


def test_content_error_counts_what_is_added_less():
    # The mean squares are 16 / 2 where a feature is lacking, and 3/8 of that where it is added.
    painted = tensor([[-4.0, 0], [4, 0]]).view(2, 2, 1, 1)
    error = feature_losses.content_error(painted, torch.zeros(2, 2, 1, 1), added_weight=3 / 8)
    assert error.flatten().tolist() == approx([2 * (3 - 1), 2 * (2 - 1)])


def test_gist_error():
    # Pooled, the paintings are (3, 4) and (2, 0), and the photos (1, 0).
    painted = tensor([[[6.0, 0], [0, 8]], [[0, 4], [1, -1]]])[:, :, None]
    photo = tensor([[1.0, 1], [0, 0]]).expand(2, 2, 2)[:, :, None]
    assert feature_losses.gist_error(painted, photo).flatten().tolist() == approx([0.4, 0])


def test_gram_matrices_and_texture_error():
    features = tensor([[[1.0, 3], [2, 0]], [[2, 0], [0, 2]]])[:, :, None]
    grams = feature_losses.gram_matrices(features)
    assert grams.tolist() == [[[5, 1], [1, 2]], [[2, 0], [0, 2]]]
    # In each of two layers, the first crop is 9 + 1 + 1 from a target of size 8.
    targets = grams[1].expand(2, 2, 2)
    error = feature_losses.texture_error([grams, grams], [targets, targets])
    assert error.flatten().tolist() == approx([sqrt(1 + 2 * 11 / 8) - 1, 0])


def test_channel_statistics():
    features = tensor([[1.0, 5], [2, 2]]).view(2, 1, 1, 2)
    statistics = feature_losses.channel_statistics([features])
    assert statistics.flatten().tolist() == approx([3, sqrt(4.001), 2, sqrt(0.001)])


def test_keep_weighted_goes_geometrically_from_keep_0_to_1():
    halfway = 0.5 ** (1 / pixel_losses.KEEP_EXPONENT)
    keep = tensor([[0, 1], [halfway, halfway]]).view(2, 1, 1, 2)
    errors = tensor([[1.0, 2], [3, 4]]).view(2, 1, 1, 2)
    expected = (1 * 2 + 2 * 8 + 3 * 4 + 4 * 4) / 4
    assert pixel_losses.keep_weighted([errors, 3 * errors], keep, (2, 8)) == approx(2 * expected)


def test_shape_error_asks_for_the_photos_edges_only():
    # The first painting is its photo's negative, so their covariance is -0.01 of a possible 0.01.
    photo = torch.cat([stripes(4, 0.1), flat(0.5)])
    painted = stripes(4, -0.1).repeat(2, 1, 1, 1)
    expected = [1 - (-0.01 + 0.0015) / (0.01 + 0.0015), 1 - 0.0015 / (0.0001 + 0.0015)]
    error = pixel_losses.shape_error(painted, photo, cell=4)
    assert error.flatten().tolist() == approx(expected, abs=1e-3)


def test_colour_error_weighs_hue_above_brightness():
    photo = torch.cat([flat(0.5), flat(0.6, 0.5, 0.4)])
    painted = torch.cat([flat(0.7), flat(0.5)])
    error = pixel_losses.colour_error(painted, photo).mean((1, 2, 3))
    assert error.tolist() == approx([0.2**2, 5 * (1.15 * 0.1) ** 2 * 2 / 3], rel=1e-4)


def test_excess_detail():
    # Less their mean over 5 pixels, stripes of 1 pixel have 4/5 of their amplitude.
    photo = stripes(1, 0.25, side=48).repeat(2, 1, 1, 1)
    keep = tensor([0.0, 1]).view(2, 1, 1, 1).expand(2, 1, 48, 48)
    share = 0.5 * 0.2**2 / (0.2**2 + 1e-4)
    excess = pixel_losses.excess_detail(0.5 * photo, photo, keep, allowed=(0.2, 0.9))
    assert excess[:, 0, 1, 1].tolist() == approx([share - 0.2, 0], abs=1e-5)


def test_grid_pattern_spares_stripes_that_are_out_of_step_with_the_grid():
    painted = torch.cat([stripes(1, 0.25, side=96), stripes(4, 0.25, side=96)])
    pattern = pixel_losses.grid_pattern(painted)[:, :, 1, 1].mean(1)
    assert pattern.tolist() == approx([0.25 * 4 / 5, 0], abs=1e-6)


def test_blots_count_where_the_photo_is_plain():
    # Less their mean over 9 cells, stripes of 1 cell have 8/9 of their amplitude.
    painted = stripes(4, 0.18, side=64).repeat(2, 1, 1, 1)
    photo = torch.cat([flat(0.5, side=64), stripes(4, 0.0225, side=64)])
    blots = pixel_losses.blots(painted, photo)[:, 0, 1, 1]
    assert blots.tolist() == approx([0.16 - 0.035, (0.16 - 0.035) * exp(-1)], rel=5e-3)


def test_palette_distance_asks_for_colours_in_any_place():
    dark, light = flat(0.2), flat(0.8)
    palette = pixel_losses.palette_of(torch.cat([dark, light]))
    assert pixel_losses.palette_distance(torch.cat([light, dark]), palette) == approx(0, abs=2e-4)
    # Half of the quantiles are 0.6 off, along the four axes of six that hold brightness.
    distance = pixel_losses.palette_distance(torch.cat([dark, dark]), palette)
    assert distance == approx(sqrt(0.6**2 / 2 * 4 / 6))


def test_a_twin_shows_the_same_place_with_a_little_noise():
    torch.manual_seed(0)
    labels = torch.zeros(3, 2).long()
    inputs = generator_inputs(Batch(torch.rand(2, 3, 72, 72), None, torch.eye(2), *labels))
    assert inputs.shift.all() and inputs.mix.argmax(1).tolist() == [0, 1, 0]
    assert torch.equal(*inputs.twins(inputs.noise)) and torch.equal(*inputs.twins(inputs.keep))
    assert torch.sub(*inputs.twins(inputs.photo)).std() == approx(0.01, rel=0.1)


def test_pictures_that_are_augmented_together_stay_in_register():
    picture = torch.rand(2, 3, 32, 32)
    first, second = random_views(colour_jitter([picture, picture.clone()]), 16)
    assert first.shape == (2, 3, 16, 16) and first.equal(second)


def test_a_standardiser_leaves_a_floor_under_the_deviation():
    features = tensor([[1.0, 5], [5, 5]]).view(2, 2, 1, 1)
    standardiser = Standardiser(2)
    standardiser.fit(features)
    extreme = 2 / (2 + 0.2 * sqrt(2) + 0.001)
    assert standardiser(features).flatten().tolist() == approx([-extreme, 0, extreme, 0])


def test_a_calm_photo_gets_the_texture_of_its_artists_calm_crops():
    targets = TextureTargets(2, [1])
    targets.fit_classes(torch.linspace(0, 1, 21))
    for artist, grams in enumerate(([30.0, 10, 20], [3.0, 1, 2])):
        targets.fit_artist(artist, [tensor(grams).view(3, 1, 1)], busyness=tensor([9, 1, 5]))
    (found,) = targets(torch.eye(2), busyness=tensor([0.1, 0.9]))
    assert found.flatten().tolist() == approx([20 - 0.6 * 10, 2 + 0.6 * 1])


@pytest.mark.parametrize("classes", [2, 4])
def test_the_classifier_names_the_classes_that_it_was_fitted_on(classes):
    torch.manual_seed(0)
    centres = 50 + 3 * torch.randn(classes, 20)
    classifier = ArtistClassifier(max(classes - 2, 1), 20)
    classifier.fit([centre + torch.randn(30, 20) for centre in centres])
    assert classifier(centres).argmax(1).tolist() == list(range(classes))
