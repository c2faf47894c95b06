from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import difference, sample
from PIL import Image

import impasto
from impasto.cli.arguments import with_subject_method
from impasto.evaluation.mask_quality import mask_curves, max_f_measure, mean_iou
from impasto.masks import regions
from impasto.masks.occlusion import occlusion
from impasto.masks.options import MaskOptions
from impasto.masks.segments import snap


def corner_watcher():
    """A classifier whose two logits are plus and minus the top left pixel."""
    return SimpleNamespace(
        side=128,
        any_size=False,
        device="cpu",
        prepare=lambda rgb, size: torch.from_numpy(rgb).permute(2, 0, 1)[None].float(),
        logits=lambda batch: batch[:, :1, 0, 0] * torch.tensor([1, -1]),
    )


@pytest.mark.parametrize(
    ("measure", "change"), [("logits", 2**0.5), ("probabilities", 2**0.5 * (0.8808 - 0.5))]
)
def test_importance_is_the_l2_change_averaged_over_divisions(measure, change):
    rgb = np.zeros((128, 128, 3), np.uint8)
    rgb[0, 0] = 1
    grids = regions.grids(2)
    rated, _ = occlusion(rgb, grids, corner_watcher(), MaskOptions(measure=measure, literal=True))
    expected = change * np.mean([grid == 0 for grid in grids], axis=0)
    assert difference(rated, expected).max() < 1e-3


def test_grids_are_shifted_and_superpixels_follow_edges():
    assert [len(np.unique(grid)) for grid in regions.grids(3)] == [25, 36, 36]
    rgb = np.zeros((128, 128, 3), np.uint8)
    rgb[:, 51:] = 255
    for labels in regions.superpixels(rgb):
        assert not set(labels[:, :47].ravel()) & set(labels[:, 55:].ravel())


def test_snapping_takes_the_important_segment_and_every_person():
    segments = -5 * torch.ones(3, 128, 128)
    segments[0, 30:70, 30:70] = segments[1, :20] = segments[2, 100:120, 100:120] = 5
    rough = np.zeros((128, 128), np.float32)
    rough[35:75, 25:65] = 1

    def sam(rgb, points, boxes):
        logits = segments[[0, 1] * len(points) + [2]][:, None].expand(-1, 3, -1, -1)
        return logits, torch.ones(len(logits), 3)

    mask = snap(None, rough, np.zeros((0, 4)), np.array([[0.8, 0.8, 0.9, 0.9]]), sam)[2::4, 2::4]
    assert np.mean((mask > 0.5) != (segments[[0, 2]].amax(0) > 0).numpy()) < 0.002


def test_mask_quality_by_hand():
    truth, mask = np.float32([[1, 1, 0, 0]]), np.float32([[1, 0.2, 0.6, 0]])
    curves = mask_curves(mask, truth)[None]
    assert max_f_measure(curves) == pytest.approx(1.3 * 0.5 / (0.3 + 0.5))
    assert mean_iou(curves) == pytest.approx(1 / 3)


@pytest.mark.parametrize("method", ["patch", "shifted", "superpixel"])
def test_the_command_writes_a_grey_png_and_an_overlay(cli, weights, method):
    flags = "--method", method, "--classifier", "classifier", "--weights", weights, "--literal"
    assert cli("mask", "photo.jpg", "-o", "m/", "--overlay", *flags)[0] == 0
    mask = Image.open("m/photo.png")
    assert (
        (mask.mode, mask.size) == ("L", (96, 64)) == ("L", Image.open("m/photo.overlay.jpg").size)
    )
    same = impasto.importance(
        "photo.jpg", method, classifier="classifier", weights=weights, literal=True
    )
    assert np.array_equal(mask, same)


def test_subject_takes_an_optional_method():
    assert with_subject_method(["--subject", "a.jpg"]) == ["--subject=segment", "a.jpg"]
    assert with_subject_method(["a.jpg", "--subject"]) == ["a.jpg", "--subject=segment"]
    assert with_subject_method(["--subject", "none"]) == ["--subject", "none"]


@pytest.mark.download
@pytest.mark.parametrize("method", ["superpixel", "segment"])
def test_every_face_of_a_group_is_kept_and_a_lawn_has_no_subject(method):
    from skimage import data

    group = impasto.importance(np.hstack([sample(256, 256, 1)] * 3), method)
    assert all(group[45:75, left + 100 : left + 125].mean() > 0.8 for left in (0, 256, 512))
    assert impasto.importance(data.grass(), method).max() == 0
    assert impasto.importance(np.zeros((1, 1), np.uint8), method).tolist() == [[0]]


@pytest.mark.download
def test_subject_paints_as_its_saved_mask_does(cli):
    Image.fromarray(sample(256, 256, 1)).save("a.png")
    cli("mask", "a.png")
    for name, flags in ("found", ["--subject"]), ("saved", ["--mask", "a.mask.png"]), ("plain", []):
        assert cli("paint", "a.png", "-o", f"{name}.png", *flags) == (0, [f"{name}.png"], [])
    found, saved, plain = (Image.open(Path(f"{name}.png")) for name in ("found", "saved", "plain"))
    assert difference(found, saved).mean() < difference(found, plain).mean() / 3
    assert difference(found, plain).mean() > 2
