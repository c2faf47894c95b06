from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from conftest import difference, sample
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import impasto
from impasto.networks.fast import frozen
from impasto.networks.vgg import Vgg
from impasto.painting.like import objective
from impasto.painting.like.descent import lbfgs
from impasto.painting.like.losses import CONTENT_LAYER, content_loss, gram_sum, style_loss
from impasto.painting.like.objective import Objective, grams_of

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def vgg(weights):
    return Vgg(CPU, torch.float32, weights, "vgg")


@pytest.fixture
def options(weights):
    return {"weights": weights, "vgg": "vgg", "subject": "none", "steps": 2}


def tensor(width, height, index=0):
    return torch.from_numpy(sample(width, height, index)).permute(2, 0, 1)[None].contiguous() / 255


def test_losses_by_hand():
    features = torch.tensor([[[[1.0, 2.0]], [[3.0, 4.0]]]])
    assert content_loss(features, torch.ones(1, 2, 1, 2), torch.tensor([[2.0, 0.5]])) == 13
    assert gram_sum(features).tolist() == [[5, 11], [11, 25]]
    assert style_loss(torch.eye(2), 2 * torch.eye(2)) == 0.25


def test_the_gram_gradient():
    features = torch.randn(1, 3, 9, 2, generator=torch.Generator().manual_seed(0)).requires_grad_()
    flat, upstream = features.flatten(2)[0], torch.arange(9.0).view(3, 3)
    ours, plain = (
        torch.autograd.grad(gram, features, upstream)[0]
        for gram in (gram_sum(features), flat @ flat.T)
    )
    torch.testing.assert_close(ours, plain)


def test_a_constant_map_gives_exactly_the_classical_loss(vgg):
    photo, image = tensor(64, 48), tensor(64, 48, 1)
    ours, target = (vgg(picture, [CONTENT_LAYER])[CONTENT_LAYER] for picture in (image, photo))
    by_map = content_loss(ours, target, torch.full((1, 1, 6, 8), 0.25))
    torch.testing.assert_close(by_map, 0.25 * (ours - target).square().sum())
    grams = grams_of(vgg, tensor(48, 48, 2))
    mapped, classical = (
        Objective(vgg, photo, grams, alpha)(image)
        for alpha in (torch.full((1, 1, 6, 8), 0.25), 0.25)
    )
    assert mapped[0] == classical[0] and torch.equal(mapped[1], classical[1])


def test_tiles_give_the_whole_pictures_gradient(vgg, monkeypatch):
    photo, image, alpha = tensor(421, 203), tensor(421, 203, 1), tensor(20, 10)[:, :1]
    grams = grams_of(vgg, tensor(48, 48, 2))
    loss, gradient = Objective(vgg, photo, grams, alpha)(image)
    monkeypatch.setattr(objective, "TILE_SIDE", 128)
    tiled = Objective(vgg, photo, grams, alpha)
    tiled_loss, tiled_gradient = tiled(image)
    assert len(tiled.tiles) == 8 and tiled_loss == pytest.approx(loss, rel=1e-4)
    assert (tiled_gradient - gradient).norm() < 1e-3 * gradient.norm()


def test_vgg_layers_are_timms(weights, vgg):
    model = timm.create_model(f"local-dir:{weights / 'vgg'}", pretrained=True).eval()
    image = tensor(32, 32)
    standard = (image - vgg.mean) / vgg.std
    expected = []
    features = standard
    for module in model.features:
        # Impasto pools by averaging.
        is_pool = isinstance(module, torch.nn.MaxPool2d)
        features = torch.nn.functional.avg_pool2d(features, 2) if is_pool else module(features)
        if isinstance(module, torch.nn.ReLU):
            expected.append(features)
    maps = vgg(image, list(vgg.model))
    assert list(maps) == ["1_1", "2_1", "3_1", "3_2", "4_1", "4_2", "5_1", "5_2"]
    for ours, theirs in zip(maps.values(), expected, strict=True):
        assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_descent_solves_an_ill_scaled_problem():
    scales = torch.logspace(0, 3, 48).view(1, 3, 4, 4)
    steps = lbfgs(lambda x: (float((scales * x * x).sum()), 2 * scales * x), torch.ones(1, 3, 4, 4))
    seen = [loss for loss, _ in islice(steps, 80)]
    assert seen == sorted(seen, reverse=True) and seen[-1] < 1e-6 * seen[0]


