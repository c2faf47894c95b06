"""A TIFF's pages. Pillow refuses or misreads many of more than 8 bits, so tifffile reads those."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from impasto.errors import ImpastoError
from impasto.media.formats import check_size
from impasto.media.opening import open_picture
from impasto.media.pixels import to_bytes, white_level

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_SAMPLES = 16

# Values of the tags PhotometricInterpretation, ExtraSamples and ResolutionUnit.
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2
PREMULTIPLIED_ALPHA, STRAIGHT_ALPHA = 1, 2
INCH, CENTIMETRE = 2, 3


def is_tiff(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(4) in SIGNATURES


def tiff_pages(file: BinaryIO) -> Iterator[Image.Image]:
    """Yield each page that is not a thumbnail or a mask. Each is valid only until the next."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        pages: list[Any] = list(tiff.pages)
        shown = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]
        if not shown:
            raise ImpastoError("damaged or truncated picture (it has no pages)")
        image = None
        for page in shown:
            check_size(page.imagewidth, page.imagelength)
            if not page.dataoffsets:
                raise ImpastoError("damaged or truncated picture (a page has no pixels)")
            if np.max(page.bitspersample) > 8 and page.photometric <= RGB:
                yield _read_deep_page(page, file)
            else:
                image = image or open_picture(file, ".tif")
                image.seek(page.index)
                yield image


def _read_deep_page(page: Any, file: BinaryIO) -> Image.Image:
    """Read a page of more than 8 bits a sample as an 8-bit image, with the page's tags."""
    if page.imagedepth > 1 or page.samplesperpixel > MAX_SAMPLES:
        raise ImpastoError("a volume or a stack of bands, and not a picture")
    # The axes are planes, depth, height, width and samples. Planes or samples has length 1.
    samples = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1)
    samples = samples.reshape(page.imagelength, page.imagewidth, -1)
    channels = 3 if page.photometric == RGB else 1
    sign_bits = 1 if samples.dtype.kind == "i" else 0
    nominal = 2 ** (page.bitspersample - sign_bits) - 1
    colours = samples[..., :channels] / np.float32(white_level(samples[..., :channels], nominal))
    alpha = []
    if page.extrasamples[:1] in ((PREMULTIPLIED_ALPHA,), (STRAIGHT_ALPHA,)):
        opacity = samples[..., channels, None] / np.float32(
            white_level(samples[..., channels], nominal)
        )
        if page.extrasamples[0] == PREMULTIPLIED_ALPHA:
            colours /= np.maximum(opacity, 1e-6)
        alpha = [to_bytes(opacity, 1)]
    if page.photometric == WHITE_IS_ZERO:
        colours = 1 - colours
    pixels = np.dstack([to_bytes(colours, 1), *alpha])
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)

    exif = image.getexif()
    exif.endian = page.parent.byteorder
    exif.bigtiff = page.parent.is_bigtiff
    exif.load_from_fp(file, page.offset)
    image.info["icc_profile"] = page.iccprofile
    if page.resolutionunit in (INCH, CENTIMETRE):
        image.info["dpi"] = page.get_resolution(unit=INCH)
    return image
