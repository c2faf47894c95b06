from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from conftest import DATA, difference, inputs, psnr, tiny_generator, whole
from hypothesis import given
from hypothesis import strategies as st

from impasto.modelfile import BUNDLED
from impasto.networks.config import PRESETS
from impasto.networks.fast import engine, tiled, winograd
from impasto.networks.fast.engine import FastGenerator
from impasto.networks.generator import Generator
from impasto.networks.loading import load_generator


@pytest.mark.parametrize(("preset", "millions"), [("paper", 23.2), ("compact", 5.7)])
def test_preset_sizes(preset, millions):
    weights = sum(parameter.numel() for parameter in Generator(PRESETS[preset]).parameters())
    assert round(weights / 1e6, 1) == millions


def test_the_paper_preset_has_no_additions():
    names = " ".join(Generator(replace(PRESETS["paper"], decoder_blocks=1)).state_dict())
    assert "decoder.colours" in names
    assert not any(word in names for word in ("artist", "grain", "skip"))


def test_bundled_model_gives_its_recorded_picture():
    """The record comes from an independent implementation, which trained these weights."""
    record = np.load(DATA / "bundled_reference.npz")
    given = (torch.from_numpy(record[name]) for name in ("image", "mix", "keep", "noise"))
    assert difference(whole(load_generator(BUNDLED), *given), record["painted"]).max() <= 0.51


def test_at_keep_zero_the_skips_vanish():
    generator, (image, mix, _, noise) = tiny_generator(), inputs(32, 48)
    closed, opened = (whole(generator, image, mix, keep, noise) for keep in (0.0, 1.0))
    for skip in generator.decoder.skips:
        skip.weight.zero_()
    assert torch.equal(closed, whole(generator, image, mix, 1.0, noise))
    assert difference(closed, opened).mean() > 1


@given(
    rows=st.integers(2, 20),
    columns=st.integers(2, 20),
    strip=st.sampled_from([1, 2**14, 2**16, 2**30]),
    level=st.sampled_from([None, 0.0, 0.6]),
    last_kernel=st.sampled_from([1, 3, 7]),
    additions=st.booleans(),
)
def test_tiled_matches_whole(rows, columns, strip, level, last_kernel, additions):
    changes = {} if additions else {"artists": 0, "keep": False, "noise": False}
    generator = tiny_generator(last_kernel=last_kernel, **changes)
    image, mix, keep, noise = inputs(16 * rows, 16 * columns)
    given = image, mix, keep if level is None else level, noise
    with patch.object(tiled, "CPU_STRIP", strip):
        painted = FastGenerator(generator)(*given)
    assert difference(painted, whole(generator, *given)).max() <= 0.51


@pytest.mark.parametrize("print_size", [False, True])
def test_bundled_model_has_no_seams(monkeypatch, print_size):
    if print_size:
        monkeypatch.setattr(tiled, "HELD_PIXELS", 0)
        monkeypatch.setattr(engine, "WIDE", 0)
        monkeypatch.setattr(winograd, "pays", lambda weight, pixels: weight.shape[1] > 100)
    generator, given = load_generator(BUNDLED), inputs(400, 592, artists=8)
    shares = []
    monkeypatch.setattr(tiled, "CPU_STRIP", 2**16)
    painted = FastGenerator(generator)(*given, shares.append)
    assert difference(painted, whole(generator, *given)).max() <= 0.51
    assert shares == sorted(shares) and shares[-1] == 1


@given(height=st.integers(1, 13), width=st.integers(1, 13))
def test_winograd_is_a_convolution(height, width):
    torch.manual_seed(0)
    features, weight = torch.randn(1, 5, height + 2, width + 2), torch.randn(7, 5, 3, 3)
    ours = winograd.winograd_conv(features, winograd.fold_winograd(weight))
    torch.testing.assert_close(ours, torch.conv2d(features, weight), atol=2e-4, rtol=0)


def test_half_precision_stays_above_45_db():
    generator, given = load_generator(BUNDLED), inputs(208, 304, artists=8)
    assert psnr(FastGenerator(generator, torch.bfloat16)(*given), whole(generator, *given)) > 45
