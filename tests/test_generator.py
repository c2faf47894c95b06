from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from conftest import ARTISTS, DATA, SECOND, difference, inputs, psnr, tiny_generator, whole
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from impasto.modelfile import BUNDLED
from impasto.networks.config import PRESETS
from impasto.networks.fast import engine, streamed, tiled, winograd
from impasto.networks.fast.engine import FastGenerator
from impasto.networks.generator import Generator
from impasto.networks.loading import load_generator
from impasto.networks.plain import PlainBackend


@pytest.mark.parametrize(
    ("preset", "millions"), [("paper", 23.2), ("compact", 5.7), ("masters", 4.3)]
)
def test_preset_sizes(preset, millions):
    weights = sum(parameter.numel() for parameter in Generator(PRESETS[preset]).parameters())
    assert round(weights / 1e6, 1) == millions


def test_the_paper_preset_has_no_additions():
    names = " ".join(Generator(replace(PRESETS["paper"], decoder_blocks=1)).state_dict())
    assert "decoder.colours" in names
    assert not any(word in names for word in ("artist", "grain", "skip"))


def test_the_second_generator_gives_its_recorded_picture():
    """The weights and the record come from an independent implementation."""
    record, generator = (
        np.load(DATA / "format_2.npz"),
        load_generator(DATA / "format_2.safetensors"),
    )
    given = (torch.from_numpy(record[name]) for name in ("image", "mix", "keep", "noise"))
    assert difference(whole(generator, *given), record["painted"]).max() <= 0.51


@pytest.mark.parametrize(("keep", "gates"), [(0.0, [1 / 2, 3 / 13]), (0.65, [0.825, 19 / 26, 0.5])])
def test_each_skip_opens_from_its_own_start(keep, gates):
    seen = []

    class Watching(PlainBackend):
        def layer(self, layer, source, skip=None, **terms):
            seen.extend([skip.gate.item()] if skip else [])
            return super().layer(layer, source, skip=skip, **terms)

    tiny_generator(**SECOND).run(Watching(None, "local"), torch.rand(1, 3, 32, 32), keep)
    assert seen == pytest.approx(gates)


@pytest.mark.parametrize(
    "paint", [whole, lambda generator, *given: FastGenerator(generator)(*given)]
)
def test_a_block_without_wiring_is_an_error(paint):
    generator = tiny_generator()
    generator.decoder.blocks.append(torch.nn.Identity())
    with pytest.raises(TypeError, match="no wiring for a Identity"):
        paint(generator, *inputs(32, 32))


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
    changes=st.sampled_from([{}, SECOND, {"artists": 0, "keep": False, "noise": False}]),
)
def test_strips_match_the_whole(rows, columns, strip, level, last_kernel, changes):
    generator = tiny_generator(last_kernel=last_kernel, **changes)
    image, mix, keep, noise = inputs(16 * rows, 16 * columns)
    given = image, mix, keep if level is None else level, noise
    with patch.object(streamed, "CPU_STRIP", strip):
        painted = FastGenerator(generator)(*given)
    assert difference(painted, whole(generator, *given)).max() <= 0.51


@pytest.mark.parametrize("print_size", [False, True])
def test_the_bundled_model_has_no_seams_between_strips(monkeypatch, print_size):
    if print_size:
        monkeypatch.setattr(streamed, "MAX_HELD_PIXELS", 0)
        monkeypatch.setattr(engine, "MAX_STRIP_WIDTH", 0)
        monkeypatch.setattr(
            winograd,
            "is_worthwhile",
            lambda conv, pixels: conv.in_channels > 100 and conv.stride == (1, 1),
        )
    generator, given = load_generator(BUNDLED), inputs(400, 592, artists=ARTISTS)
    shares = []
    monkeypatch.setattr(streamed, "CPU_STRIP", 2**16)
    monkeypatch.setattr(tiled, "MAX_MAP_BYTES", 0)
    painted = FastGenerator(generator)(*given, shares.append)
    assert difference(painted, whole(generator, *given)).max() <= 0.51
    assert len(set(shares)) > 25 and shares == sorted(shares) and shares[-1] == 1


@given(height=st.integers(1, 13), width=st.integers(1, 13))
def test_winograd_is_a_convolution(height, width):
    torch.manual_seed(0)
    features, weight = torch.randn(1, 5, height + 2, width + 2), torch.randn(7, 5, 3, 3)
    ours = winograd.winograd_conv(features, winograd.fold_winograd(weight))
    torch.testing.assert_close(ours, torch.conv2d(features, weight), atol=2e-4, rtol=0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("in_strips", [False, True])
def test_half_precision_stays_above_45_db(monkeypatch, dtype, in_strips):
    if in_strips:
        monkeypatch.setattr(tiled, "MAX_MAP_BYTES", 0)
        monkeypatch.setattr(streamed, "CPU_STRIP", 2**16)
    generator, given = load_generator(BUNDLED), inputs(80, 144, artists=ARTISTS)
    assert psnr(FastGenerator(generator, dtype)(*given), whole(generator, *given)) > 45


def test_strips_use_no_product_that_torch_would_give_to_triton(monkeypatch):
    """On CUDA that is a batched product over one row, and it fails without a C compiler."""
    inner_sizes = []

    class Products(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            if function.overloadpacket in (torch.ops.aten.bmm, torch.ops.aten.matmul):
                inner_sizes.append(arguments[0].shape[-1])
            return function(*arguments, **(keywords or {}))

    monkeypatch.setattr(streamed, "CPU_STRIP", 1)
    # The smallest map has nine rows, so its second strip has one.
    generator, given = tiny_generator(), inputs(144, 32)
    with Products():
        painted = FastGenerator(generator)(*given)
    assert min(inner_sizes) > 1
    assert difference(painted, whole(generator, *given)).max() <= 1
