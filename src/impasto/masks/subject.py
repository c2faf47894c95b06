"""From a photo to its importance mask, by any of the four methods."""

from collections.abc import Callable
from typing import Any, NamedTuple, overload

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from impasto.devices import exclusive
from impasto.masks import regions, segments
from impasto.masks.occlusion import min_max_scaled, occlusion
from impasto.masks.options import MaskOptions, Method
from impasto.media.images import read_picture
from impasto.media.picture import ImageSource, NotArray, Picture, resize
from impasto.media.sizes import Size, fit
from impasto.networks.pretrained import shared
from impasto.networks.recognisers import Classifier, Detector, PatchFeatures, Segmenter

WORKING_SIDE = 1024
"""A larger picture is first shrunk to this longer side."""
IMAGENET_CLASS_COUNT = 1000
SCENERY_CLASSES = [970, 972, 974, 975, 976, 977, 978, 979, 980]
"""ImageNet's alp, cliff, geyser, lakeside, promontory, sandbar, seashore, valley and volcano."""
MIN_FOCUS = 2.4
"""Importance with a lower (peak / mean) * (mean / edge) than this shows no subject."""
CENTRE_SPREAD = 0.35
"""Standard deviation of the preference for the centre, as a share of the picture's side."""
MAX_SCENERY = 0.25
"""A picture without objects has no subject if `SCENERY_CLASSES` are more probable than this."""
MIN_PERSON_AREA = 0.003
MIN_THING_AREA = 0.02
MAX_THING_AREA = 0.9
"""Limits on a box's share of the picture. One that fills it, such as a table's, is background."""
PASSER_BY_RATIO = 25
"""A person whose box is this many times smaller than the largest one's is a passer-by."""


class MethodSteps(NamedTuple):
    divide: Callable[[np.ndarray], list[np.ndarray]]
    """From RGB bytes to the label maps whose regions are rated."""
    snaps: bool = False
    """Whether the result is snapped to the outlines of objects."""


METHODS: dict[Method, MethodSteps] = {
    "patch": MethodSteps(lambda rgb: regions.grids(shifts=1)),
    "shifted": MethodSteps(lambda rgb: regions.grids(shifts=3)),
    "superpixel": MethodSteps(regions.superpixels),
    "segment": MethodSteps(regions.superpixels, snaps=True),
}


@overload
def importance(image: np.ndarray, method: str = ..., **options: Any) -> np.ndarray: ...
@overload
def importance(image: NotArray, method: str = ..., **options: Any) -> Image.Image: ...
def importance(
    image: ImageSource, method: str = MaskOptions.method, **options: Any
) -> Image.Image | np.ndarray:
    """Where the subject is, at the picture's size. The options are `MaskOptions`' fields.

    An array gives (height, width) float32 in 0..1, and anything else a grey PIL image.
    """
    picture = read_picture(image)
    mask = SubjectFinder(MaskOptions(**{"method": method, **options})).grey(picture)
    return mask / np.float32(255) if isinstance(image, np.ndarray) else Image.fromarray(mask)


class SubjectFinder:
    """Holds the networks that a method needs, so that a missing one shows before any work."""

    def __init__(self, options: MaskOptions) -> None:
        self.options = options
        self.steps = METHODS[options.method]
        self.classifier = shared(Classifier, options, options.classifier)
        self.detector = None if options.literal else shared(Detector, options)
        diffuses = self.steps.snaps and not options.literal
        self.features = shared(PatchFeatures, options) if diffuses else None
        self.segmenter = shared(Segmenter, options) if self.steps.snaps else None

    @torch.inference_mode()
    def __call__(self, picture: Picture) -> np.ndarray:
        """A small square map in 0..1, to stretch over the picture. All 0 if it has no subject."""
        long_side = min(max(picture.size), WORKING_SIDE)
        rgb = resize(picture.rgb, fit(picture.size, long_side))
        sensitivity, logits = occlusion(rgb, self.steps.divide(rgb), self.classifier, self.options)

        mask = min_max_scaled(sensitivity)
        things = people = np.zeros((0, 4))
        if self.detector:
            things, people = _notable_objects(*self.detector(rgb))
            if not (len(things) or len(people) or _stands_out(sensitivity, logits)):
                return np.zeros_like(mask)
            centre_prior = _blob(np.array([0.5, 0.5]), CENTRE_SPREAD, power=2)
            mask = min_max_scaled(mask * centre_prior)
        if self.features:
            mask = segments.diffuse(rgb, mask, self.features)
        if self.segmenter:
            return segments.snap(rgb, mask, things, people, self.segmenter)
        return np.max([mask, *(_head(box, picture.size) for box in people)], axis=0)

    def grey(self, picture: Picture) -> np.ndarray:
        """The mask as bytes at the picture's size."""
        with exclusive(self.classifier.device):
            mask = np.rint(self(picture) * 255).astype(np.uint8)
        return np.array(Image.fromarray(mask).resize(picture.size, Image.Resampling.BILINEAR))


def _notable_objects(boxes: np.ndarray, is_person: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The boxes of things of a fair size, and those of people other than far-off passers-by."""
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    largest = areas[is_person].max(initial=0)
    people = is_person & (areas > max(MIN_PERSON_AREA, largest / PASSER_BY_RATIO))
    things = ~is_person & (areas > MIN_THING_AREA) & (areas < MAX_THING_AREA)
    return boxes[things], boxes[people]


def _stands_out(sensitivity: np.ndarray, logits: Tensor) -> bool:
    """Whether importance has a peak away from the edges, in something other than scenery."""
    if (
        len(logits) == IMAGENET_CLASS_COUNT
        and logits.softmax(0)[SCENERY_CLASSES].sum() > MAX_SCENERY
    ):
        return False
    scaled = min_max_scaled(sensitivity)
    edge = np.concatenate([scaled[0], scaled[-1], scaled[:, 0], scaled[:, -1]]).mean()
    return bool(sensitivity.max() * scaled.mean() > MIN_FOCUS * sensitivity.mean() * edge)


def _head(box: np.ndarray, size: Size) -> np.ndarray:
    """A soft patch over the top of a person's box, as high as the box is wide."""
    left, top, right, bottom = box
    width = right - left
    height = min(bottom - top, width * size[0] / size[1])
    radii = np.array([width, height]) / 2
    return _blob(np.array([left, top]) + radii, radii, power=8)


def _blob(centre: np.ndarray, radius: np.ndarray | float, power: int) -> np.ndarray:
    """1 at `centre` (x, y) and 0.6 at `radius`: a Gaussian at power 2, and squarer above."""
    places = (np.arange(regions.SIDE)[:, None] + 0.5) / regions.SIDE
    across, down = np.exp(-0.5 * ((places - centre) / radius) ** power).T
    return np.outer(down, across).astype(np.float32)
