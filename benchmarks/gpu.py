"""A 1080p frame on a CUDA GPU: the bundled model and the paper's, beside AST's network."""

import copy
import sys
from collections.abc import Callable
from functools import partial

import torch
from ast_baseline import ast_network
from timing import hardware, in_turns

from impasto.modelfile import BUNDLED
from impasto.networks.config import PRESETS
from impasto.networks.fast.engine import FastGenerator
from impasto.networks.generator import Generator
from impasto.networks.loading import load_generator

FRAMES = 50


def repeat(paint: Callable[[], object]) -> None:
    for _ in range(FRAMES):
        paint()


@torch.inference_mode()
def main() -> None:
    print(hardware())
    image = torch.randint(256, (1088, 1920, 3), dtype=torch.uint8, device="cuda")
    batch, noise = image.permute(2, 0, 1)[None] / 255, torch.randn(1088, 1920, device="cuda")
    ast = ast_network().cuda()
    halved = copy.deepcopy(ast).half().to(memory_format=torch.channels_last)
    contenders: dict[str, Callable[[], object]] = {
        "AST, plain PyTorch": partial(ast, batch.contiguous()),
        "AST, compiled, half": partial(torch.compile(halved, mode="max-autotune"), batch.half()),
    }
    for name, generator in (
        ("bundled", load_generator(BUNDLED)),
        ("paper", Generator(PRESETS["paper"])),
    ):
        mix = torch.eye(max(generator.config.artists, 1), device="cuda")[0]
        exact = FastGenerator(generator.cuda())(image, mix, 0.3, noise).float()
        paint = FastGenerator(generator, torch.float16).for_frames(noise.numel())
        contenders[name] = partial(paint, image, mix, 0.3, noise)
        painted = contenders[name]()
        print(f"{name}: {10 * (255**2 / (exact - painted).square().mean()).log10():.1f} dB")
    times = in_turns({name: partial(repeat, paint) for name, paint in contenders.items()})
    for name, seconds in times.items():
        ratio = times["AST, compiled, half"] / seconds
        print(f"{name:20} {1000 * seconds / FRAMES:6.2f} ms {ratio:5.1f}x")


if __name__ == "__main__":
    main() if torch.cuda.is_available() else sys.exit("this benchmark needs a CUDA GPU")
