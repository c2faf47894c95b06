import numpy as np
import pytest
import torch
from conftest import difference, sample
from PIL import Image

import impasto
from impasto.evaluation.detail import detail_correlation
from impasto.masks import faces
from impasto.networks.face_detector import Face, detect_faces
from impasto.painting.video.tracking import TrackedMap

ASTRONAUT = sample(512, 512, index=1)
HEAD = ASTRONAUT[30:210, 135:315]


def group(side, count=4):
    """Heads of `side` pixels in a row, over a launch pad."""
    scene = sample(side * (count + 1) * 2, side * 6, index=3)
    head = np.array(Image.fromarray(HEAD).resize((side, side)))
    for index in range(count):
        scene[side : 2 * side, (2 * index + 1) * side : (2 * index + 2) * side] = head
    return scene


def hue(pixels):
    mean = pixels.mean((0, 1))
    return mean - mean.mean()


def test_small_faces_in_a_group_are_found():
    found = sorted(face.centre.tolist() for face in detect_faces(group(40)))
    assert difference(found, [(60 + 80 * index, 59) for index in range(4)]).max() < 4


def test_a_close_up_is_found_once():
    (face,) = detect_faces(np.array(Image.fromarray(HEAD[25:155, 25:155]).resize((800, 800))))
    assert difference(face.centre, (400, 390)).max() < 80


def test_a_small_face_keeps_its_features_and_skin_and_is_still_painted():
    photo = group(60)
    kept, free = (impasto.paint(photo, "kirchner", faces=flag) for flag in (True, False))
    face = np.s_[77:103, 79:101]
    detail, lost = (detail_correlation(each[face], photo[face]) for each in (kept, free))
    assert lost + 0.1 < detail < 0.97
    cast, full_cast = (difference(hue(each[face]), hue(photo[face])).sum() for each in (kept, free))
    assert cast < 0.6 * full_cast
    assert difference(kept, free)[260:].mean() < 1


def test_a_picture_without_faces_is_painted_as_without_the_search():
    photo = sample(320, 214, index=3)
    assert np.array_equal(impasto.paint(photo), impasto.paint(photo, faces=False))


def test_a_false_find_shows_no_patch(monkeypatch):
    sky, centre = np.full((160, 160, 3), (110, 150, 220), np.uint8), np.array([80.0, 80])
    eyes, mouth = np.array([[70.0, 72], [90, 72]]), np.array([[72.0, 95], [88, 95]])
    false = Face(centre, np.array([44.0, 54]), eyes, mouth, 0.6)
    monkeypatch.setattr(faces, "detect_faces", lambda rgb: [false])
    assert not faces.face_maps(sky)[..., faces.SKIN].any()
    kept, free = (impasto.paint(sky, faces=flag)[55:105, 60:100] for flag in (True, False))
    assert difference(kept.mean((0, 1)), free.mean((0, 1))).max() < free.std((0, 1)).mean()
    assert kept.std((0, 1)).min() > 0.5 * free.std((0, 1)).min()


def test_faces_are_kept_in_every_frame_of_a_clip():
    frames = [np.ascontiguousarray(ASTRONAUT[:256, 96 + n : 352 + n]) for n in range(6)]
    kept, free = (list(impasto.Painter("kirchner", faces=f).stream(frames)) for f in (True, False))
    for pictures in zip(frames, kept, free, strict=True):
        own, *painted = (hue(picture[90:150, 100:150]) for picture in pictures)
        assert difference(painted[0], own).sum() < 0.6 * difference(painted[1], own).sum()


def test_a_face_that_comes_or_goes_fades():
    finds = iter([None, torch.ones(8, 8, 3), *[None] * 20])
    tracked = TrackedMap(lambda rgb: next(finds), 1)
    still = np.zeros((8, 8, 2), np.float32)
    maps = [tracked(None, still if frame else None) for frame in range(20)]
    assert maps[0] is None and maps[-1] is None
    assert [float(each.mean()) for each in maps[1:3]] == pytest.approx([1 / 4, 3 / 16])
