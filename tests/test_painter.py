from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import difference, sample, tiny_generator
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

import impasto
from impasto import ImpastoError
from impasto.networks.loading import save_generator


@given(
    width=st.integers(1, 90),
    height=st.integers(1, 90),
    brush=st.sampled_from([0.5, 1, 3]),
    keep_colors=st.booleans(),
)
@example(width=1, height=1, brush=1, keep_colors=True)
@example(width=641, height=339, brush=1, keep_colors=False)
def test_a_painting_has_its_photos_size_and_alpha(width, height, brush, keep_colors):
    pixels = sample(width, height)
    pixels = np.dstack([pixels, pixels[..., 0]])
    painted = impasto.paint(pixels, brush=brush, keep_colors=keep_colors, mask=pixels[..., 1])
    assert painted.shape == pixels.shape
    assert np.array_equal(painted[..., 3], pixels[..., 3])


def test_the_result_has_the_inputs_type(tmp_path, photo):
    expected, image = impasto.paint(photo), Image.fromarray(photo)
    image.save(tmp_path / "a.png")
    for source in (image, tmp_path / "a.png", str(tmp_path / "a.png")):
        painted = impasto.paint(source)
        assert isinstance(painted, Image.Image) and np.array_equal(painted, expected)
    for dtype, white in ((np.float32, 1), (np.float64, 1), (np.uint16, 65535)):
        painted = impasto.paint((photo * (white / 255)).astype(dtype))
        assert painted.dtype == dtype and difference(painted / white * 255, expected).max() < 0.01


def test_views_are_read_and_left_unchanged(photo):
    view = photo[::-1, :, ::-1]
    view.flags.writeable = False
    before = view.copy()
    assert np.array_equal(impasto.paint(view), impasto.paint(before))
    assert np.array_equal(view, before)


def test_the_seed_alone_decides_the_strokes(photo):
    state = torch.get_rng_state()
    first, again, other = (impasto.paint(photo, seed=seed) for seed in (5, 5, 6))
    assert np.array_equal(first, again) and difference(first, other).mean() > 1
    assert torch.equal(state, torch.get_rng_state())


def test_ways_to_name_artists(photo):
    blend = impasto.paint(photo, {"monet": 3, "munch": 1})
    assert np.array_equal(blend, impasto.paint(photo, ["Munch:.25", "monet:0.75"]))
    assert difference(blend, impasto.paint(photo, "monet")).mean() > 1
    assert np.array_equal(impasto.paint(photo), impasto.paint(photo, artist="Van Gogh"))
    assert impasto.Painter("Cézanne").label == "cezanne"


def edge_match(photo, painted):
    edges = (np.diff(pixels.mean(2), axis=1).ravel() for pixels in (photo, painted))
    return np.corrcoef(*edges)[0, 1]


def test_keep_and_mask_hold_the_photos_detail():
    photo = sample(256, 256, index=1)
    matches = [edge_match(photo, impasto.paint(photo, keep=keep)) for keep in (0, 0.5, 1)]
    assert np.diff(matches).min() > 0.05
    left = np.arange(64)[None].repeat(64, 0) < 32
    painter = impasto.Painter(keep=0, precision="full")
    plain, masked = painter(photo), painter(photo, mask=left)
    assert edge_match(photo[:, :100], masked[:, :100]) > 0.1 + edge_match(
        photo[:, :100], plain[:, :100]
    )
    assert difference(plain, masked)[:, 200:].mean() < 1


def test_keep_colors():
    photo = sample(256, 192)
    free, kept = (impasto.paint(photo, "kirchner", keep_colors=flag) for flag in (False, True))
    assert difference(kept.mean((0, 1)), photo.mean((0, 1))).max() < 3
    assert difference(free.mean((0, 1)), photo.mean((0, 1))).max() > 20
    assert edge_match(free, kept) > 0.8


def test_a_broader_brush_paints_a_smaller_canvas():
    photo = sample(256, 192)
    results = impasto.paint(photo, brush=2), impasto.paint(photo, size=128), impasto.paint(photo)
    broad, small, fine = (Image.fromarray(result).resize((64, 48)) for result in results)
    assert difference(broad, small).mean() < 0.6 * difference(broad, fine).mean()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"artist": "picasso"}, "unknown artist 'picasso'.*monet"),
        ({"artist": "monet:-1"}, "0 or more"),
        ({"artist": "monet:0,7"}, "such as 0.7"),
        ({"artist": "monet:0"}, "above 0"),
        ({"keep": 1.5}, "keep must lie between 0 and 1"),
        ({"brush": float("nan")}, "brush"),
        ({"size": 100_000}, "past the limit"),
        ({"device": "cuda:99"}, "no device"),
        ({"precision": "double"}, "one of"),
        ({"mask": np.ones((96, 64))}, "another shape"),
    ],
)
def test_bad_options(photo, options, cause):
    with pytest.raises(ImpastoError, match=cause):
        impasto.paint(photo, **options)


@pytest.mark.parametrize(
    "image",
    [np.zeros((3, 9, 9)), np.zeros((0, 4, 3)), np.full((4, 4), 255.0), np.ones((4, 4), int), b""],
)
def test_bad_images(image):
    with pytest.raises(ImpastoError):
        impasto.paint(image)


def test_a_model_without_keep_refuses_a_mask(tmp_path, photo):
    model = tmp_path / "m.safetensors"
    save_generator(model, tiny_generator(artists=0, keep=False, noise=False), ("only",), {})
    assert impasto.paint(photo, model=model).shape == photo.shape
    with pytest.raises(ImpastoError, match="without keep"):
        impasto.paint(photo, model=model, mask=photo)


def test_one_painter_serves_many_threads():
    painter = impasto.Painter(brush=1.5)
    photos = [sample(80 + 24 * index, 72, index % 4) for index in range(6)]

    def work(photo):
        return [painter(photo), *painter.stream([photo, np.roll(photo, 3, 1)])]

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(work, photos))
    for photo, results in zip(photos, together, strict=True):
        assert np.array_equal(results, work(photo))
