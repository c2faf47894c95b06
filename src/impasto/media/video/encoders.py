"""Which encoder writes each container, and how."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import av

from impasto.errors import ImpastoError
from impasto.media.formats import ANIMATION_CONTAINERS, CLIP_CONTAINERS, CODEC_SUFFIXES, Codec
from impasto.media.sizes import Size

DEFAULT_QUALITY = 75
DEFAULT_WEBP_QUALITY = 85
MIN_SIZES = {"dnxhr": (256, 120), "av1": (64, 64), "hevc": (16, 16)}


@dataclass(frozen=True)
class Encoder:
    name: str
    pixel_format: str
    options: dict[str, str]
    tag: str | None = None
    """The FourCC by which an MP4 or MOV names the codec, if FFmpeg's default will not do."""

    @property
    def has_alpha(self) -> bool:
        return self.pixel_format.startswith(("yuva", "rgba", "bgra", "pal8"))


_HARDWARE_ENCODERS = (
    Encoder("h264_nvenc", "yuv420p", {"preset": "p3", "rc": "vbr", "cq": "22"}),
    Encoder(
        "h264_videotoolbox", "yuv420p", {"flags": "+qscale+global_header", "global_quality": "7670"}
    ),
    Encoder("h264_qsv", "nv12", {"global_quality": "22"}),
    Encoder("h264_amf", "yuv420p", {"rc": "cqp", "qp_i": "20", "qp_p": "22"}),
)


def choose_encoder(
    container: str,
    size: Size,
    *,
    live: bool,
    transparent: bool,
    codec: Codec | None,
    quality: int | None,
) -> Encoder:
    """Return the encoder for a clip, or raise if `codec` does not suit its container or size.

    H.264 uses a hardware encoder if one opens, unless the clip is live, has an odd side or is given
    a `quality`.
    """
    if codec:
        _check_codec(codec, container, size)
    if container in ANIMATION_CONTAINERS.values():
        return _animation_encoder(container, quality or DEFAULT_WEBP_QUALITY)
    default_codecs: dict[str, Codec] = {"webm": "vp9"}
    if transparent:
        default_codecs |= {"mov": "prores", "matroska": "vp9"}
    codec = codec or default_codecs.get(container, "h264")
    even = not (size[0] % 2 or size[1] % 2)
    if codec == "h264" and even and not (live or quality) and (hardware := _hardware_encoder(size)):
        return hardware
    return _software_encoder(codec, quality or DEFAULT_QUALITY, even, live, transparent)


def _check_codec(codec: Codec, container: str, size: Size) -> None:
    suffixes = CODEC_SUFFIXES[codec]
    if container not in (CLIP_CONTAINERS[suffix] for suffix in suffixes):
        raise ImpastoError(f"{codec} is written as {' or '.join(suffixes)}")
    width, height = MIN_SIZES.get(codec, (1, 1))
    if size[0] < width or size[1] < height:
        raise ImpastoError(f"{codec} needs frames of at least {width}x{height}")


def _animation_encoder(container: str, quality: int) -> Encoder:
    return {
        "gif": Encoder("gif", "pal8", {}),
        "apng": Encoder("apng", "rgba", {"compression_level": "1"}),
        "webp": Encoder(
            "libwebp_anim", "bgra", {"quality": str(quality), "compression_level": "2"}
        ),
    }[container]


def _software_encoder(codec: Codec, quality: int, even: bool, live: bool, alpha: bool) -> Encoder:
    def crf(worst: int, best: int) -> str:
        """Map the quality, 0..100, linearly to an encoder's constant rate factor."""
        return str(round(worst + (best - worst) * quality / 100))

    def profile_for_quality(*names: str) -> str:
        """Pick one of five profiles, each of which covers 20 points of quality."""
        return names[min(quality // 20, 4)]

    # H.264 and HEVC cannot store an odd width or height with 4:2:0 chroma.
    chroma = "yuv420p" if even else "yuv444p"
    tuning = {"tune": "zerolatency"} if live else {}
    match codec:
        case "h264":
            return Encoder("libx264", chroma, {"preset": "superfast", "crf": crf(50, 10), **tuning})
        case "hevc":
            settings = {"preset": "ultrafast", "crf": crf(51, 11), "x265-params": "log-level=none"}
            # Apple's players take only this tag.
            return Encoder("libx265", chroma, settings | tuning, tag="hvc1")
        case "av1":
            return Encoder("libsvtav1", "yuv420p", {"preset": "11", "crf": crf(63, 14)})
        case "vp9":
            settings = {"crf": crf(63, 14), "deadline": "realtime", "cpu-used": "8", "row-mt": "1"}
            return Encoder("libvpx-vp9", "yuva420p" if alpha else "yuv420p", settings)
        case "prores" if alpha or not even:
            # The quicker encoder takes no odd width.
            return Encoder(
                "prores_aw" if even else "prores_ks",
                "yuva444p10le" if alpha else "yuv444p10le",
                {"profile": "4"},
            )
        case "prores":
            # Proxy, LT, 422 and HQ.
            return Encoder(
                "prores_aw",
                "yuv422p10le",
                {"profile": profile_for_quality("0", "1", "2", "3", "3")},
            )
        case "dnxhr":
            profile = profile_for_quality("lb", "lb", "sq", "hq", "hqx")
            depth = "yuv422p10le" if profile == "hqx" else "yuv422p"
            return Encoder("dnxhd", depth, {"profile": f"dnxhr_{profile}"})
        case "ffv1":
            return Encoder("ffv1", "bgra" if alpha else "bgr0", {"level": "3"})


@cache
def _hardware_encoder(size: Size) -> Encoder | None:
    """Return the first hardware encoder that opens at this size, or None.

    Each is tried, because FFmpeg lists an encoder even if the machine lacks its hardware.
    """
    for encoder in _HARDWARE_ENCODERS:
        if encoder.name in av.codecs_available:
            context = av.CodecContext.create(encoder.name, "w")
            assert isinstance(context, av.VideoCodecContext)
            context.width, context.height = size
            context.pix_fmt = encoder.pixel_format
            context.time_base = Fraction(1, 30)
            context.options = dict(encoder.options)
            try:
                context.open()
            except av.FFmpegError:
                continue
            return encoder
    return None
