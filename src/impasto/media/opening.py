"""Opening a picture's file with Pillow, with what Pillow leaves out or trips over."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

from PIL import Image, PngImagePlugin, UnidentifiedImageError

from impasto.errors import ImpastoError, errors_about
from impasto.media.formats import PICTURE_FORMATS, RAW_SUFFIXES, READ_ONLY, WRITABLE, check_size
from impasto.media.pixels import CODE_POINTS

NEEDS_HEIF = "HEIC needs the heif extra: pip install pillow-heif"
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


@contextmanager
def opened_file(source: Path | BinaryIO) -> Iterator[BinaryIO]:
    """Yield a seekable file. One that is already open is read from its current position."""
    if not isinstance(source, Path):
        data = source.read()
        if not isinstance(data, bytes):
            raise ImpastoError("a picture's file must be opened in binary mode")
        yield io.BytesIO(data)
        return
    with errors_about(source):
        if source.suffix.lower() in RAW_SUFFIXES:
            raise ImpastoError("camera raw files are not read: export it as JPEG or TIFF")
        with source.open("rb") as file:
            yield file


def open_picture(file: BinaryIO, suffix: str) -> Image.Image:
    """Open a picture lazily. Only its header is read, so load its pixels within `decoding`."""
    names = [kind.name for kind in PICTURE_FORMATS if kind.name != "HEIF" or has_heif()]
    with decoding():
        code_points = None
        file.seek(0)
        if file.read(len(PNG_SIGNATURE)) == PNG_SIGNATURE:
            file, code_points = _scan_png(file)
        try:
            image = Image.open(file, formats=[*names, *READ_ONLY])
        except UnidentifiedImageError as error:
            kind = WRITABLE.get(suffix.lower())
            if kind and kind.name not in names:
                raise ImpastoError(NEEDS_HEIF) from error
            raise ImpastoError("not a picture that Impasto can read") from error
        check_size(*image.size)
        if image.format == "AVIF":
            code_points = _avif_code_points(file)
        if code_points:
            image.info[CODE_POINTS] = code_points
        return image


@contextmanager
def decoding() -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into an `ImpastoError`.

    The block should do nothing but decode, or its other errors would be reported as damage too.
    """
    try:
        yield
    except Image.DecompressionBombError as error:
        raise ImpastoError(
            "larger than this program's PIL.Image.MAX_IMAGE_PIXELS allows"
        ) from error
    except ImpastoError, MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise ImpastoError(f"damaged or truncated picture ({str(error).strip()})") from error


@cache
def has_heif() -> bool:
    """Whether pillow-heif is installed. If it is, this also registers it with Pillow."""
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener()
    return True


def _scan_png(file: BinaryIO) -> tuple[BinaryIO, tuple[int, int] | None]:
    """Return the PNG without its oversized text chunks, and the code points of its cICP chunk.

    Pillow refuses a whole file for text that is past its limits, and does not read cICP.
    """
    stream = PngImagePlugin.PngStream(file)
    code_points = None
    too_long = []
    # A chunk is its length and its type, of 4 bytes each, then its data and a 4-byte CRC.
    while len(header := file.read(8)) == 8 and header[4:] != b"IEND":
        length = int.from_bytes(header[:4])
        kind = header[4:]
        start = file.tell()
        if kind == b"cICP":
            primaries, transfer = file.read(2)
            code_points = primaries, transfer
        elif kind in (b"tEXt", b"zTXt", b"iTXt"):
            try:
                stream.call(kind, start, length)
            except ValueError:
                too_long.append(slice(start - 8, start + length + 4))
        file.seek(start + length + 4)
    if not too_long:
        return file, code_points
    file.seek(0)
    data = bytearray(file.read())
    for chunk in reversed(too_long):
        del data[chunk]
    return io.BytesIO(data), code_points


def _avif_code_points(file: BinaryIO) -> tuple[int, int] | None:
    import av

    file.seek(0)
    try:
        with av.open(file, "r", format="mov") as container:
            context = container.streams.video[0].codec_context
            return context.color_primaries, context.color_trc
    except av.FFmpegError, IndexError:
        return None
