"""What each control adds to plain painting, and how far a painting depends on its size.

python benchmarks/controls.py PHOTO [--clip CLIP]

The photo is taken at 3840 pixels, and the clip at 1920. The subject is a fixed oval, so that the
search for it is left out.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from timing import hardware, in_turns

import impasto
from impasto.evaluation.detail import fine_detail

CLIP_SECONDS = 0.4
OVAL = Image.new("L", (256, 256))
ImageDraw.Draw(OVAL).ellipse((80, 40, 176, 230), fill=255)
CONTROLS: dict[str, dict[str, Any]] = {
    "plain": {},
    "--no-faces": {"faces": False},
    "--strength 0.5": {"strength": 0.5},
    "--only background": {"only": "background"},
    "--only subject": {"only": "subject"},
    "--subject-colors": {"subject_colors": True},
}
PHOTO_CONTROLS = {"--size 28x25cm": {"size": "28x25cm"}, "--quality 80": {"quality": 80}}
CLIP_CONTROLS = {"--fade": {"fade": (0, CLIP_SECONDS)}}
CLIP_CONTROLS |= {f"--codec {name}": {"codec": name} for name in impasto.PaintOptions.CODECS}


def painter_with(**options: Any) -> impasto.Painter:
    painter = impasto.Painter(subject="none", mask=np.zeros((1, 1)), **options)
    painter.mask = None
    if "only" in options or "subject_colors" in options:
        painter.pipeline.protection.finder = lambda picture: np.float32(OVAL) / 255
    return painter


def show(contenders: dict[str, Any], rounds: int) -> None:
    times = in_turns(contenders, rounds)
    for name, seconds in times.items():
        print(f"  {name:20} {seconds:6.2f} s {seconds / times['plain'] - 1:+5.0%}")


def photo_costs(photo: Image.Image, folder: Path) -> None:
    photo.save(source := folder / "photo.jpg", quality=95)
    show(
        {
            name: partial(painter_with(**options).paint_file, source, folder / "a.jpg", force=True)
            for name, options in (CONTROLS | PHOTO_CONTROLS).items()
        },
        rounds=7,
    )


def clip_costs(clip: Path, folder: Path) -> None:
    def job(name: str = "", **options: Any) -> partial[None]:
        target = folder / (name or "a" + impasto.result_suffix("a.mp4", options.get("codec")))
        painter = painter_with(size=1920, **options)
        return partial(painter.paint_file, clip, target, duration=CLIP_SECONDS, force=True)

    jobs = {name: job(**options) for name, options in (CONTROLS | CLIP_CONTROLS).items()}
    show(jobs | {"to a PNG sequence": job("%d.png")}, rounds=1)


def sameness(photo: Image.Image) -> None:
    small, medium, large = (impasto.paint(photo, size=side) for side in (960, 1920, 3840))
    afar = [np.float32(ImageOps.contain(each, (480, 480))) for each in (photo, medium, large)]
    distance = np.abs(afar[2] - afar[1]).mean() / np.abs(afar[0] - afar[1]).mean()
    contrast = fine_detail(np.array(large)).std() / fine_detail(np.array(small)).std()
    print(f"3840 against 1920 px: {distance:.2f} of the photo's distance")
    print(f"3840 against 960 px: {contrast:.2f} of the fine contrast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--clip", type=Path)
    given = parser.parse_args()
    print(hardware())
    picture = ImageOps.contain(impasto.open_image(given.photo).convert("RGB"), (3840, 3840))
    sameness(picture)
    with TemporaryDirectory() as scratch:
        photo_costs(picture, Path(scratch))
        if given.clip:
            clip_costs(given.clip, Path(scratch))
