"""Strength, painting one part, prints, the grid, and what apps hand to a painter."""

import io
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from conftest import difference, sample, save
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageDraw, ImageFilter

import impasto
from impasto.evaluation.detail import detail_correlation
from impasto.painting import matting, protection

LEFT = np.arange(96)[None].repeat(64, 0) < 48


def test_strength_runs_from_the_photo_to_the_painting():
    photo = sample(192, 128)
    none, half, full = (impasto.paint(photo, strength=share, brush=2) for share in (0, 0.5, 1))
    assert np.array_equal(none, photo) and np.array_equal(full, impasto.paint(photo, brush=2))
    assert 0.3 < difference(half, photo).mean() / difference(full, photo).mean() < 0.8


def test_half_strength_is_another_painting_and_no_double_exposure():
    photo = sample(192, 128, index=1)
    half, full = (impasto.paint(photo, strength=share, faces=False) for share in (0.5, 1))
    overlay = np.uint8(0.75 * full + 0.25 * photo)
    assert detail_correlation(half, photo) > detail_correlation(overlay, photo) + 0.02


@pytest.mark.parametrize(("only", "painted"), [("subject", LEFT), ("background", ~LEFT)])
def test_the_other_part_keeps_its_own_pixels(photo, weights, only, painted):
    like = {"like": sample(index=2), "vgg": "vgg", "weights": weights, "steps": 1}
    for style in ({}, like):
        result = impasto.paint(photo, mask=LEFT, only=only, **style)
        assert np.array_equal(result[~painted], photo[~painted])
        assert difference(result, photo)[painted].mean() > 5


def test_a_coarse_mask_is_snapped_to_the_outline_and_a_white_ground_stays_white():
    outline = Image.new("L", (1152, 768))
    ImageDraw.Draw(outline).regular_polygon((576, 384, 300), 5, fill=255)
    inside = np.array(outline) > 0
    photo = np.where(inside[..., None], sample(1152, 768) // 2, np.uint8(255))
    coarse = (
        outline.resize((96, 96))
        .filter(ImageFilter.MaxFilter(3))
        .transform(
            (96, 96), Image.Transform.AFFINE, (1, 0, 0.3, 0, 1, 0), Image.Resampling.BILINEAR
        )
    )
    painter = impasto.Painter(only="subject", mask=np.zeros((2, 3)))
    painter.pipeline.protection.finder = lambda picture: np.float32(coarse) / 255
    changed = (painter(photo) != photo).any(2)
    assert changed[inside].mean() > 0.98 and changed[~inside].mean() < 0.002


def test_a_painted_background_shows_no_trace_of_its_subject(photo):
    other = np.where(LEFT[..., None], np.uint8([255, 0, 255]), photo)
    results = [impasto.paint(each, mask=LEFT, only="background") for each in (photo, other)]
    assert difference(*results)[:, 48:56].mean() < 2


def test_protection_is_a_dial(photo):
    none, usual, full = (impasto.paint(photo, mask=LEFT, protect=share) for share in (0, 0.7, 1))
    assert difference(none, impasto.paint(photo)).max() <= 1
    assert np.array_equal(usual, impasto.paint(photo, mask=LEFT))
    errors = [difference(each, photo)[LEFT].mean() for each in (none, usual, full)]
    assert errors[0] > errors[1] > errors[2]


def test_the_subject_alone_keeps_its_colours(photo):
    free, kept, subject = (
        impasto.paint(photo, "kirchner", mask=LEFT, **options)
        for options in ({}, {"keep_colors": True}, {"subject_colors": True})
    )
    assert np.array_equal(subject[:, :44], kept[:, :44])
    assert np.array_equal(subject[:, 52:], free[:, 52:])


@pytest.mark.parametrize(
    ("flags", "size", "dpi"),
    [
        ("--size 2x3in --dpi 50", (100, 150), 50),
        ("--size 12.7x2.54mm", (150, 30), 300),
        ("--dpi 240", (96, 64), 240),
    ],
)
def test_a_print_has_its_size_and_resolution(cli, flags, size, dpi):
    assert cli("paint", "photo.jpg", "-o", "print.jpg", *flags.split())[0] == 0
    with Image.open("print.jpg") as result:
        assert (result.size, result.info["dpi"]) == (size, (dpi, dpi))


def test_a_format_without_a_field_for_it_has_its_resolution_in_exif(cli):
    cli("paint", "photo.jpg", "-o", "print.webp", "--dpi", 240)
    assert Image.open("print.webp").getexif()[ExifTags.Base.XResolution] == 240


@given(st.integers(0, 260), st.booleans(), st.booleans())
def test_a_print_is_cropped_about_its_subject(left, masked, upright):
    photo = np.full((100, 300, 3), 90, np.uint8)
    photo[30:70, left : left + 40] = (250, 20, 20)
    photo = photo.swapaxes(0, 1) if upright else photo
    mask = {"mask": photo[..., 0] > 200} if masked else {}
    result = impasto.paint(photo, size="1x1in", dpi=100, strength=0, **mask)
    places = np.nonzero(result[..., 0] > 200)[1 - upright]
    assert len(places) == 1600
    assert places.mean() == pytest.approx(np.clip(50, left - 180, left + 20), abs=4)


def test_a_prints_crop_holds_the_face():
    scene = sample(900, 300, index=2)
    scene[60:240, 700:880] = sample(512, 512, index=1)[30:210, 135:315]
    result = impasto.paint(scene, size="3x3in", dpi=100, strength=0)
    assert np.array_equal(result, scene[:, 600:])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": "60x40"}, "60x40cm"),
        ({"size": "9000x9000in"}, "past the limit"),
        ({"only": "subject", "subject": "none"}, "needs a subject or a mask"),
        ({"fade": (1,)}, "a pair"),
    ],
)
def test_bad_controls(options, cause):
    with pytest.raises(impasto.ImpastoError, match=cause):
        impasto.Painter(**options)


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif"])
def test_quality_sets_a_files_size(cli, suffix):
    for quality in (20, 95):
        cli("paint", "photo.jpg", "--quality", quality, "-o", f"{quality}{suffix}")
    assert Path(f"20{suffix}").stat().st_size < 0.6 * Path(f"95{suffix}").stat().st_size


