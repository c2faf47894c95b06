"""Snapping a rough importance map to the outlines of objects."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from skimage.filters import threshold_otsu
from torch import Tensor

from impasto.masks.occlusion import min_max_scaled
from impasto.media.picture import resize
from impasto.media.sizes import size_of
from impasto.networks.recognisers import PatchFeatures, Segmenter

POINT_PROMPTS = 12
"""The number of points that SAM is prompted with, spread over the important part."""
BREAK_EVEN = 0.4
"""A segment gains by covering importance above this, and loses by covering importance below."""
MIN_GAIN = 0.03
"""A segment is taken only if it adds this share of the largest possible gain."""
AFFINITY_SHARPNESS = 5
"""The inverse temperature of the softmax over patches' cosine similarities."""
ATTENTION_QUANTILE = 0.95
"""DINO's attention is clipped here, as a few patches take most of it."""
ATTENTION_WEIGHT = 0.35
"""The weight of that attention before diffusion, beside 1 for the classifier's importance."""
DETECTION_BOOST = 0.6
"""Importance rises by this share within a detected object."""
BOTTOM_EDGE_WEIGHT = 0.3
"""The bottom edge counts for less than the others, as that is where subjects are cut off."""
BORDER_PENALTY_POWER = 3
"""A segment's confidence is multiplied by this power of the share of the border that it avoids."""
BOX_LEVELS = (0.35, 0.55)
"""A low level of importance boxes a whole subject, and a high one tells neighbours apart."""
MIN_ISLAND_SHARE = 0.08
"""A connected component with less than this share of the important area gets no box."""
EDGE_STEEPNESS = 4
"""Multiplies SAM's logits, so that the mask's edge is about a pixel wide."""


def diffuse(rgb: np.ndarray, importance: np.ndarray, network: PatchFeatures) -> np.ndarray:
    """Share importance among patches that look alike, from an object's face to the rest of it."""
    features, attention = network(rgb)
    shape = (network.PATCHES, network.PATCHES)
    features = F.normalize(features - features.mean(0), dim=1)
    affinity = (AFFINITY_SHARPNESS * features @ features.T).softmax(1)
    attention = (attention / attention.quantile(ATTENTION_QUANTILE)).clamp(max=1)
    seed = torch.from_numpy(resize(importance, shape)).flatten() + ATTENTION_WEIGHT * attention
    diffused = affinity @ (affinity @ seed)
    return min_max_scaled(resize(diffused.view(shape).numpy(), size_of(importance)))


def snap(
    rgb: np.ndarray, importance: np.ndarray, things: np.ndarray, people: np.ndarray, sam: Segmenter
) -> np.ndarray:
    """A mask in 0..1 of the segments that best cover `importance`, and of all `people`.

    `things` and `people` are boxes. A thing gains importance, but may still be left out.
    """
    boxes = np.concatenate([_box_prompts(importance), things, people])
    logits, quality = sam(rgb, _point_prompts(importance), boxes)
    # SAM's logits carry a faint checkerboard.
    logits = F.avg_pool2d(logits, 3, 1, 1, count_include_pad=False)
    # SAM's stability score: how little a segment changes with the threshold.
    stability = (logits > 1).sum((2, 3)) / (logits > -1).sum((2, 3)).clamp(min=1)
    confidence = quality * stability
    # The detector's boxes were the last prompts. Each stands for the best of its three segments.
    detector_rows = range(len(logits) - len(things) - len(people), len(logits))
    detected = [logits[row, confidence[row].argmax()] for row in detector_rows]
    importance = resize(importance, (logits.shape[3], logits.shape[2]))
    if detected:
        is_detected = (torch.stack(detected).amax(0) > 0).numpy()
        importance = min_max_scaled(importance * (1 + DETECTION_BOOST * is_detected))
    confidence = confidence * (1 - _border_share(logits > 0)) ** BORDER_PENALTY_POWER
    detected_people = detected[len(things) :]
    chosen = _greedy_cover(logits.flatten(0, 1), confidence.flatten(), importance) + detected_people
    if not chosen:
        return np.zeros(importance.shape, np.float32)
    # Closing the union fills the hairlines between segments that touch.
    union = torch.stack(chosen).amax(0)[None, None]
    dilated = F.max_pool2d(union, 3, 1, 1)
    closed = -F.max_pool2d(-dilated, 3, 1, 1)
    enlarged = F.interpolate(closed, scale_factor=4, mode="bilinear")[0, 0]
    return (EDGE_STEEPNESS * enlarged).sigmoid().numpy()


def _border_share(inside: Tensor) -> Tensor:
    """The share of the picture's border that each segment touches. Skies and walls touch much."""
    top, bottom, left, right = (
        line.float().mean(-1)
        for line in (inside[..., 1, :], inside[..., -2, :], inside[..., 1], inside[..., -2])
    )
    return (top + BOTTOM_EDGE_WEIGHT * bottom + left + right) / (3 + BOTTOM_EDGE_WEIGHT)


def _greedy_cover(logits: Tensor, confidence: Tensor, importance: np.ndarray) -> list[Tensor]:
    """Take the segment that gains most, until none gains enough."""
    inside = (logits > 0).flatten(1).float()
    worth = torch.from_numpy(importance).float().flatten() - BREAK_EVEN
    min_gain = MIN_GAIN * worth.relu().sum()
    chosen: list[Tensor] = []
    while True:
        gain, best = (inside @ worth * confidence.square()).max(0)
        if not gain > min_gain:
            return chosen
        chosen.append(logits[best])
        worth = worth * (1 - inside[best])


def _point_prompts(importance: np.ndarray) -> np.ndarray:
    """Points (x, y) in 0..1 well inside the important part, by weighted farthest-point sampling."""
    inner = ndimage.binary_erosion(importance > threshold_otsu(importance), iterations=2)
    places = np.argwhere(inner | (importance == importance.max()))
    weights = importance[tuple(places.T)]
    points = [places[weights.argmax()]]
    distances = np.full(len(places), np.inf)
    while len(points) < POINT_PROMPTS:
        distances = np.minimum(distances, np.linalg.norm(places - points[-1], axis=1))
        points.append(places[(distances * weights).argmax()])
    return ((np.array(points) + 0.5) / importance.shape)[:, ::-1]


def _box_prompts(importance: np.ndarray) -> np.ndarray:
    """Boxes in 0..1 around the larger connected components, at each of `BOX_LEVELS`."""
    boxes = []
    for level in BOX_LEVELS:
        islands, _ = ndimage.label(importance > level)
        areas = np.bincount(islands.ravel())[1:]
        for area, (rows, columns) in zip(areas, ndimage.find_objects(islands), strict=True):
            if area > MIN_ISLAND_SHARE * areas.sum():
                boxes.append([columns.start, rows.start, columns.stop, rows.stop])
    return np.reshape(boxes, (-1, 4)) / np.tile(size_of(importance), 2)
