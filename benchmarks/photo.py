"""Painting a photo on the CPU: warm beside AST, as a whole process, and at print sizes."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from ast_baseline import ast_network
from PIL import Image
from timing import IMPASTO, hardware, in_turns, process

import impasto
from impasto.media.sheets import sample_photos
from impasto.modelfile import BUNDLED
from impasto.networks.loading import load_generator


@torch.inference_mode()
def warm(photo: Image.Image) -> float:
    pixels = np.array(photo)
    batch = torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous() / 255
    padded = torch.nn.functional.pad(batch, (0, 0, 0, 8))
    ast, plain, ones = ast_network(), load_generator(BUNDLED), torch.ones_like(padded[:, :1])
    mix, paint = torch.eye(plain.config.artists)[:1], partial(impasto.paint, pixels, device="cpu")
    times = in_turns(
        {
            "AST, plain PyTorch": lambda: ast(batch),
            "our generator, plain PyTorch": lambda: plain(padded, mix, ones, ones),
            "impasto.paint, brush 1": partial(paint, brush=1),
            "impasto.paint, brush 1, half": partial(paint, brush=1, precision="half"),
            "impasto.paint": paint,
        }
    )
    for name, seconds in times.items():
        print(f"{name:32} {seconds:6.2f} s {times['AST, plain PyTorch'] / seconds:5.1f}x")
    return times["impasto.paint"]


def main(folder: Path) -> None:
    print(hardware())
    sample, path = Image.open(sample_photos()[2]), folder / "photo.jpg"
    paint = (*IMPASTO, "paint", path, "--force", "--device", "cpu")
    sample.resize((1920, 1080)).save(path)
    painting = warm(Image.open(path))
    times = in_turns(
        {
            "impasto --help": lambda: process(*IMPASTO, "--help"),
            "import torch": lambda: process(sys.executable, "-c", "import torch"),
            "impasto paint": lambda: process(*paint),
        }
    )
    times["  beyond import and painting"] = (
        times["impasto paint"] - times["import torch"] - painting
    )
    for name, seconds in times.items():
        print(f"{name:32} {seconds:6.2f} s")
    for size in ((4000, 3000), (6000, 4000), (8000, 6000), (24000, 2000)):
        sample.resize(size).save(path)
        seconds, gigabytes = process(*paint)
        print(f"impasto paint, {size!s:17} {seconds:6.2f} s {gigabytes:5.2f} GB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
