"""Finding what to protect in a picture: its faces, its subject, and the user's mask."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from impasto.masks.faces import face_maps
from impasto.masks.options import MaskOptions
from impasto.media.picture import Picture, resize
from impasto.media.sizes import check_same_shape, fit, size_of
from impasto.media.tensors import to_tensor
from impasto.painting.options import PaintOptions
from impasto.painting.regions import MAP_SIDE


class Protection:
    """Each method takes a picture's bytes, and gives the field of `Regions` that has its name."""

    def __init__(self, options: PaintOptions, search_by_default: bool) -> None:
        self.keeps_faces = options.faces
        self.finder = None
        method = options.subject or (MaskOptions.method if search_by_default else "none")
        if method != "none":
            from impasto.masks.subject import SubjectFinder

            self.finder = SubjectFinder(MaskOptions(method=method, **options.for_networks()))

    def found(self, photo: Tensor) -> Tensor | None:
        return None if self.finder is None else subject_in(photo, self.finder)

    def drawn(self, photo: Tensor, mask: np.ndarray | None) -> Tensor | None:
        if mask is None:
            return None
        check_same_shape("mask", size_of(mask), "photo", size_of(photo))
        return to_tensor(mask, photo.device)

    def faces(self, canvas: Tensor) -> Tensor | None:
        return faces_in(canvas) if self.keeps_faces else None


def faces_in(rgb: Tensor) -> Tensor | None:
    """`face_maps` on the picture's device."""
    maps = face_maps(rgb.cpu().numpy())
    return None if maps is None else to_tensor(maps, rgb.device)


def subject_in(photo: Tensor, finder: Callable[[Picture], np.ndarray]) -> Tensor:
    """Find the subject, and stretch the finder's square map to the photo's aspect ratio."""
    mask = finder(Picture(photo.cpu().numpy()))
    return to_tensor(resize(mask, fit(size_of(photo), MAP_SIDE)), photo.device)
