import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from PIL import Image

import impasto
from impasto.cli import run
from impasto.media.sheets import sample_photos
from impasto.modelfile import BUNDLED
from impasto.networks.config import GeneratorConfig
from impasto.networks.generator import Generator

# Triton reads this when it is first imported, which other libraries may bring about.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).parent / "data"
TINY = GeneratorConfig((4, 8, 8, 16, 64), 1, 1, (64, 8, 8, 4), 3, artists=2, keep=True, noise=True)
SECOND = {"upscale_blocks": (1, 2, 0, 1), "first_bias": True, "skip_starts": (-1.0, -0.3, 0.3)}
"""The fields of the second generator."""
ARTISTS = len(impasto.artists(BUNDLED))


def tiny_generator(**changes):
    """Every parameter is random, so that a mix-up between any two shows."""
    torch.manual_seed(0)
    generator = Generator(replace(TINY, **changes)).requires_grad_(False)
    for name, parameter in generator.named_parameters():
        if "norm" in name:
            parameter.add_(0.3 * torch.randn_like(parameter))
    return generator


def sample(width=96, height=64, index=0):
    with Image.open(sample_photos()[index]) as image:
        return np.array(image.resize((width, height)))


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float))


def psnr(a, b):
    return 10 * np.log10(255**2 / np.square(difference(a, b)).mean())


def inputs(height, width, artists=2):
    random = torch.Generator().manual_seed(1)
    coarse = torch.rand(1, 3, 5, 5, generator=random)
    image = torch.nn.functional.interpolate(coarse, (height, width), mode="bilinear")[0]
    image = (
        image.permute(1, 2, 0) * 200 + 55 * torch.rand(height, width, 3, generator=random)
    ).byte()
    mix = torch.rand(artists, generator=random)
    keep = torch.rand(height, width, generator=random)
    return image, mix / mix.sum(), keep, torch.randn(height, width, generator=random)


@torch.no_grad()
def whole(generator, image, mix, keep, noise):
    keep = torch.as_tensor(keep).expand_as(noise)
    image = image.permute(2, 0, 1)[None] / 255
    return (
        generator(image, mix[None], keep[None, None], noise[None, None])[0].permute(1, 2, 0) * 255
    )


@pytest.fixture
def photo():
    return sample()


@pytest.fixture(scope="class")
def identity():
    """Frames are not painted, so that any change to a clip is the media's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "impasto.painting.video.frames.FramePainter.__call__", lambda self, rgb, *_: rgb
        )
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch, photo):
    """An empty working folder, but for photo.jpg."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo).save("photo.jpg")
    return tmp_path


@pytest.fixture
def cli(folder, capfd):
    """Run a command line; give its status and the lines of its output and of its errors."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return status, out.splitlines(), err.splitlines()

    return call


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """A folder for --weights with small, untrained stand-ins: "vgg" and "classifier"."""
    import timm
    from timm.models import save_for_hf

    root = tmp_path_factory.mktemp("weights")
    torch.manual_seed(0)
    for name, architecture, arguments in (
        ("vgg", "vgg11_bn", {"mlp_ratio": 0.001, "num_classes": 2}),
        ("classifier", "test_resnet", {}),
    ):
        model = timm.create_model(architecture, **arguments)
        save_for_hf(model, root / name, model_args=arguments, safe_serialization=True)
    return root


@pytest.fixture(scope="session", autouse=True)
def no_added_artists(tmp_path_factory):
    os.environ["IMPASTO_DATA"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("IMPASTO_CACHE", str(tmp_path_factory.mktemp("cache")))


PALETTES = {"red": (200, 40, 30), "blue": (30, 60, 200)}


def daub(artist, seed, size=(96, 80)):
    """A painting by an artist who has one colour and no patience."""
    blots = np.random.default_rng(seed).normal(PALETTES[artist], 25, (20, 24, 3))
    return Image.fromarray(blots.clip(0, 255).astype(np.uint8)).resize(size, Image.NEAREST)


def save(image, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path)


@pytest.fixture
def collection(folder):
    """art/red and art/blue with six paintings each, and six photos in photos/."""
    for index in range(6):
        save(sample(96 + 4 * index, 80, index % 4), f"photos/{index}.jpg")
        for artist in PALETTES:
            save(daub(artist, index), f"art/{artist}/{index}.png")
    return folder


@pytest.fixture(scope="module")
def browser():
    """A Chromium on the PATH, or else the one from `playwright install chromium`."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(path).exists() and not os.environ.get("CI"):
            pytest.skip("needs Chromium")
        camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        yield playwright.chromium.launch(executable_path=path, args=camera)


@contextmanager
def served(*arguments):
    """Run a command that serves a page on a free port, and give its address."""
    command = [sys.executable, "-m", "impasto", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            yield address
        finally:
            server.terminate()
