"""Giving painted faces back their skin colour, eyes and mouth. The maps are `masks.faces`'."""

import torch
from torch import Tensor

from impasto.media.tensors import blur, extent, luma, strips_of, to_bytes

SKIN_RETURN = 0.65
"""The share of a colour cast that is taken off skin. The rest ties the face to its painting."""
TONE_RETURN = 0.4
"""The same for a change of brightness."""
CAST_SIGMA = 5
"""In pixels of the canvas. Colour that changes faster than this is a stroke, and stays."""
FEATURE_SIGMA = 3
"""Likewise. Light and shade that is broader than this stays the painting's."""


def with_skin_colour(photo: Tensor, painted: Tensor, skin: Tensor) -> Tensor:
    """Both pictures are (height, width, 3) bytes, and `skin` is a map of their size."""
    rows, columns = (skin.amax(axis).nonzero()[:, 0].tolist() for axis in (1, 0))
    if not rows:
        return painted
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    weight, strokes = skin[box][..., None], painted[box].float()
    # Weighted, so that the change on hair or background has no say in that on skin.
    cast = blur(weight * (photo[box] - strokes), CAST_SIGMA) / (blur(weight, CAST_SIGMA) + 1e-3)
    tone = luma(cast)[..., None]
    correction = cast.sub_(tone).mul_(SKIN_RETURN).add_(tone, alpha=TONE_RETURN)
    result = painted.clone()
    result[box] = to_bytes(strokes.addcmul_(correction, weight))
    return result


def with_features(photo: Tensor, painted: Tensor, change: Tensor, features: Tensor) -> Tensor:
    """Bring the photo's fine light and shade into `painted`, as far as `features` says.

    The pictures are bytes of the result's size, where a small face has more pixels than it had on
    the canvas. `change`, the photo's luma less the painting's, and `features` have the canvas's.
    """
    result = painted.clone()
    fields = torch.stack([features, blur(change, FEATURE_SIGMA)])
    for window, (weight, broad) in strips_of(fields, extent(painted), support=features):
        fine = luma(photo[window]).sub_(luma(painted[window])).sub_(broad)
        result[window] = to_bytes(fine.mul_(weight)[..., None] + painted[window])
    return result