def test_the_grid_compares_settings_as_they_will_come_out(cli):
    save(sample(1536, 1024, index=2), "large.png")
    flags = "--artist monet --artist munch+monet --keep 0 --keep 0.6 --brush 4 --keep-colors"
    assert cli("demo", "large.png", "-o", "grid.png", *flags.split())[0] == 0
    grid = Image.open("grid.png")
    assert grid.size == (3 * 768 + 16, 2 * 512 + 8)
    full = impasto.paint("large.png", ["munch", "monet"], keep=0.6, brush=4, keep_colors=True)
    cells = (grid.crop((left, 520, left + 768, 1032)) for left in (776, 1552))
    other, own, whole = (np.array(each.resize((96, 64)))[:55] for each in (*cells, full))
    assert difference(own, whole).mean() < 2.5 < difference(other, whole).mean()


def test_bytes_give_bytes_and_a_file_object_an_image(folder):
    data, expected = Path("photo.jpg").read_bytes(), impasto.paint("photo.jpg")
    impasto.Painter().paint_file("photo.jpg", "out.jpg")
    assert impasto.paint(data) == Path("out.jpg").read_bytes()
    assert np.array_equal(impasto.paint(io.BytesIO(data)), expected)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float16])
def test_tensors_and_batches(dtype):
    photos, white = np.stack([sample(), sample(index=2)]), 1 if dtype.is_floating_point else 255
    batch = (
        (torch.from_numpy(photos).permute(0, 3, 1, 2) * (white / 255)).round(decimals=4).to(dtype)
    )
    painted = impasto.paint(batch, mask=torch.from_numpy(LEFT)[None])
    assert (painted.shape, painted.dtype) == (batch.shape, dtype)
    expected = [impasto.paint(photo, mask=LEFT) for photo in photos]
    assert difference(painted.permute(0, 2, 3, 1).float() * 255 / white, expected).max() < 0.2
    assert impasto.paint(batch[1], mask=LEFT).equal(painted[1])


def test_a_calls_changes_hold_for_that_call_alone(photo):
    painter, changes = impasto.Painter("munch", brush=2), {"keep": 0.8, "mask": LEFT, "seed": 4}
    expected = impasto.paint(photo, "monet", brush=2, **changes)
    assert np.array_equal(painter(photo, artist="monet", **changes), expected)
    assert np.array_equal(painter(photo), impasto.paint(photo, "munch", brush=2))


def test_a_photo_goes_through_a_pipe(folder):
    command, data = (
        [sys.executable, "-m", "impasto", "paint", "-", "-o", "-"],
        Path("photo.jpg").read_bytes(),
    )
    assert subprocess.run(command, input=data, capture_output=True).stdout == impasto.paint(data)


def test_a_print_searches_for_faces_once_and_a_matte_is_fitted_once(monkeypatch, photo):
    search, fit = Mock(wraps=protection.face_maps), Mock(wraps=matting._colour_model)
    monkeypatch.setattr(protection, "face_maps", search)
    monkeypatch.setattr(matting, "_colour_model", fit)
    painter = impasto.Painter(size="2x2cm", only="background", mask=photo[..., 0] > 200)
    painter.pipeline.protection.finder = lambda picture: np.tri(64, dtype=np.float32)
    painter(photo)
    assert (search.call_count, fit.call_count) == (1, 1)


def test_a_stream_is_resized_as_a_photo_is(photo):
    painter = impasto.Painter(size=60, strength=0)
    assert difference(next(painter.stream([photo])), painter(photo)).max() <= 1
