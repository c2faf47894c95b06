import struct
import zlib

import numpy as np
import pytest
from conftest import difference, sample
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms

from impasto import ImpastoError
from impasto.media.formats import PICTURE_FORMATS
from impasto.media.images import read_mask, read_picture
from impasto.media.writing import encode, writable_format


def saved(tmp_path, image, name, **settings):
    image.save(tmp_path / name, **settings)
    return tmp_path / name


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.avif", "a.heic"])
@pytest.mark.parametrize(
    ("orientation", "store"),
    [
        (2, np.fliplr),
        (3, lambda a: np.rot90(a, 2)),
        (4, np.flipud),
        (5, lambda a: a.swapaxes(0, 1)),
        (6, np.rot90),
        (7, lambda a: np.rot90(a, 2).swapaxes(0, 1)),
        (8, lambda a: np.rot90(a, -1)),
    ],
)
def test_pictures_come_upright(tmp_path, photo, name, orientation, store):
    writable_format(tmp_path / name, (1, 1))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = saved(tmp_path, Image.fromarray(store(photo)), name, exif=exif.tobytes())
    for source in (path, Image.open(path)):
        assert difference(read_picture(source).rgb, photo).mean() < 6


def test_colour_profiles_are_applied(tmp_path, photo):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    path = saved(tmp_path, Image.fromarray(photo[..., ::-1]), "a.png", icc_profile=swapped)
    assert difference(read_picture(path).rgb, photo).max() <= 1


def test_a_broken_profile_is_passed_over(tmp_path, photo):
    path = saved(tmp_path, Image.fromarray(photo), "a.png", icc_profile=b"nonsense")
    assert np.array_equal(read_picture(path).rgb, photo)


@pytest.mark.parametrize(
    ("mode", "name"), [("CMYK", "a.jpg"), ("P", "a.gif"), ("LAB", "a.tif"), ("YCbCr", "a.tif")]
)
def test_colour_modes(tmp_path, photo, mode, name):
    image = Image.fromarray(photo).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert difference(read_picture(saved(tmp_path, image, name)).rgb, photo).mean() < 5


@pytest.mark.parametrize(
    ("name", "widen"),
    [
        ("a.png", lambda grey: grey * np.uint16(257)),
        ("a.tif", lambda grey: (grey * np.uint16(257)).astype(">u2")),
        ("a.pgm", lambda grey: grey * np.uint16(257)),
        ("a.tif", lambda grey: grey / np.float32(255)),
    ],
)
def test_deep_grey(tmp_path, photo, name, widen):
    path = saved(tmp_path, Image.fromarray(widen(photo[..., 0])), name)
    assert np.array_equal(read_picture(path).rgb, photo[..., [0, 0, 0]])


@pytest.mark.parametrize(("mode", "key"), [("P", 7), ("L", 7), ("I;16", 7), ("RGB", (7, 7, 7))])
def test_a_transparent_colour_becomes_alpha(tmp_path, mode, key):
    values = np.arange(12, dtype=np.uint8).reshape(3, 4)
    path = saved(tmp_path, Image.fromarray(values).convert(mode), "a.png", transparency=key)
    assert np.array_equal(read_picture(path).alpha, (values != 7) * 255)


def test_hidden_colours_do_not_matter(photo):
    cut_out = np.dstack([photo, (photo[..., 0] > 150) * np.uint8(255)])
    blackened = cut_out * (cut_out[..., 3:] > 0)
    assert np.array_equal(read_picture(cut_out).rgb, read_picture(blackened).rgb)


def test_a_mask_is_brightness_or_opacity():
    shape = np.eye(4, dtype=np.uint8) * 255
    for mask in (shape, shape > 0, shape / 255, np.dstack([0 * shape] * 3 + [shape])):
        assert np.array_equal(read_mask(mask), np.eye(4))


@given(
    kind=st.sampled_from(PICTURE_FORMATS),
    width=st.integers(1, 70),
    height=st.integers(1, 70),
    transparent=st.booleans(),
)
def test_every_format_round_trips(tmp_path_factory, kind, width, height, transparent):
    pixels, path = sample(width, height), tmp_path_factory.mktemp("out") / f"a{kind.suffixes[0]}"
    image = Image.fromarray(pixels)
    if transparent:
        image.putalpha(0)
    path.write_bytes(encode(image, writable_format(path, image.size)))
    picture = read_picture(path)
    assert picture.size == (width, height)
    if not transparent:
        assert difference(picture.rgb, pixels).mean() < 8
    elif kind.alpha:
        assert picture.alpha.max() <= 2
    else:
        assert picture.rgb.min() == 255


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(b"\0"))


def test_the_size_limit_is_read_from_the_header(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    (tmp_path / "a.png").write_bytes(png_header(25_000, 20_001))
    with pytest.raises(ImpastoError, match=r"a\.png: 25000x20001 is past the limit of 500 mega"):
        read_picture(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_the_hosts_own_limit_holds(tmp_path, photo, monkeypatch, name):
    path = saved(tmp_path, Image.fromarray(photo), name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with pytest.raises(ImpastoError, match="MAX_IMAGE_PIXELS"):
        read_picture(path)


@pytest.mark.parametrize("kind", PICTURE_FORMATS, ids=lambda kind: kind.name)
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_truncated_files_are_refused(tmp_path, photo, kind, share):
    path = tmp_path / f"a{kind.suffixes[0]}"
    whole = encode(Image.fromarray(photo), writable_format(path, (1, 1)))
    path.write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(ImpastoError, match=path.name):
        read_picture(path)
