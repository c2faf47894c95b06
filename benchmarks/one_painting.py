"""A model that was trained on one painting, beside `--like` with that painting.

python benchmarks/one_painting.py MODEL PAINTING PHOTO...
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from timing import hardware

import impasto
from impasto.media.sizes import scaled
from impasto.networks.pretrained import shared
from impasto.networks.vgg import Vgg
from impasto.options import DEFAULT_VGG, NetworkOptions
from impasto.painting.like.losses import style_loss
from impasto.painting.like.objective import grams_of

SIZE = 640, 480


def style_distance(result: Image.Image, painting: Image.Image) -> float:
    """Gatys's style loss as `--like` has it, with the painting scaled to the result's area."""
    vgg = shared(Vgg, NetworkOptions(), DEFAULT_VGG)
    scale = math.sqrt(math.prod(result.size) / math.prod(painting.size))
    painting = painting.resize(scaled(painting.size, scale), Image.Resampling.LANCZOS)
    ours, theirs = (
        grams_of(vgg, torch.tensor(np.array(image), device=vgg.device).permute(2, 0, 1)[None] / 255)
        for image in (result, painting)
    )
    return float(torch.stack([style_loss(ours[layer], theirs[layer]) for layer in ours]).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("painting", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    given = parser.parse_args()
    print(hardware())
    painting = impasto.open_image(given.painting).convert("RGB")
    painters = {
        "model": impasto.Painter(model=given.model),
        "like": impasto.Painter(like=given.painting),
    }
    for path in given.photos:
        photo = ImageOps.fit(impasto.open_image(path).convert("RGB"), SIZE)
        print(f"{path.name}: unpainted {style_distance(photo, painting):.3f}")
        for name, painter in painters.items():
            began = time.perf_counter()
            result = painter(photo)
            seconds = time.perf_counter() - began
            print(f"  {name:6} {style_distance(result, painting):.3f} in {seconds:.2f} s")
