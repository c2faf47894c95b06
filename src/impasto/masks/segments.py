"""Snapping a rough importance map to the outlines of objects."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from skimage.filters import threshold_otsu
from torch import Tensor

from impasto.masks.occlusion import stretched
from impasto.media.picture import resize
from impasto.media.sizes import size_of
from impasto.networks.recognisers import PatchFeatures, Segmenter

POINTS = 12
"""Prompts for SAM, spread over the important part."""
BREAK_EVEN = 0.4
"""A segment gains by covering importance above this, and loses by covering importance below."""
MIN_GAIN = 0.03
"""The share of all there is to gain that a segment must add."""
AFFINITY_SHARPNESS = 5
"""The inverse temperature of the softmax over patches' cosine similarities."""
ATTENTION_QUANTILE = 0.95
"""DINO's attention is clipped here, as a few patches take most of it."""
ATTENTION_WEIGHT = 0.35
"""Of that attention in the seed, beside 1 for the classifier's importance."""
DETECTION_BOOST = 0.6
"""Importance rises by this share within a detected object."""
BOTTOM_EDGE_WEIGHT = 0.3
"""Beside 1 for the other edges of the picture, as the bottom is where subjects are cut off."""
BOX_LEVELS = (0.35, 0.55)
"""A low level of importance boxes a whole subject, and a high one tells neighbours apart."""
MIN_ISLAND_SHARE = 0.08
"""An island with less of the important area than this gets no box."""
EDGE_STEEPNESS = 4
"""Multiplies SAM's logits, so that the mask's edge is about a pixel wide."""


def spread(rgb: np.ndarray, importance: np.ndarray, network: PatchFeatures) -> np.ndarray:
    """Share importance among patches that look alike, from an object's face to the rest of it."""
    features, attention = network(rgb)
    shape = (network.PATCHES, network.PATCHES)
    features = F.normalize(features - features.mean(0), dim=1)
    affinity = (AFFINITY_SHARPNESS * features @ features.T).softmax(1)
    attention = (attention / attention.quantile(ATTENTION_QUANTILE)).clamp(max=1)
    seed = torch.from_numpy(resize(importance, shape)).flatten() + ATTENTION_WEIGHT * attention
    diffused = affinity @ (affinity @ seed)
    return stretched(resize(diffused.view(shape).numpy(), size_of(importance)))


def snap(
    rgb: np.ndarray, importance: np.ndarray, things: np.ndarray, people: np.ndarray, sam: Segmenter
) -> np.ndarray:
    """The segments that best cover `importance`, and every one of `people`, in 0..1.

    `things` and `people` are boxes. A thing gains importance, but is not sure to be taken.
    """
    boxes = np.concatenate([_boxes(importance), things, people])
    logits, quality = sam(rgb, _points(importance), boxes)
    # SAM's logits carry a faint checkerboard.
    logits = F.avg_pool2d(logits, 3, 1, 1, count_include_pad=False)
    # SAM's stability score: how little a segment changes with the threshold.
    stability = (logits > 1).sum((2, 3)) / (logits > -1).sum((2, 3)).clamp(min=1)
    trust = quality * stability
    detected = [logits[row, trust[row].argmax()] for row in range(-len(things) - len(people), 0)]
    importance = resize(importance, (logits.shape[3], logits.shape[2]))
    if detected:
        is_detected = (torch.stack(detected).amax(0) > 0).numpy()
        importance = stretched(importance * (1 + DETECTION_BOOST * is_detected))
    trust = trust * (1 - _along_the_frame(logits > 0)) ** 3
    chosen = _cover(logits.flatten(0, 1), trust.flatten(), importance) + detected[len(things) :]
    if not chosen:
        return np.zeros(importance.shape, np.float32)
    # Closing the union fills the hairlines between segments that touch.
    union = torch.stack(chosen).amax(0)[None, None]
    dilated = F.max_pool2d(union, 3, 1, 1)
    closed = -F.max_pool2d(-dilated, 3, 1, 1)
    enlarged = F.interpolate(closed, scale_factor=4, mode="bilinear")[0, 0]
    return (EDGE_STEEPNESS * enlarged).sigmoid().numpy()


def _along_the_frame(inside: Tensor) -> Tensor:
    """The share of the picture's edge that each segment lines, as skies and walls do."""
    top, bottom, left, right = (
        line.float().mean(-1)
        for line in (inside[..., 1, :], inside[..., -2, :], inside[..., 1], inside[..., -2])
    )
    return (top + BOTTOM_EDGE_WEIGHT * bottom + left + right) / (3 + BOTTOM_EDGE_WEIGHT)


def _cover(logits: Tensor, trust: Tensor, importance: np.ndarray) -> list[Tensor]:
    """Take the segment that gains most, until none gains enough."""
    inside = (logits > 0).flatten(1).float()
    worth = torch.from_numpy(importance).float().flatten() - BREAK_EVEN
    min_gain = MIN_GAIN * worth.relu().sum()
    chosen: list[Tensor] = []
    while True:
        gain, best = (inside @ worth * trust.square()).max(0)
        if not gain > min_gain:
            return chosen
        chosen.append(logits[best])
        worth = worth * (1 - inside[best])


def _points(importance: np.ndarray) -> np.ndarray:
    """(x, y) in 0..1, well inside the important part and far from each other."""
    inner = ndimage.binary_erosion(importance > threshold_otsu(importance), iterations=2)
    places = np.argwhere(inner | (importance == importance.max()))
    weights = importance[tuple(places.T)]
    points = [places[weights.argmax()]]
    distances = np.full(len(places), np.inf)
    while len(points) < POINTS:
        distances = np.minimum(distances, np.linalg.norm(places - points[-1], axis=1))
        points.append(places[(distances * weights).argmax()])
    return ((np.array(points) + 0.5) / importance.shape)[:, ::-1]


def _boxes(importance: np.ndarray) -> np.ndarray:
    """Around the larger islands of importance, at a low and at a high level."""
    boxes = []
    for level in BOX_LEVELS:
        islands, _ = ndimage.label(importance > level)
        areas = np.bincount(islands.ravel())[1:]
        for area, (rows, columns) in zip(areas, ndimage.find_objects(islands), strict=True):
            if area > MIN_ISLAND_SHARE * areas.sum():
                boxes.append([columns.start, rows.start, columns.stop, rows.stop])
    return np.reshape(boxes, (-1, 4)) / np.tile(size_of(importance), 2)
