"""Occlusion sensitivity: how far a classifier's answer moves when a region is painted over."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.masks.options import MaskOptions
from impasto.networks.recognisers import Classifier

INPUT_SIDE = 160
"""The side of the classifier's input. Masks score as well as at 224, in half the time."""
AREA_DISCOUNT = 0.3
"""A large region moves the answer more for its size alone: divide by this power of its area."""


def occlusion(
    rgb: np.ndarray, divisions: Sequence[np.ndarray], classifier: Classifier, options: MaskOptions
) -> tuple[np.ndarray, Tensor]:
    """Rate each region of the label maps `divisions` by the L2 change in the classifier's answer.

    Returns the rating of each position, averaged over the divisions, and the photo's own logits.
    """
    side = INPUT_SIDE if classifier.any_size and not options.literal else classifier.side
    photo = classifier.prepare(rgb, (side, side))
    labels = torch.from_numpy(np.stack(divisions)).to(classifier.device)
    regions = torch.cat([division == division.unique()[:, None, None] for division in labels])
    occluders = F.interpolate(regions[:, None].float(), (side, side), mode="nearest-exact") > 0
    occluded = torch.where(occluders, photo.mean((2, 3), keepdim=True), photo)

    logits = classifier.logits(torch.cat([photo, occluded]))
    answers = logits.softmax(1) if options.measure == "probabilities" else logits
    change = (answers[1:] - answers[0]).norm(dim=1)
    if not options.literal:
        change = change / regions.float().mean((1, 2)) ** AREA_DISCOUNT
    importance = (regions * change[:, None, None]).sum(0) / len(divisions)
    return importance.cpu().numpy(), logits[0].cpu()


def min_max_scaled(importance: np.ndarray) -> np.ndarray:
    """Scale a map so that it spans 0..1. A flat map becomes 0."""
    return (importance - importance.min()) / max(float(np.ptp(importance)), 1e-12)
