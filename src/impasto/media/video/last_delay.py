"""FFmpeg guesses how long the last frame of a WebP or APNG stays. This sets it right."""

import mmap
import struct
import zlib
from pathlib import Path


def set_last_delay(path: Path, container: str, milliseconds: int) -> None:
    webp = container == "webp"
    with path.open("rb+") as file, mmap.mmap(file.fileno(), 0) as data:
        place, last = (12 if webp else 8), None
        while place < len(data):
            if webp:
                name, size = struct.unpack_from("<4sI", data, place)
            else:
                size, name = struct.unpack_from(">I4s", data, place)
            last = place + 8 if name in (b"ANMF", b"fcTL") else last
            place += 8 + size + (size % 2 if webp else 4)
        if last is None:
            return
        if webp:
            data[last + 12 : last + 15] = min(milliseconds, 2**24 - 1).to_bytes(3, "little")
        else:
            struct.pack_into(">HH", data, last + 20, min(milliseconds, 2**16 - 1), 1000)
            struct.pack_into(">I", data, last + 26, zlib.crc32(data[last - 4 : last + 26]))
