"""Pictures in other colour spaces and depths, and with tags that trip readers up."""

import struct
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pillow_heif
import pytest
import tifffile
from clips import write_clip
from conftest import difference, sample, save
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageSequence, PngImagePlugin
from PIL.ExifTags import Base as Tag

import impasto
from impasto.media.colourspace import ColourSpace
from impasto.media.images import read_mask, read_picture
from impasto.media.pixels import srgb_profile
from impasto.media.video import lut

# Each is (primaries, transfer), a colour's signal, and its sRGB, worked out from the standards.
TAGGED_COLOURS = [
    ((12, 13), (204, 102, 77), (219, 94, 70)),
    ((1, 8), (128, 55, 13), (188, 128, 64)),
    ((9, 16), (102, 102, 102), (111, 111, 111)),
    ((9, 18), (128, 128, 128), (136, 136, 136)),
    ((1, 13), (204, 102, 77), (204, 102, 77)),
]


def write_tagged(path, pixels, primaries, transfer, deep):
    if path.suffix == ".png":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
        Image.fromarray(pixels).save(path, pnginfo=chunks)
    elif path.suffix == ".heic":
        mode, data = ("RGB;16", pixels * np.uint16(257)) if deep else ("RGB", pixels)
        heif = pillow_heif.from_bytes(mode, pixels.shape[1::-1], data.tobytes())
        tags = {"color_primaries": primaries, "transfer_characteristics": transfer}
        heif.save(path, quality=95, matrix_coefficients=6, full_range_flag=1, **tags)
    elif path.suffix == ".avif":
        Image.fromarray(pixels).save(path, quality=95)
        data = path.read_bytes()
        place = data.index(b"colrnclx") + 8
        path.write_bytes(data[:place] + struct.pack(">HH", primaries, transfer) + data[place + 4 :])
    else:
        tags = {"color_primaries": primaries, "color_trc": transfer, "colorspace": 1}
        write_clip(path, [pixels], pix_fmt="yuv420p10le" if deep else "yuv444p", **tags)


@settings(max_examples=40)
@given(
    st.sampled_from(TAGGED_COLOURS),
    st.sampled_from([".png", ".heic", ".avif", ".mp4"]),
    st.booleans(),
)
def test_tagged_colour_becomes_srgb_in_every_format(colour, suffix, deep):
    codes, signal, expected = colour
    with TemporaryDirectory() as folder:
        path = Path(folder, "a" + suffix)
        write_tagged(path, np.full((32, 32, 3), signal, np.uint8), *codes, deep)
        assert difference(impasto.open_image(path), expected).max() <= 4


@given(st.integers(1, 40), st.integers(1, 150), st.sampled_from([16, 18]), st.booleans())
def test_the_look_up_table_follows_the_formula(width, height, transfer, has_alpha):
    space = ColourSpace.from_codes(9, transfer)
    grey = np.linspace(100, 920, width * height).reshape(height, width, 1)
    levels = (grey + np.array([20, 0, -20, 100])[: 3 + has_alpha]).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(levels, "gbrap10le" if has_alpha else "gbrp10le")
    pixels = lut.to_srgb(frame, space)
    assert difference(pixels[..., :3], 255 * space.to_srgb(levels[..., :3] / 1023)).max() < 4
    assert np.array_equal(pixels[..., 3:], levels[..., 3:] >> 2)


def test_ycgco(tmp_path):
    """Y = R/4 + G/2 + B/4, Cg = G/2 - R/4 - B/4 and Co = R/2 - B/2, for (200, 40, 80)."""
    planes = np.full((32, 32, 3), (90, 128 - 50, 128 + 60), np.uint8).transpose(2, 0, 1)
    with av.open(tmp_path / "a.mp4", "w") as output:
        settings = {"width": 32, "height": 32, "pix_fmt": "yuv444p", "colorspace": 8}
        video = output.add_stream("libx264", 25, {"crf": "1"}, color_range=2, **settings)
        output.mux(
            [*video.encode(av.VideoFrame.from_ndarray(planes.copy(), "yuv444p")), *video.encode()]
        )
    assert difference(impasto.open_image(tmp_path / "a.mp4"), (200, 40, 80)).max() <= 3


