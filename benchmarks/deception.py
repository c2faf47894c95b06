"""Scoring 1,000 pictures for deception with an empty cache, beside the bare network's time."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from timing import hardware, in_turns

import impasto
from impasto.evaluation.features import TEXTURE_SIDE
from impasto.evaluation.options import RESNET
from impasto.networks.pretrained import shared
from impasto.networks.recognisers import Classifier
from impasto.options import NetworkOptions

COUNTS = {"results/a": 1000, "art/a": 20, "art/b": 20, "photos": 20}


@torch.inference_mode()
def bare() -> float:
    """Seconds for a picture, through only the stages that the measure reads."""
    network = shared(Classifier, NetworkOptions(), RESNET)
    count = 2 if network.device.type == "cpu" else 64
    batch = network.standardised(torch.rand(count, 3, *[TEXTURE_SIDE] * 2, device=network.device))
    stages = {"indices": [0, 1, 2, 3], "stop_early": True, "intermediates_only": True}
    times = in_turns({"": lambda: network.model.forward_intermediates(batch, **stages)}, 25)
    return times[""] / count


def main(root: Path) -> None:
    print(hardware())
    os.environ["IMPASTO_CACHE"], random = str(root / "cache"), np.random.default_rng(0)
    photos = [impasto.open_image(path).resize((900, 700)) for path in impasto.sample_photos()]
    for folder, count in COUNTS.items():
        (root / folder).mkdir(parents=True)
        for index in range(count):
            photo: Image.Image = photos[index % len(photos)]
            left, top = random.integers(300, size=2)
            photo.crop((left, top, left + 512, top + 384)).save(root / folder / f"{index}.jpg")
    floor = bare() * sum(COUNTS.values())
    for name in ("empty cache", "full cache"):
        began = time.perf_counter()
        impasto.deception_rate(root / "results", root / "art", root / "photos")
        seconds = time.perf_counter() - began
        print(
            f"{name:12} {seconds:6.1f} s, {seconds / floor:.2f}x the bare network's {floor:.1f} s"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
