"""The keep map: where, and how far, a painting stays true to its photo."""

import numpy as np
import torch
from PIL import Image, ImageFilter
from torch import Tensor

from impasto.masks.faces import KEEP, face_maps
from impasto.masks.options import MaskOptions
from impasto.media.picture import Picture, check_same_shape, fit, resize, size_of
from impasto.media.tensors import extent, resample, to_tensor
from impasto.painting.options import PaintOptions

SUBJECT_RISE = 0.7
"""A subject goes this share of the way from `keep` to 1. At 1 it would look like a pasted photo."""
MAP_SIDE, FEATHER = 768, 4
"""The map's longer side, and the blur in its pixels that hides the mask's outline."""


class Protection:
    """Finds what to protect in a picture: its faces, its subject, and the user's mask."""

    def __init__(self, options: PaintOptions, mask: np.ndarray | None, by_default: bool) -> None:
        self.floor = options.keep
        self.keeps_faces = options.faces
        self.mask = mask
        self.finder = None
        method = options.subject or (MaskOptions.method if by_default and mask is None else "none")
        if method != "none":
            from impasto.masks.subject import SubjectFinder

            chosen = MaskOptions(
                method=method,
                device=options.device,
                precision=options.precision,
                weights=options.weights,
            )
            self.finder = SubjectFinder(chosen)

    def subject(self, picture: Picture, device: torch.device) -> Tensor | None:
        """A small map in 0..1 with the picture's shape, or None if nothing is to be protected."""
        masks = [self.finder(picture)] if self.finder else []
        if self.mask is not None:
            check_same_shape("mask", size_of(self.mask), "photo", picture.size)
            masks.append(self.mask)
        if not masks:
            return None
        union = np.max([resize(mask, fit(picture.size, MAP_SIDE)) for mask in masks], axis=0)
        image = Image.fromarray(np.rint(union * 255).astype(np.uint8))
        return to_tensor(np.array(image.filter(ImageFilter.GaussianBlur(FEATHER))), device) / 255

    def faces(self, canvas: Tensor) -> Tensor | None:
        """`face_maps` of the canvas's bytes, on their device."""
        maps = face_maps(canvas.cpu().numpy()) if self.keeps_faces else None
        return None if maps is None else to_tensor(maps, canvas.device)

    def keep(self, subject: Tensor | None, faces: Tensor | None) -> Tensor | float:
        """One level, or a map if anything is protected."""
        rise = SUBJECT_RISE * subject if subject is not None and subject.any() else None
        if faces is not None:
            of_faces = faces[..., KEEP]
            rise = of_faces if rise is None else resample(rise, extent(faces)).maximum(of_faces)
        return self.floor if rise is None else self.floor + (1 - self.floor) * rise
