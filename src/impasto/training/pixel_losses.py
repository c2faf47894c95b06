"""The fast recipes' losses on pixels. Pictures are (batch, 3, height, width) in 0..1.

Each gives a map of errors, (batch, channels, rows, columns), which `keep_weighted` can weigh.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

KEEP_EXPONENT = 0.8
"""Below 1, so that weights change fastest at low levels of keep, where most painting is done."""
FLAT_COVARIANCE = 1.5e-3
"""A region whose brightness varies less than this counts as flat."""
CHROMA_WEIGHT = 5.0
"""Differences of hue are small beside those of brightness. Unweighted, they give way to a cast."""
VIVIDNESS = 1.15
"""The photo's colours are asked for this much stronger, as mixing strokes greys them."""
PALETTE_QUANTILES = 64
FREE_BLOT, PLAIN_REGION = 0.035, 0.02
"""Mid-scale contrasts: that of gentle strokes, and that below which a photo counts as plain."""


def keep_weighted(errors: Sequence[Tensor], keep: Tensor, weights: tuple[float, float]) -> Tensor:
    """The mean of some maps of errors, under a weight that goes geometrically with `keep`.

    `weights` are those at keep 0 and at keep 1. This is Schekalev and Kitov's eq. 3.
    """
    low, high = weights
    weight = low * (high / low) ** keep**KEEP_EXPONENT
    means = []
    for error in errors:
        rows, columns = error.shape[2:]
        means.append((error * F.adaptive_avg_pool2d(weight, (rows, columns))).mean())
    return torch.stack(means).mean()


def shape_errors(painted: Tensor, photo: Tensor) -> list[Tensor]:
    """`shape_error` for small shapes and for large ones."""
    return [shape_error(painted, photo, cell) for cell in (4, 8)]


def shape_error(painted: Tensor, photo: Tensor, cell: int) -> Tensor:
    """One less the correlation of brightness, over windows of 8x8 cells of `cell` pixels.

    It asks for the photo's edges in any tones, and for nothing where the photo is flat.
    """
    ours, theirs = (F.avg_pool2d(_grey(picture), cell) for picture in (painted, photo))

    def covariance(first: Tensor, second: Tensor) -> Tensor:
        product, first, second = (F.avg_pool2d(x, 8, 4) for x in (first * second, first, second))
        return product - first * second

    variances = covariance(ours, ours).clamp(min=0) * covariance(theirs, theirs).clamp(min=0)
    deviations = (variances + 1e-8).sqrt()
    return 1 - (covariance(ours, theirs) + FLAT_COVARIANCE) / (deviations + FLAT_COVARIANCE)


def colour_error(painted: Tensor, target: Tensor) -> Tensor:
    """The squared error in brightness and in chroma, of the means over 16x16 pixels."""
    painted, target = F.avg_pool2d(painted, 16), F.avg_pool2d(target, 16)
    chroma_error = (painted - _grey(painted)) - VIVIDNESS * (target - _grey(target))
    return (_grey(painted) - _grey(target)).square() + CHROMA_WEIGHT * chroma_error.square()


def excess_detail(
    painted: Tensor, photo: Tensor, keep: Tensor, allowed: tuple[float, float]
) -> Tensor:
    """The share of the photo's finest detail that the painting has, above what `keep` allows.

    The share is a regression slope over 16x16 pixels, so adding noise does not lower it.
    """
    ours, theirs = (_high_pass(_grey(picture), 5) for picture in (painted, photo))
    share = F.avg_pool2d(ours * theirs, 16) / (F.avg_pool2d(theirs.square(), 16) + 1e-4)
    low, high = allowed
    return (share - low - (high - low) * F.avg_pool2d(keep, 16)).relu()


def grid_pattern(painted: Tensor) -> Tensor:
    """What repeats every two or four pixels, in step with the grid. Free strokes average out."""
    phases = F.pixel_unshuffle(_high_pass(painted, 5), 4)
    return F.avg_pool2d(phases, 8).abs()


def blots(painted: Tensor, photo: Tensor) -> Tensor:
    """Strong stripes and blots where the photo is plain, as in a sky."""
    plain = (-(_mid_scale_contrast(photo) / PLAIN_REGION).square()).exp()
    return (_mid_scale_contrast(painted) - FREE_BLOT).relu() * plain


def palette_of(pictures: Tensor) -> Tensor:
    """The distribution of all `pictures`' colours, as quantiles along six axes of the RGB cube.

    Colours are means over 4x4 pixels, so that specks do not count.
    """
    colours = F.avg_pool2d(pictures, 4).transpose(0, 1).flatten(1)
    blue_yellow = colours[2] - colours[:2].mean(0)
    red_green = colours[0] - colours[1]
    axes = torch.stack([*colours, colours.mean(0), blue_yellow, red_green])
    return F.adaptive_avg_pool1d(axes.sort(1).values, PALETTE_QUANTILES)


def palette_distance(pictures: Tensor, palette: Tensor) -> Tensor:
    """The sliced 2-Wasserstein distance of all `pictures`' colours from a `palette_of` others."""
    return ((palette_of(pictures) - palette).square().mean() + 1e-8).sqrt()


def busyness(picture: Tensor) -> Tensor:
    """Each picture's mean local contrast, (batch,). A sky has little, and foliage much."""
    return _high_pass(F.avg_pool2d(_grey(picture), 2), 7).abs().mean((1, 2, 3))


def _mid_scale_contrast(picture: Tensor) -> Tensor:
    """The root mean square of what is 4 to 36 pixels wide, over windows of 32 pixels."""
    band = _high_pass(F.avg_pool2d(picture, 4), 9)
    return (F.avg_pool2d(band.square().mean(1, keepdim=True), 8, 4) + 1e-6).sqrt()


def _high_pass(picture: Tensor, window: int) -> Tensor:
    return picture - F.avg_pool2d(picture, window, 1, window // 2, count_include_pad=False)


def _grey(picture: Tensor) -> Tensor:
    return picture.mean(1, keepdim=True)
