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
from impasto.networks.devices import reading_threads
from impasto.networks.options import NetworkOptions
from impasto.networks.pretrained import identity_of, shared
from impasto.networks.recognisers import Classifier
from impasto.overlap import mapped
from impasto.progress import Report

TEXTURE_SIDE = 384
"""At a classifier's usual 224 pixels, brush strokes would be lost."""
CPU_PIXELS, GPU_PIXELS = 300_000, 10_000_000
"""In one batch."""


def features_of(
    paths: Sequence[Path],
    network: str,
    kind: Literal["logits", "embedding", "texture"],
    options: NetworkOptions,
    report: Report,
) -> dict[Path, np.ndarray]:
    """One vector for the central square of each picture, from that method of `Classifier`."""

    def compute(new: list[Path]) -> Iterator[np.ndarray]:
        classifier = shared(Classifier, options, network)
        side, share = classifier.side, classifier.model.pretrained_cfg.get("crop_pct", 1)
        side, share = (TEXTURE_SIDE, 1) if kind == "texture" else (side, share)

        def square(path: Path) -> np.ndarray:
            image = Image.fromarray(read_picture(path).rgb)
            return np.asarray(ImageOps.fit(image, (side, side), bleed=(1 - share) / 2))

        on_cpu = classifier.device.type == "cpu"
        squares = mapped(square, new, reading_threads(classifier.device))
        count = max((CPU_PIXELS if on_cpu else GPU_PIXELS) // side**2, 1)
        while batch := list(islice(squares, count)):
            with torch.inference_mode():
                pixels = to_tensor(np.stack(batch), classifier.device).permute(0, 3, 1, 2) / 255
                vectors = getattr(classifier, kind)(classifier.standardised(pixels))
            yield from vectors.cpu().numpy()

    question = network, kind, TEXTURE_SIDE, *identity_of(options)
    return dict(zip(paths, cached(paths, question, compute, report, network), strict=True))
