"""The keep map: where, and how far, a painting stays true to its photo."""

import numpy as np
import torch
from PIL import Image, ImageFilter
from torch import Tensor

from impasto.errors import ImpastoError
from impasto.masks.options import MaskOptions
from impasto.media.picture import Picture, Size, fit, resize, size_of
from impasto.media.tensors import to_tensor
from impasto.painting.options import PaintOptions

SUBJECT_RISE = 0.7
"""A subject goes this share of the way from `keep` to 1. At 1 it would look like a pasted photo."""
MAP_SIDE, FEATHER = 768, 4
"""The map's longer side, and the blur in its pixels that hides the mask's outline."""


class Protection:
    """Finds what to protect in a picture, from the user's mask, from a search, or from both."""

    def __init__(self, options: PaintOptions, mask: np.ndarray | None, by_default: bool) -> None:
        self.floor, self.mask, self.finder = options.keep, mask, None
        method = options.subject or (MaskOptions.method if by_default and mask is None else "none")
        if method != "none":
            from impasto.masks.subject import SubjectFinder

            chosen = MaskOptions(method=method, device=options.device, weights=options.weights)
            self.finder = SubjectFinder(chosen)

    def subject(self, picture: Picture, device: torch.device) -> Tensor | None:
        """A small map in 0..1 with the picture's shape, or None if nothing is to be protected."""
        masks = [self.finder(picture)] if self.finder else []
        if self.mask is not None:
            _check_shape(size_of(self.mask), picture.size)
            masks.append(self.mask)
        if not masks:
            return None
        union = np.max([resize(mask, fit(picture.size, MAP_SIDE)) for mask in masks], axis=0)
        image = Image.fromarray(np.rint(union * 255).astype(np.uint8))
        return to_tensor(np.array(image.filter(ImageFilter.GaussianBlur(FEATHER))), device) / 255

    def keep(self, subject: Tensor | None) -> Tensor | float:
        if subject is None or not subject.any():
            return self.floor
        return self.floor + (1 - self.floor) * SUBJECT_RISE * subject


def _check_shape(mask: Size, photo: Size) -> None:
    """A mask may be smaller or larger than its photo, but of another shape it is another's."""
    slack = 0.02 * mask[0] * photo[1] + max(*mask, *photo)
    if abs(mask[0] * photo[1] - mask[1] * photo[0]) > slack:
        raise ImpastoError(
            f"the mask ({mask[0]}x{mask[1]}) has another shape than the photo "
            f"({photo[0]}x{photo[1]})"
        )