def test_a_pngs_gamma_and_a_cameras_adobe_rgb(tmp_path):
    chunks, exif = PngImagePlugin.PngInfo(), Image.Exif()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    Image.new("RGB", (8, 8), (128, 55, 13)).save(tmp_path / "a.png", pnginfo=chunks)
    assert difference(read_picture(tmp_path / "a.png").rgb, (188, 128, 64)).max() <= 1
    exif[ExifTags.IFD.Exif] = {ExifTags.IFD.Interop: {1: "R03"}}
    Image.new("RGB", (8, 8), (180, 100, 80)).save(tmp_path / "a.jpg", exif=exif, quality=100)
    assert difference(read_picture(tmp_path / "a.jpg").rgb, (203, 100, 78)).max() <= 3


@settings(max_examples=40)
@given(
    depth=st.sampled_from(
        [
            ("u2", 65535),
            (">u2", 65535),
            ("u4", 2**32 - 1),
            ("f2", 1),
            ("f4", 1),
            ("f4", 255),
            ("f8", 1),
        ]
    ),
    photometric=st.sampled_from(["rgb", "minisblack", "miniswhite"]),
    alpha=st.sampled_from([None, "unassalpha", "assocalpha"]),
    planar=st.booleans(),
    compression=st.sampled_from([None, "lzw", "zlib"]),
)
def test_deep_tiffs(depth, photometric, alpha, planar, compression):
    (dtype, white), photo = depth, sample(24, 16)
    expected = photo if photometric == "rgb" else photo[..., :1]
    values = 1 - expected / 255 if photometric == "miniswhite" else expected / 255
    if alpha:
        values = np.dstack([values * (0.6 if alpha == "assocalpha" else 1), np.full((16, 24), 0.6)])
    planar = planar and values.shape[2] > 1
    values = (np.moveaxis(values, 2, 0) if planar else values.squeeze()) * white
    with TemporaryDirectory() as folder:
        tifffile.imwrite(
            path := Path(folder, "a.tif"),
            values.astype(dtype),
            photometric=photometric,
            extrasamples=[alpha] if alpha else None,
            planarconfig="separate" if planar else None,
            compression=compression,
            resolution=(300, 300),
            extratags=[(Tag.Orientation, "H", 1, 3), (Tag.Artist, "s", 0, "A painter")],
        )
        picture = read_picture(path)
    assert difference(picture.rgb, np.rot90(expected, 2)).max() <= 1
    assert picture.alpha is None if not alpha else (picture.alpha == 153).all()
    assert (picture.dpi, picture.credits) == ((300, 300), {Tag.Artist: b"A painter"})


@pytest.mark.parametrize("stray", [1.01, 900, np.nan, np.inf])
def test_one_stray_float_does_not_darken_the_picture(tmp_path, photo, stray):
    values = photo[..., 0] / np.float32(255)
    values[0, 0] = stray
    tifffile.imwrite(tmp_path / "a.tif", values)
    for source in (tmp_path / "a.tif", Image.fromarray(values)):
        assert np.array_equal(read_picture(source).rgb[1:, :, 0], photo[1:, :, 0])


def test_floats_that_would_all_be_black_are_refused(tmp_path, photo):
    tifffile.imwrite(tmp_path / "a.tif", photo * np.float32(1e-6), photometric="rgb")
    with pytest.raises(impasto.ImpastoError, match="all black"):
        read_picture(tmp_path / "a.tif")


def test_every_page_is_painted_or_its_loss_is_told(cli):
    pages = [Image.fromarray(sample(40 + index, 32, index)) for index in range(3)]
    pages[0].save("pages.tif", save_all=True, append_images=pages[1:])
    assert cli("paint", "pages.tif", "-o", "out.tif") == (0, ["out.tif"], [])
    for page, painted in zip(pages, ImageSequence.Iterator(Image.open("out.tif")), strict=True):
        assert np.array_equal(painted, impasto.paint(page))
    status, _, (line,) = cli("paint", "pages.tif", "-o", "out.jpg")
    assert status == 0 and "pages.tif: painted only the first page" in line


def test_a_png_with_megabytes_of_text(tmp_path, photo):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("history", "x" * 3_000_000, zip=True)
    chunks.add_text("Author", "A painter")
    Image.fromarray(photo).save(tmp_path / "a.png", pnginfo=chunks)
    picture = read_picture(tmp_path / "a.png")
    assert np.array_equal(picture.rgb, photo) and picture.credits == {Tag.Artist: b"A painter"}


