"""From artists' names, as users type them, to a weight for each of a model's artists."""

import math
import re
from collections.abc import Sequence

from impasto.errors import ImpastoError
from impasto.names import slug

DEFAULT_ARTIST = "van-gogh"
LIKE_LABEL = "like-"


def blend(requests: Sequence[str], artists: Sequence[str]) -> list[float]:
    """Weights that sum to 1, from requests such as "monet" or "monet:0.7".

    With no request it is van Gogh or, in a model without him, the first artist.
    """
    known = [slug(name) for name in artists]
    weights = [0.0] * len(known)
    if not requests:
        requests = [DEFAULT_ARTIST if DEFAULT_ARTIST in known else artists[0]]
    for request in requests:
        name, weight = (request, 1.0) if request in artists else split_weight(request)
        if slug(name) not in known:
            raise ImpastoError(f"unknown artist {name!r}; the model has: {', '.join(artists)}")
        weights[known.index(slug(name))] += weight
    return normalise_weights(weights)


def normalise_weights(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    if not 0 < total < math.inf or min(weights) < 0:
        raise ImpastoError("a blend needs a weight above 0, and none below")
    return [weight / total for weight in weights]


def split_weight(request: str) -> tuple[str, float]:
    """Split "name:0.7" into its name and its weight. A bare name has the weight 1."""
    name, colon, weight = request.rpartition(":")
    if not colon:
        return request, 1.0
    if not re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", weight):
        raise ImpastoError(f"the weight in {request!r} must be a number of 0 or more, such as 0.7")
    return name, float(weight)
