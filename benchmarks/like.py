"""`--like` beside plain L-BFGS on the same objective, and what protecting a subject buys.

python benchmarks/like.py PHOTO PAINTING [--size 512]
python benchmarks/like.py PHOTO PAINTING --true-mask MASK
"""

import argparse
import copy
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from timing import hardware
from torch import Tensor

import impasto
from impasto.heap import allow_malloc_tuning, reusing_large_blocks
from impasto.media.images import read_mask, read_picture
from impasto.media.sizes import size_of
from impasto.media.tensors import to_tensor
from impasto.networks.pretrained import timm_model
from impasto.painting.like import losses
from impasto.painting.like.objective import LAYERS, RANGE_WEIGHT, Objective
from impasto.painting.like.optimisation import Optimisation

PLAIN_STEPS = 500


def in_float32(method: Optimisation) -> Optimisation:
    """The judge of both sides, so that half precision cannot flatter ours."""
    exact = copy.deepcopy(method)
    exact.vgg.dtype = torch.float32
    layers = timm_model(method.options.vgg, None).features
    convolutions = [layer for layer in layers if isinstance(layer, torch.nn.Conv2d)]
    for name, convolution in zip(list(exact.vgg.model), convolutions, strict=True):
        exact.vgg.model[name] = convolution.requires_grad_(False).to(exact.vgg.device)
    return exact


def plain_loss(objective: Objective, image: Tensor) -> Tensor:
    """The objective as tutorials write it: default layout, float32, and autograd throughout."""
    vgg, maps = objective.vgg, {}
    features = (image - vgg.mean) / vgg.std
    for name, convolution in vgg.model.items():
        if name.endswith("_1") and name != "1_1":
            features = F.avg_pool2d(features, 2, ceil_mode=True)
        features = maps[name] = convolution(features).relu()
        if name == losses.STYLE_LAYERS[-1]:
            break
    flat = {name: maps[name].flatten(2)[0] for name in losses.STYLE_LAYERS}
    style = objective.style({name: rows @ rows.T / rows.shape[1] for name, rows in flat.items()})
    content = losses.content_loss(
        maps[losses.CONTENT_LAYER], objective.contents[0], objective.alpha
    )
    return style + content + RANGE_WEIGHT * losses.range_loss(image)


def plain_lbfgs(objective: Objective, photo: Tensor) -> tuple[float, float]:
    """The lowest loss in `PLAIN_STEPS` steps of torch's L-BFGS from the photo, and the seconds."""
    image, seen = photo.clone().requires_grad_(), []
    optimiser = torch.optim.LBFGS(
        [image], max_iter=PLAIN_STEPS, max_eval=PLAIN_STEPS, tolerance_grad=0, tolerance_change=0
    )

    def closure() -> Tensor:
        optimiser.zero_grad()
        loss = plain_loss(objective, image)
        seen.append(float(loss.detach()))
        # At a loss near 1, torch's L-BFGS would discard its tiny curvatures and stall.
        scaled = loss * image.numel()
        scaled.backward()
        return scaled.detach()

    began = time.perf_counter()
    optimiser.step(closure)
    assert len(seen) >= PLAIN_STEPS
    return min(seen), time.perf_counter() - began


def race(rgb: np.ndarray, painting: Path) -> None:
    method = impasto.Painter(like=painting, subject="none").pipeline.method
    exact, keep, size = in_float32(method), method.options.keep, size_of(rgb)
    pixels = to_tensor(rgb, method.device)
    photo = exact.tensor(pixels, size)
    judge = exact.objective(photo, keep)
    goal, baseline = plain_lbfgs(judge, photo)
    print(f"plain L-BFGS: loss {goal:.5f} in {baseline:.1f} s")

    plan = [*method.schedule(size)[:-1], (size, 2 * PLAIN_STEPS)]
    began, judging = time.perf_counter(), 0.0
    with reusing_large_blocks():
        for loss, image in method.iterate(pixels, keep, plan):
            if image.shape == photo.shape and loss < 1.02 * goal:
                paused = time.perf_counter()
                loss = float(plain_loss(judge, image))
                judging += time.perf_counter() - paused
                if loss <= goal:
                    break
    seconds = time.perf_counter() - began - judging
    print(f"impasto:      loss {loss:.5f} in {seconds:.1f} s, {baseline / seconds:.1f}x")


@torch.no_grad()
def errors(method: Optimisation, rgb: np.ndarray, painted: np.ndarray, mask: np.ndarray) -> Tensor:
    """Content error inside `mask`, and style loss outside it."""
    photo, image = (
        method.tensor(to_tensor(pixels, method.device), size_of(rgb)) for pixels in (rgb, painted)
    )
    objective, maps = method.objective(photo, 0.0), method.vgg(image, LAYERS)
    whole = torch.from_numpy(mask)[None, None].to(image.device)
    inside = {name: F.adaptive_avg_pool2d(whole, maps[name].shape[2:]) for name in maps}
    layer, grams = losses.CONTENT_LAYER, {}
    for name in losses.STYLE_LAYERS:
        outside = 1 - inside[name]
        grams[name] = losses.gram_sum(maps[name] * outside.sqrt()) / outside.sum()
    content = losses.content_loss(maps[layer], objective.contents[0], inside[layer])
    return torch.stack([content, objective.style(grams)])


def protection(rgb: np.ndarray, painting: Path, mask: np.ndarray) -> None:
    painters = [impasto.Painter(like=painting, subject=subject) for subject in (None, "none")]
    kept, plain = (errors(painter.pipeline.method, rgb, painter(rgb), mask) for painter in painters)
    content, style = (kept / plain).tolist()
    print(f"subject's content error {content:.2f}x, background's style loss {style:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("painting", type=Path)
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--true-mask", type=Path)
    given = parser.parse_args()
    print(hardware())
    allow_malloc_tuning()
    pixels = read_picture(given.photo).fitted(given.size).rgb
    if given.true_mask:
        protection(pixels, given.painting, read_mask(given.true_mask))
    else:
        race(pixels, given.painting)
