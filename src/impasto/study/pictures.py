"""A question's pictures as viewers see them. Neither size nor resolution may betray a method."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from impasto.errors import errors_about
from impasto.media.images import read_picture
from impasto.media.sizes import Size, fit
from impasto.study.questions import Question, QuestionPool

CHOICE_SIDE = 1024
EXAMPLE_SIDE = 512
PATCH_SIDE = 256
PATCH_SHARE = 0.45
"""A patch's side, as a share of its picture's shorter side."""
PATCH_REDUCTION = 0.7
"""Even the smallest picture's patch is shrunk this much, so that all pass through one filter."""
LANCZOS = Image.Resampling.LANCZOS


def shown_picture(pool: QuestionPool, question: Question, index: int) -> np.ndarray:
    """RGB bytes of one of a question's choices or, counting on past those, of its examples."""
    entry = [*question.choices, *question.examples][index]
    image = Image.fromarray(read_picture(pool.path_of(entry)).rgb)
    if index >= len(question.choices):
        return np.asarray(ImageOps.contain(image, (EXAMPLE_SIDE, EXAMPLE_SIDE)))
    sizes = [_upright_size(pool.path_of(choice)) for choice in question.choices]
    if pool.kind == "real":
        return np.asarray(_patch(image, question.place, sizes))
    smallest = min(sizes, key=lambda size: (max(size), size))
    return np.asarray(ImageOps.fit(image, fit(smallest, min(max(smallest), CHOICE_SIDE))))


def _patch(image: Image.Image, place: tuple[float, float], sizes: list[Size]) -> Image.Image:
    """A square of `image` with no finer detail than the smallest of the question's `sizes` has."""
    side = PATCH_SHARE * min(image.size)
    left = place[0] * (image.width - side)
    top = place[1] * (image.height - side)
    smallest_side = PATCH_SHARE * min(min(size) for size in sizes)
    resolution = min(max(round(PATCH_REDUCTION * smallest_side), 1), PATCH_SIDE)
    patch = image.resize((resolution, resolution), LANCZOS, (left, top, left + side, top + side))
    return patch.resize((PATCH_SIDE, PATCH_SIDE), LANCZOS)


def _upright_size(path: Path) -> Size:
    with errors_about(path):
        return _read_size(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=1024)
def _read_size(path: Path, modified: int) -> Size:
    """`modified` is only part of the cache's key, so that a changed file is read again."""
    return read_picture(path).size
