"""The parts of one picture that are painted differently from the rest."""

from dataclasses import dataclass
from functools import cached_property, reduce

import torch
from torch import Tensor

from impasto.masks.faces import KEEP
from impasto.media.sizes import fit, size_of
from impasto.media.tensors import blur, resample
from impasto.painting.options import PaintOptions

MAP_SIDE = 384
"""The longer side of the subject's map."""
FEATHER_SIGMA = 2
"""The blur, in that map's pixels, that hides a mask's outline."""


@dataclass(frozen=True)
class Regions:
    """Each map covers the whole picture, at a size of its own."""

    found: Tensor | None = None
    """The subject as a search found it, in 0..1."""
    drawn: Tensor | None = None
    """The user's mask, as bytes."""
    faces: Tensor | None = None
    """See `face_maps`."""

    @cached_property
    def subject(self) -> Tensor | None:
        """The feathered union of `found` and `drawn`, in 0..1, or None if that is empty."""
        masks = [] if self.found is None else [self.found]
        if self.drawn is not None:
            size = size_of(masks[0]) if masks else fit(size_of(self.drawn), MAP_SIDE)
            masks.append(resample(self.drawn, size) / 255)
        if not masks:
            return None
        union = reduce(torch.maximum, masks)
        return blur(union, FEATHER_SIGMA) if union.any() else None

    def keep(self, options: PaintOptions, strength: float) -> Tensor | float:
        """How far the painting stays true to its photo: one level, or a map.

        A weaker painting keeps more, so that it lies in register with the photo that shows through.
        """
        floor = options.keep + (1 - options.keep) * (1 - strength) ** 1.5
        rise = None
        if options.protection and self.subject is not None:
            rise = options.protection * self.subject
        if self.faces is not None:
            face_rise = self.faces[..., KEEP]
            if rise is None:
                rise = face_rise
            else:
                rise = resample(rise, size_of(face_rise)).maximum(face_rise)
        return floor if rise is None else floor + (1 - floor) * rise
