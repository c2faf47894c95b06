"""The parts of one picture that are painted otherwise than the rest."""

from dataclasses import dataclass
from functools import cached_property, reduce

import torch
from torch import Tensor

from impasto.masks.faces import KEEP
from impasto.media.sizes import fit, size_of
from impasto.media.tensors import blur, resample
from impasto.painting.options import PaintOptions

MAP_SIDE, FEATHER = 384, 2
"""The subject map's longer side, and the blur in its pixels that hides a mask's outline."""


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
        union = reduce(torch.maximum, masks) if masks else None
        return blur(union, FEATHER) if union is not None and union.any() else None

    def keep(self, options: PaintOptions, strength: float) -> Tensor | float:
        """How far the painting stays true to its photo: one level, or a map.

        A weaker painting keeps more, so that it lies in register with the photo that shows through.
        """
        floor = options.keep + (1 - options.keep) * (1 - strength) ** 1.5
        rise = None
        if options.protection and self.subject is not None:
            rise = options.protection * self.subject
        if self.faces is not None:
            of_faces = self.faces[..., KEEP]
            rise = of_faces if rise is None else resample(rise, size_of(of_faces)).maximum(of_faces)
        return floor if rise is None else floor + (1 - floor) * rise
