"""FFmpeg guesses how long the last frame of a WebP or APNG stays. This sets it right."""

import mmap
import struct
import zlib
from pathlib import Path


def set_last_delay(path: Path, container: str, milliseconds: int) -> None:
    """Patch the file in place. `container` is "webp" or "apng"."""
    with path.open("rb+") as file, mmap.mmap(file.fileno(), 0) as data:
        if container == "webp":
            _set_webp_delay(data, milliseconds)
        else:
            _set_apng_delay(data, milliseconds)


def _set_webp_delay(data: mmap.mmap, milliseconds: int) -> None:
    # After a header of 12 bytes, each chunk is its name, its size and a body of even length.
    offset = 12
    body = None
    while offset < len(data):
        name, size = struct.unpack_from("<4sI", data, offset)
        if name == b"ANMF":
            body = offset + 8
        offset += 8 + size + size % 2
    if body is not None:
        # The duration takes 3 bytes, and follows the frame's position and size.
        data[body + 12 : body + 15] = min(milliseconds, 2**24 - 1).to_bytes(3, "little")


def _set_apng_delay(data: mmap.mmap, milliseconds: int) -> None:
    # After a signature of 8 bytes, each chunk is its size, its name, its body and a CRC.
    offset = 8
    body = None
    while offset < len(data):
        size, name = struct.unpack_from(">I4s", data, offset)
        if name == b"fcTL":
            body = offset + 8
        offset += 8 + size + 4
    if body is not None:
        # The delay is a fraction at byte 20 of 26. The CRC covers the name and the body.
        struct.pack_into(">HH", data, body + 20, min(milliseconds, 2**16 - 1), 1000)
        struct.pack_into(">I", data, body + 26, zlib.crc32(data[body - 4 : body + 26]))
