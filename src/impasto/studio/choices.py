"""The page's controls as the library's options, and as the command that does the same."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import impasto


@dataclass(frozen=True)
class Choices:
    artist: str
    second: str | None
    share: float
    """Of the second artist."""
    like: str | None
    keep: float
    brush: float
    """0 stands for auto."""
    keep_colors: bool
    faces: bool
    size: float | None
    protect: bool
    zoom: bool

    def style(self) -> dict[str, Any]:
        """The options that say how to paint."""
        finest, _ = impasto.PaintOptions.RANGES["brush"]
        options = {
            "keep": self.keep,
            "brush": max(self.brush, finest) if self.brush else "auto",
            "keep_colors": self.keep_colors,
            "faces": self.faces,
        }
        if self.like:
            return {"like": Path(self.like), **options}
        artists = [self.artist]
        if self.second:
            artists = [f"{self.artist}:{1 - self.share:.4g}", f"{self.second}:{self.share:.4g}"]
        return {"artist": artists, **options}


def command_line(source: Path, options: dict[str, Any], model: Path | None) -> str:
    """Uploaded files go by their names alone, and defaults are left out."""
    words = ["impasto", "paint", _name(source), *(["--model", str(model)] if model else [])]
    for option, value in options.items():
        if value == getattr(impasto.PaintOptions, option, None):
            continue
        flag = option.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            for item in value if isinstance(value, list) else [value]:
                words += [f"--{flag}", _name(item) if isinstance(item, Path) else str(item)]
    return shlex.join(words)


def _name(path: Path) -> str:
    return f"./{path.name}" if path.name.startswith("-") else path.name
