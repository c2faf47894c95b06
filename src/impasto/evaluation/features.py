"""What a pretrained classifier makes of many files: read in threads, batched, and cached."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from PIL import Image, ImageOps

from impasto.datasets.cache import cached
from impasto.media.images import read_picture
from impasto.media.tensors import to_tensor
from impasto.networks.pretrained import network_cache_key, shared
from impasto.networks.recognisers import Classifier
from impasto.options import NetworkOptions
from impasto.overlap import thread_map
from impasto.progress import Report
from impasto.threads import helper_threads

TEXTURE_SIDE = 384
"""At a classifier's usual 224 pixels, brush strokes would be lost."""
CPU_BATCH_PIXELS = 300_000
"""Small batches stay in a CPU's cache."""
GPU_BATCH_PIXELS = 10_000_000

FeatureKind = Literal["logits", "embedding", "texture"]
"""The method of `Classifier` that gives the features."""


def features_of(
    paths: Sequence[Path],
    network: str,
    kind: FeatureKind,
    options: NetworkOptions,
    report: Report,
) -> dict[Path, np.ndarray]:
    """One vector for the central square of each picture, from the timm classifier `network`."""

    def compute(uncached: list[Path]) -> Iterator[np.ndarray]:
        return _extract(shared(Classifier, options, network), kind, uncached)

    cache_key = network, kind, TEXTURE_SIDE, *network_cache_key(options)
    return dict(zip(paths, cached(paths, cache_key, compute, report, network), strict=True))


def _extract(classifier: Classifier, kind: FeatureKind, paths: list[Path]) -> Iterator[np.ndarray]:
    if kind == "texture":
        side = TEXTURE_SIDE
        crop_share = 1
    else:
        side = classifier.side
        crop_share = classifier.model.pretrained_cfg.get("crop_pct", 1)

    def centre_crop(path: Path) -> np.ndarray:
        image = Image.fromarray(read_picture(path).rgb)
        return np.asarray(ImageOps.fit(image, (side, side), bleed=(1 - crop_share) / 2))

    crops = thread_map(centre_crop, paths, helper_threads(classifier.device))
    batch_pixels = CPU_BATCH_PIXELS if classifier.device.type == "cpu" else GPU_BATCH_PIXELS
    batch_size = max(batch_pixels // side**2, 1)
    while batch := list(islice(crops, batch_size)):
        with torch.inference_mode():
            pixels = to_tensor(np.stack(batch), classifier.device).permute(0, 3, 1, 2) / 255
            vectors = getattr(classifier, kind)(classifier.standardised(pixels))
        yield from vectors.cpu().numpy()
