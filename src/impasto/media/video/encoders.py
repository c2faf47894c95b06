"""Which encoder writes each container, and how."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import av

from impasto.media.picture import Size


@dataclass(frozen=True)
class Encoder:
    name: str
    pixel_format: str
    options: dict[str, str]

    @property
    def has_alpha(self) -> bool:
        return self.pixel_format.startswith(("yuva", "rgba", "bgra", "pal8"))


_HARDWARE = (
    Encoder("h264_nvenc", "yuv420p", {"preset": "p3", "rc": "vbr", "cq": "22"}),
    Encoder(
        "h264_videotoolbox", "yuv420p", {"flags": "+qscale+global_header", "global_quality": "7670"}
    ),
    Encoder("h264_qsv", "nv12", {"global_quality": "22"}),
    Encoder("h264_amf", "yuv420p", {"rc": "cqp", "qp_i": "20", "qp_p": "22"}),
)


def choose_encoder(container: str, size: Size, live: bool, transparent: bool) -> Encoder:
    if container == "gif":
        return Encoder("gif", "pal8", {})
    if container == "apng":
        return Encoder("apng", "rgba", {"compression_level": "1"})
    if container == "webp":
        return Encoder("libwebp_anim", "bgra", {"quality": "85", "compression_level": "2"})
    if container == "mov" and transparent:
        return Encoder("prores_ks", "yuva444p10le", {"profile": "4444", "qscale": "4"})
    if container == "webm" or (container == "matroska" and transparent):
        settings = {"crf": "26", "deadline": "realtime", "cpu-used": "8", "row-mt": "1"}
        return Encoder("libvpx-vp9", "yuva420p" if transparent else "yuv420p", settings)
    # H.264 has no odd sizes with halved chroma.
    even = not (size[0] % 2 or size[1] % 2)
    if even and not live and (hardware := _hardware(size)):
        return hardware
    settings = {"preset": "superfast", "crf": "20"} | ({"tune": "zerolatency"} if live else {})
    return Encoder("libx264", "yuv420p" if even else "yuv444p", settings)


@cache
def _hardware(size: Size) -> Encoder | None:
    """The first that opens at this size. Being compiled in says nothing of the machine."""
    for encoder in _HARDWARE:
        if encoder.name in av.codecs_available:
            context = av.CodecContext.create(encoder.name, "w")
            assert isinstance(context, av.VideoCodecContext)
            context.width, context.height = size
            context.pix_fmt, context.time_base = encoder.pixel_format, Fraction(1, 30)
            context.options = dict(encoder.options)
            try:
                context.open()
            except av.FFmpegError:
                continue
            return encoder
    return None
