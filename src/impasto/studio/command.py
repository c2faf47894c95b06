"""The command line that paints the same file as a request."""

import shlex
from pathlib import Path

from impasto.studio.request import PaintRequest


def command_line(request: PaintRequest) -> str:
    """A browser does not tell where a file came from, so uploads go by their names alone."""
    source = request.source
    path = str(source.origin) if isinstance(source.origin, Path) else _file_argument(source.name)
    words = ["impasto", "paint", path]
    if request.like:
        words += ["--like", _file_argument(request.like_name)]
    if request.strokes:
        words += ["--mask", _file_argument(request.corrected_mask_name)]

    options = request.painter_options()
    for name in ("start", "duration"):
        if name in request.options.given():
            options[name] = getattr(request.options, name)
    for name, value in options.items():
        words += _option_words(name, value)
    words += ["-o", _file_argument(request.result_name)]
    return shlex.join(words)


def _option_words(name: str, value: object) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    if not isinstance(value, tuple):
        return [f"--{flag}", _as_text(value)]
    if name == "artist":
        return [word for artist in value for word in (f"--{flag}", artist)]
    return [f"--{flag}", *map(_as_text, value)]


def _as_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _file_argument(name: str) -> str:
    """Keep a name that starts with a hyphen from being read as an option."""
    return f"./{name}" if name.startswith("-") else name
