"""The few EXIF and XMP tags that Impasto uses. One that is damaged or mistyped is passed over."""

import re
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

from PIL import ExifTags, Image
from PIL.ExifTags import Base as Tag

Credits = Mapping[int, bytes]
"""Author, copyright and capture date, by their EXIF tags, as the bytes that were stored."""

MAIN_CREDITS = {Tag.Artist: "Author", Tag.Copyright: "Copyright"}
"""The credits in EXIF's main directory, each with the keyword that a PNG's text uses for it."""
DATE_CREDITS = (Tag.DateTimeOriginal, Tag.OffsetTimeOriginal)
XMP_CREDITS: dict[str, int] = {
    "{http://purl.org/dc/elements/1.1/}creator": Tag.Artist,
    "{http://purl.org/dc/elements/1.1/}rights": Tag.Copyright,
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated": Tag.DateTimeOriginal,
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal": Tag.DateTimeOriginal,
}
MAX_CREDIT_BYTES = 4096
TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What makes a picture upright, for each value of EXIF's orientation tag."""


def upright(image: Image.Image) -> Image.Image:
    """Apply the EXIF orientation.

    Unlike `ImageOps.exif_transpose`, this does not write the other tags back, which can fail.
    """
    # Pillow turns a TIFF as it loads it, and then drops the tag.
    image.load()
    transpose = TRANSPOSES.get(_read_tag(image, Tag.Orientation))
    return image if transpose is None else image.transpose(transpose)


def says_adobe_rgb(image: Image.Image) -> bool:
    """Cameras mark Adobe RGB by this index of the DCF standard, and embed no profile."""
    return bool(_read_tag(image, ExifTags.Interop.InteropIndex, ExifTags.IFD.Interop) == "R03")


def credits_of(image: Image.Image) -> Credits:
    """Read each credit from EXIF, or else from a PNG's text, or else from XMP."""
    credits = _xmp_credits(image.info.get("xmp"))
    for tag in (*MAIN_CREDITS, *DATE_CREDITS):
        stored = _read_tag(image, tag) or _read_tag(image, tag, ExifTags.IFD.Exif)
        png_text = image.info.get(MAIN_CREDITS.get(tag, ""))
        if isinstance(stored, str) and stored.strip("\0 "):
            # Pillow reads the bytes as Latin-1, though they are often UTF-8.
            credits[tag] = stored.encode("latin-1", "replace")[:MAX_CREDIT_BYTES]
        elif isinstance(png_text, str):
            credits[tag] = png_text.encode()[:MAX_CREDIT_BYTES]
    return credits


def exif_of(credits: Credits, flat: bool = False) -> Image.Exif:
    """Build EXIF that holds only `credits`.

    With `flat`, the date goes in the main directory, as in TIFF/EP, and not in a subdirectory.
    """
    exif = Image.Exif()
    exif.update({tag: text for tag, text in credits.items() if tag in MAIN_CREDITS})
    dates = {tag: text.decode("latin-1") for tag, text in credits.items() if tag in DATE_CREDITS}
    if dates:
        exif.update(dates if flat else {ExifTags.IFD.Exif: dates})
    return exif


def _xmp_credits(packet: object) -> dict[int, bytes]:
    if not isinstance(packet, bytes):
        return {}
    try:
        root = ElementTree.fromstring(packet.strip(b"\0"))
    except ElementTree.ParseError, LookupError, ValueError:
        return {}
    # A property may be written as an element or as an attribute.
    values: dict[str, str] = {}
    for element in root.iter():
        values |= element.attrib
        if element.tag in XMP_CREDITS:
            texts = (text.strip() for text in element.itertext())
            values[element.tag] = "; ".join(text for text in texts if text)
    credits = {tag: values[name] for name, tag in XMP_CREDITS.items() if values.get(name)}
    # XMP has dates in ISO 8601, perhaps without seconds. EXIF has YYYY:MM:DD HH:MM:SS.
    iso_date = credits.pop(Tag.DateTimeOriginal, "")
    if date := re.match(r"(\d{4})-(\d\d)-(\d\d)T(\d\d:\d\d)(:\d\d)?", iso_date):
        credits[Tag.DateTimeOriginal] = "{}:{}:{} {}{}".format(*date.groups(":00"))
    return {tag: text.encode()[:MAX_CREDIT_BYTES] for tag, text in credits.items()}


def _read_tag(image: Image.Image, tag: int, directory: int | None = None) -> Any:
    try:
        exif = image.getexif()
        return (exif if directory is None else exif.get_ifd(directory)).get(tag)
    except Exception:  # Pillow's parser raises whatever the damage leads it to.
        return None
