"""Painting a photo on the CPU: warm beside AST, and as a whole process.

python benchmarks/photo.py [warm] [process] [folder] [large] [--rounds 3]
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch
from ast_baseline import ast_network
from PIL import Image
from timing import IMPASTO, hardware, in_turns, process

import impasto
from impasto.media.sheets import sample_photos
from impasto.modelfile import BUNDLED
from impasto.networks.loading import load_generator


def photo_file(path: Path, size: tuple[int, int] = (1920, 1080)) -> Path:
    Image.open(sample_photos()[2]).resize(size).save(path)
    return path


def command(source: Path, *options: object) -> tuple[object, ...]:
    return *IMPASTO, "paint", source, "--force", "--device", "cpu", *options


@torch.inference_mode()
def warm(folder: Path, rounds: int) -> None:
    pixels = np.array(Image.open(photo_file(folder / "photo.jpg")))
    batch = torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous() / 255
    padded = torch.nn.functional.pad(batch, (0, 0, 0, 8))
    ones = torch.ones_like(padded[:, :1])
    ast = ast_network()
    plain = load_generator(BUNDLED)
    mix = torch.eye(plain.config.artists)[:1]
    paint = partial(impasto.paint, pixels, device="cpu")
    contenders = {
        "AST, plain PyTorch": lambda: ast(batch),
        "our generator, plain PyTorch": lambda: plain(padded, mix, ones, ones),
        "impasto.paint, brush 1, full": partial(paint, brush=1, precision="full"),
        "impasto.paint, brush 1": partial(paint, brush=1),
        "impasto.paint": paint,
    }
    times = in_turns(contenders, rounds)
    for name, seconds in times.items():
        print(f"{name:32} {seconds:6.2f} s {times['AST, plain PyTorch'] / seconds:5.1f}x")


def whole_process(folder: Path, rounds: int) -> None:
    photo = photo_file(folder / "photo.jpg")
    contenders = {
        "impasto --help": partial(process, *IMPASTO, "--help"),
        "import torch": partial(process, sys.executable, "-c", "import os, torch; os._exit(0)"),
        "impasto paint": partial(process, *command(photo)),
        "impasto mask": partial(process, *IMPASTO, "mask", photo, "--force", "--device", "cpu"),
    }
    for name, seconds in in_turns(contenders, rounds).items():
        print(f"{name:32} {seconds:6.2f} s")
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "kernels")):
        print(f"{'impasto paint, compiling':32} {process(*command(photo))[0]:6.2f} s")


def many(folder: Path, rounds: int, count: int = 20) -> None:
    photos = folder / "photos"
    photos.mkdir()
    for number in range(count):
        photo_file(photos / f"{number}.jpg", (4000, 3000))
    seconds, gigabytes = process(*command(photos, "-o", f"{folder}/painted/"))
    print(f"{count} photos of 12 megapixels {seconds:11.2f} s {gigabytes:5.2f} GB")


def large(folder: Path, rounds: int) -> None:
    for size in ((4000, 3000), (6000, 4000), (8000, 6000), (24000, 2000)):
        seconds, gigabytes = process(*command(photo_file(folder / "photo.jpg", size)))
        print(f"impasto paint, {size!s:17} {seconds:6.2f} s {gigabytes:5.2f} GB")


if __name__ == "__main__":
    parts = {"warm": warm, "process": whole_process, "folder": many, "large": large}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    print(hardware())
    with TemporaryDirectory() as scratch:
        for part in given.parts:
            parts[part](Path(scratch), given.rounds)
