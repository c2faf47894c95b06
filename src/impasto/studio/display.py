"""Pictures and clips in forms that every browser can show."""

import base64
from pathlib import Path

import flask
from PIL import Image

import impasto
from impasto.media.formats import WRITABLE
from impasto.media.writing import encode
from impasto.progress import Report

PLAYER_SIDE = 1280
"""The longer side of a clip that is converted for the player."""


def encode_for_browser(image: Image.Image) -> tuple[bytes, str]:
    """The bytes and media type of a JPEG, or of a PNG if the image has transparency."""
    if image.mode == "RGBA":
        return encode(image, WRITABLE[".png"]), "image/png"
    return encode(image, WRITABLE[".jpg"]), "image/jpeg"


def image_response(image: Image.Image) -> flask.Response:
    content, media_type = encode_for_browser(image)
    return flask.Response(content, mimetype=media_type)


def data_url(image: Image.Image) -> str:
    content, media_type = encode_for_browser(image)
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def playable_clip(clip: Path, codec: str | None, copy: Path, report: Report) -> Path:
    """Return `clip` if browsers play it. Otherwise convert it to an MP4, and return `copy`."""
    width, height = impasto.open_image(clip).size
    # H.264 with an odd side has 4:4:4 chroma, which many players lack.
    is_even = width % 2 == 0 and height % 2 == 0
    is_common = (clip.suffix.lower(), codec) in {(".mp4", None), (".mp4", "h264"), (".webm", None)}
    if is_even and is_common:
        return clip
    # At strength 0 a painter copies the frames, and with a size it makes their sides even.
    side = min(max(width, height), PLAYER_SIDE)
    converter = impasto.Painter(strength=0, size=side, steady=False, faces=False, device="cpu")
    converter.paint_file(clip, copy, report=report)
    return copy