@given(
    st.sampled_from([Tag.Make, Tag.XResolution, Tag.Artist, Tag.DateTime, 0x8769, 0x8825]),
    st.integers(1, 12),
    st.sampled_from([".jpg", ".png", ".webp"]),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_mistyped_tag_beside_a_rotation(tag, kind, suffix):
    entries = sorted([(tag, kind, 1, 1), (Tag.Orientation, 3, 1, 6)])
    directory = b"".join(struct.pack("<HHII", *entry) for entry in entries)
    with TemporaryDirectory() as folder:
        path = Path(folder, "a" + suffix)
        Image.fromarray(sample()).save(
            path, exif=b"Exif\0\0II*\0\x08\0\0\0\x02\0" + directory + bytes(4)
        )
        assert difference(read_picture(path).rgb, np.rot90(sample(), -1)).mean() < 6


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif", ".heic"])
def test_a_result_keeps_date_and_credits_and_says_it_is_srgb(cli, photo, suffix):
    exif = Image.Exif()
    exif.update({Tag.Artist: "Zoë".encode(), Tag.Copyright: "© 2020".encode()})
    exif[ExifTags.IFD.Exif] = {
        Tag.DateTimeOriginal: "2020:05:06 07:08:09",
        Tag.BodySerialNumber: "secret",
    }
    Image.fromarray(photo).save("a.jpg", exif=exif)
    assert cli("paint", "a.jpg", "-o", "b" + suffix)[0] == 0
    assert read_picture("b" + suffix).credits == {
        Tag.Artist: "Zoë".encode(),
        Tag.Copyright: "© 2020".encode(),
        Tag.DateTimeOriginal: b"2020:05:06 07:08:09",
    }
    assert Image.open("b" + suffix).info["icc_profile"] == srgb_profile()
    assert b"secret" not in Path("b" + suffix).read_bytes()


def test_credits_that_stand_only_in_xmp(tmp_path, photo):
    packet = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
        xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/">
      <rdf:Description exif:DateTimeOriginal="2020-05-06T07:08" exif:GPSLatitude="47,23.5N">
        <dc:creator><rdf:Seq><rdf:li>Zoë</rdf:li></rdf:Seq></dc:creator>
      </rdf:Description></rdf:RDF>"""
    Image.fromarray(photo).save(tmp_path / "a.jpg", xmp=packet.encode())
    expected = {Tag.Artist: "Zoë".encode(), Tag.DateTimeOriginal: b"2020:05:06 07:08:00"}
    assert read_picture(tmp_path / "a.jpg").credits == expected


CLASSES = np.array([[0, 1, 0], [2, 0, 1]], np.uint8)


def with_palette(*colours):
    image = Image.fromarray(CLASSES)
    image.putpalette(np.ravel(colours).tolist())
    return image


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(CLASSES),
        Image.fromarray(CLASSES.clip(0, 1)),
        Image.fromarray(CLASSES.astype(np.uint16)),
        with_palette((0, 0, 0), (128, 0, 0), (0, 128, 0)),
        with_palette((68, 1, 84), (33, 145, 140), (253, 231, 37)).convert("RGB"),
    ],
)
def test_a_map_of_classes_is_a_mask(tmp_path, image):
    image.save(tmp_path / "a.png")
    assert np.array_equal(read_mask(tmp_path / "a.png"), CLASSES > 0)


def test_masks_are_scored_against_a_truth_of_0_and_1(folder):
    truth = np.tri(20, dtype=np.uint8)
    for name, mask in {
        "truth": truth,
        "perfect": 255 * truth,
        "empty": 0 * truth,
        "cut": truth[:9],
    }.items():
        save(mask, f"{name}/a.png")
    rows = impasto.mask_quality(["perfect", "empty"], "truth").rows
    assert (rows["perfect"]["IoU"].value, rows["empty"]["IoU"].value) == (1, 0)
    with pytest.raises(impasto.ImpastoError, match="another shape"):
        impasto.mask_quality("cut", "truth")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_page_without_pixels_is_refused(tmp_path, dtype):
    path = tmp_path / "empty.tif"
    tifffile.imwrite(path, sample(24, 16).astype(dtype), byteorder="<")
    with tifffile.TiffFile(path) as tiff:
        entry = tiff.pages[0].tags["StripOffsets"].offset
    data = bytearray(path.read_bytes())
    struct.pack_into("<H", data, entry, 65_000)  # A private tag, which readers pass over.
    path.write_bytes(data)
    with pytest.raises(impasto.ImpastoError, match="a page has no pixels"):
        read_picture(path)
