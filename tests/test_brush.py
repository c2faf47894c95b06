"""Strokes follow the picture's size, and an enlarged painting gets a fine surface."""

import numpy as np
import pytest
import torch
from conftest import difference, sample
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import impasto
from impasto.evaluation.detail import fine_detail
from impasto.media import tensors
from impasto.media.tensors import blur, resample, upsampled_strips
from impasto.painting import numba_surface, surface
from impasto.painting.surface import add_surface


@pytest.mark.parametrize(
    ("size", "brush"),
    [((512, 384), 1), ((900, 500), 1), ((4500, 2500), 5), ((8000, 2000), 2000 / 480)],
)
def test_the_automatic_brush(size, brush):
    assert impasto.PaintOptions().brush_for(size) == pytest.approx(brush)
    assert impasto.PaintOptions(brush=2).brush_for(size) == 2


def test_a_photo_gives_one_painting_at_every_size_and_it_is_crisp():
    photo = Image.fromarray(sample(3840, 2560, index=2))
    small, medium, large = (impasto.paint(photo, size=size) for size in (960, 1920, 3840))
    photo, medium_afar, large_afar = (each.resize((480, 320)) for each in (photo, medium, large))
    assert difference(large_afar, medium_afar).mean() < 0.25 * difference(photo, medium_afar).mean()
    assert fine_detail(np.array(large)).std() > 0.45 * fine_detail(np.array(small)).std()


def test_a_clip_has_the_photos_canvas(monkeypatch):
    monkeypatch.setattr(impasto.PaintOptions, "CANVAS_PIXELS", 64 * 48)
    monkeypatch.setattr("impasto.painting.options.MIN_CANVAS_SIDE", 16)
    frame = sample(128, 96)
    assert np.array_equal(next(impasto.Painter().stream([frame])), impasto.paint(frame, brush=2))


def test_the_command_line_takes_auto(cli):
    assert cli("paint", "photo.jpg", "--brush", "auto")[0] == 0
    with pytest.raises(impasto.ImpastoError, match="auto or a number"):
        impasto.paint("photo.jpg", brush="broad")


@pytest.mark.parametrize("upright", [False, True])
def test_dabs_run_along_the_strokes(upright):
    stripes = 128 + 60 * torch.arange(64.0).div(1.5).sin()[:, None, None].expand(64, 64, 3)
    canvas = (stripes.transpose(0, 1) if upright else stripes).byte().contiguous()
    enlarged = resample(canvas, (256, 256))
    added = (add_surface(enlarged, canvas, torch.ones(64, 64)).float() - enlarged)[..., 0]
    down, across = (added.diff(dim=axis).abs().mean() for axis in (0, 1))
    assert across > 1.5 * down if upright else down > 1.5 * across


def test_flat_and_calm_parts_get_no_surface(photo):
    flat, canvas = torch.full((64, 96, 3), 200, dtype=torch.uint8), torch.from_numpy(photo)
    assert add_surface(resample(flat, (300, 200)), flat, torch.ones(64, 96)).unique().tolist() == [
        200
    ]
    enlarged = resample(canvas, (300, 200))
    assert add_surface(enlarged, canvas, torch.zeros(64, 96)).equal(enlarged)


@given(*[st.integers(1, 40)] * 4, st.integers(1, 500))
def test_strips_are_the_rows_of_one_resize(rows, columns, height, width, strip):
    fields = torch.rand(2, rows, columns)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tensors, "CPU_STRIP", strip)
        joined = torch.cat([values for _, values in upsampled_strips(fields, (width, height))], 1)
    whole = torch.nn.functional.interpolate(fields[None], (height, width), mode="bilinear")[0]
    torch.testing.assert_close(joined, whole, atol=1e-4, rtol=0)


@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from([(), (1,), (3,)]))
def test_the_gpus_blur_agrees_with_the_cpus(height, width, channels):
    values, taps = torch.rand(height, width, *channels), (torch.arange(-5.0, 6) ** 2 / -8).exp()
    convolved = tensors._convolved(values, (taps / taps.sum())[:, None])
    torch.testing.assert_close(blur(values, 2), convolved)


@given(st.integers(1, 60), st.integers(1, 60), st.floats(1.1, 5))
def test_the_cpus_dabs_agree_with_the_gpus(width, height, scale):
    canvas = torch.from_numpy(sample(width, height))
    enlarged = resample(canvas, (int(width * scale) + 9, int(height * scale) + 9))
    fields = torch.randn(4, height, width, generator=torch.Generator().manual_seed(0)) / 20
    fast = numba_surface.lay_dabs(enlarged, fields, 1.2, None)
    # A place that lies just between two pixels may be rounded either way.
    assert (difference(fast, surface.lay_dabs(enlarged, fields, 1.2)) > 1).mean() < 0.02
