"""What the fast recipe measures on the real paintings before its first step."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

BUSYNESS_CLASSES = 3
"""Calm, middling and busy crops each have a texture of their own, so that skies stay calm."""
BUSYNESS_QUANTILES = (0.25, 0.6)
"""Where the photos' crops are divided into those classes."""
CLASS_PULL = 0.6
"""How far a class's texture lies from the artist's mean, towards that of the class's own crops."""
CLASSIFIER_REGULARISATION = 250
"""The weight of the L2 penalty. It is large, as there are ten times as many statistics as crops."""
CLASSIFIER_ITERATIONS = 500
NEVER = -1e4
"""The logit of a class that has no samples."""


class TextureTargets(nn.Module):
    """Gram matrices for each artist, class of busyness and layer."""

    bounds: Tensor

    def __init__(self, artists: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("bounds", torch.zeros(BUSYNESS_CLASSES - 1))
        self.grams = nn.Module()
        for layer, width in enumerate(widths):
            grams = torch.zeros(artists, BUSYNESS_CLASSES, width, width)
            self.grams.register_buffer(str(layer), grams)

    def forward(self, mix: Tensor, busyness: Tensor) -> list[Tensor]:
        """Each layer's targets, (batch, channels, channels), for photos of this `busyness`."""
        busyness_class = torch.bucketize(busyness.float(), self.bounds)
        return [grams[mix.argmax(1), busyness_class] for grams in self.grams.buffers()]

    def fit_classes(self, busyness: Tensor) -> None:
        """From the busyness of photos' crops."""
        self.bounds.copy_(busyness.quantile(busyness.new_tensor(BUSYNESS_QUANTILES)))

    def fit_artist(self, artist: int, grams: Sequence[Tensor], busyness: Tensor) -> None:
        """From each layer's Gram matrices of the artist's crops, and those crops' busyness."""
        classes = busyness.argsort().tensor_split(BUSYNESS_CLASSES)
        for targets, layer in zip(self.grams.buffers(), grams, strict=True):
            means = torch.stack([layer[members].mean(0) for members in classes])
            targets[artist] = torch.lerp(means.mean(0), means, CLASS_PULL)


class ArtistClassifier(nn.Module):
    """A logistic regression on channel statistics. It is fitted once, and stays fixed.

    Its classes are the artists, then photos, and then paintings in any other style.
    """

    weight: Tensor
    bias: Tensor

    def __init__(self, artists: int, width: int) -> None:
        super().__init__()
        classes = artists + 2
        self.register_buffer("weight", torch.zeros(classes, width))
        self.register_buffer("bias", torch.zeros(classes))

    def forward(self, statistics: Tensor) -> Tensor:
        # A product and a sum, which autocast leaves in full precision.
        return (statistics[:, None] * self.weight).sum(2) + self.bias

    def fit(self, statistics: Sequence[Tensor]) -> None:
        """From (crops, width) for each class. The last class may be missing."""
        from sklearn.linear_model import LogisticRegression

        samples = torch.cat(list(statistics)).cpu()
        labels = [label for label, rows in enumerate(statistics) for _ in rows]
        deviation, mean = torch.std_mean(samples, 0)
        deviation += 0.02
        regression = LogisticRegression(
            alpha=CLASSIFIER_REGULARISATION, max_iter=CLASSIFIER_ITERATIONS
        )
        regression.fit(((samples - mean) / deviation).numpy(), labels)
        weight = torch.tensor(regression.coef_).float() / deviation
        bias = torch.tensor(regression.intercept_).float() - weight @ mean
        classes = len(statistics)
        # With two classes there is one row, which is the second class's lead over the first.
        rows = slice(classes - len(weight), classes)
        self.weight[rows] = weight
        self.bias[rows] = bias
        self.bias[classes:] = NEVER