@pytest.mark.parametrize("size", [(1, 1), (3, 50), (190, 141)])
def test_any_size_and_the_same_seed(options, size):
    photo = sample(*size)
    first, again = (impasto.paint(photo, like=sample(index=2), **options) for _ in range(2))
    assert first.shape == photo.shape and np.array_equal(first, again)


def test_a_blank_painting_does_no_harm(options, photo):
    assert impasto.paint(photo, like=np.full((8, 8, 3), 200, np.uint8), **options).mean() > 150


def test_paintings_blend(options, photo):
    red, blue = (np.full((32, 32, 3), colour, np.uint8) for colour in ((220, 0, 0), (0, 0, 220)))
    likes = red, [(red, 3), (blue, 1)], [red, blue], blue
    reds = [impasto.paint(photo, like=like, **options)[..., 0].mean() for like in likes]
    assert np.diff(reds).max() < -5


def test_like_excludes_an_artist(photo):
    with pytest.raises(impasto.ImpastoError, match="one or the other"):
        impasto.paint(photo, "monet", like=photo)


def test_ctrl_c_saves_the_picture_so_far(cli, weights, monkeypatch):
    real, calls = Objective.__call__, []

    def interrupted(self, image):
        calls.append(1)
        if len(calls) > 3:
            raise KeyboardInterrupt
        return real(self, image)

    monkeypatch.setattr(Objective, "__call__", interrupted)
    Image.fromarray(sample(index=2)).save("Café Cup.png")
    flags = "--weights", weights, "--vgg", "vgg", "--subject", "none", "--size", 300
    status, _, (line,) = cli("paint", "photo.jpg", "--like", "Café Cup.png:2", *flags)
    assert status == 130 and "photo.like-cafe-cup.jpg" in line
    saved = Image.open("photo.like-cafe-cup.jpg")
    assert saved.size == (300, 200) and difference(saved, sample(300, 200)).mean() > 5


def test_a_missing_or_partial_network_is_one_line(cli, weights, monkeypatch):
    import huggingface_hub

    like = "paint", "photo.jpg", "--like", "photo.jpg", "--subject", "none"
    status, _, (line,) = cli(*like, "--weights", weights)
    assert status == 1 and "hf download timm/vgg16.tv_in1k" in line

    Path("w/vgg").mkdir(parents=True)
    Path("w/vgg/config.json").write_bytes((weights / "vgg/config.json").read_bytes())
    Path("w/vgg/model.safetensors").symlink_to(weights / "classifier/model.safetensors")
    status, _, (line,) = cli(*like, "--weights", "w", "--vgg", "vgg")
    assert status == 1 and "not the whole weights" in line

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    status, _, (line,) = cli(*like, "--vgg", "vgg-uncached")
    assert status == 1 and "cannot download timm/vgg-uncached" in line and "--weights" in line


@pytest.mark.download
def test_a_mask_keeps_its_side_closer_to_the_photo():
    photo, left = sample(128, 96, 1), np.arange(128)[None].repeat(96, 0) < 64
    vgg = impasto.Painter(like=photo, subject="none").pipeline.method.vgg

    def error(**protect):
        painted = impasto.paint(photo, like=sample(128, 96, 2), steps=8, **protect)
        ours, target = (
            vgg(torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255, ["4_2"])["4_2"][..., :7]
            for rgb in (painted, photo)
        )
        return content_loss(ours, target, 1)

    assert error(mask=left) < 0.6 * error(subject="none")


@given(batch=st.integers(1, 2), height=st.integers(1, 23), width=st.integers(1, 23))
def test_a_frozen_convolution_and_its_gradient_match_the_plain_ones(batch, height, width):
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(5, 7, 3, padding=1).requires_grad_(False)
    features = torch.randn(batch, 5, height, width, requires_grad=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frozen, "STRIP_VALUES", 600)
        results = frozen.FrozenConv(conv)(features), conv(features).relu()
        gradients = [torch.autograd.grad(made.square().sum(), features)[0] for made in results]
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)
