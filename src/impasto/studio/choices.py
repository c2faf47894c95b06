"""The page's controls as the library's options, and as the command that does the same."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import impasto


@dataclass(frozen=True)
class Choices:
    """An empty control gives None, 0 or "", each of which stands for the option's default."""

    artist: str
    second: str | None = None
    share: float = 0.5
    """Of the second artist."""
    like: str | None = None
    keep: float = impasto.PaintOptions.keep
    strength: float = impasto.PaintOptions.strength
    brush: float | None = None
    keep_colors: bool = False
    faces: bool = True
    protecting: bool = False
    protect: float = impasto.PaintOptions.protect
    subject_colors: bool = False
    only: str | None = None
    size: float | None = None
    print_size: str | None = None
    dpi: float | None = None
    quality: float | None = None
    codec: str | None = None
    fps: float | None = None
    fade_from: float | None = None
    fade_to: float | None = None
    zoom: bool = False

    @property
    def needs_subject(self) -> bool:
        return self.protecting or self.subject_colors or bool(self.only)

    def style(self) -> dict[str, Any]:
        """The options that say how to paint."""
        artists = [self.artist]
        if self.second:
            artists = [f"{self.artist}:{1 - self.share:.4g}", f"{self.second}:{self.share:.4g}"]
        finest, _ = impasto.PaintOptions.RANGES["brush"]
        options = {
            **({"like": Path(self.like)} if self.like else {"artist": artists}),
            "keep": self.keep,
            "strength": self.strength,
            "brush": max(self.brush, finest) if self.brush else "auto",
            "keep_colors": self.keep_colors,
            "faces": self.faces,
            **({"protect": self.protect} if self.needs_subject else {}),
            "subject_colors": self.subject_colors,
            "only": self.only or None,
        }
        return _without_defaults(options)

    def output(self, is_clip: bool) -> dict[str, Any]:
        """The options that say what file to make."""
        size = round(self.size) if self.size else None
        options: dict[str, Any] = {"size": size, "quality": self.quality or None}
        if is_clip:
            fade = self.fade_from or 0, self.fade_to or 0
            options |= {"codec": self.codec or None, "fps": self.fps or None}
            options["fade"] = fade if any(fade) else None
        else:
            options |= {"size": (self.print_size or "").strip() or size, "dpi": self.dpi or None}
        return _without_defaults(options)


def _without_defaults(options: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in options.items() if v != getattr(impasto.PaintOptions, k, None)}


def command_line(source: Path, options: dict[str, Any], model: Path | None) -> str:
    """Uploaded files go by their names alone."""
    words = ["impasto", "paint", _name(source), *(["--model", str(model)] if model else [])]
    for option, value in options.items():
        flag = option.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, tuple):
            words += [f"--{flag}", *map(str, value)]
        else:
            for item in value if isinstance(value, list) else [value]:
                words += [f"--{flag}", _name(item) if isinstance(item, Path) else str(item)]
    return shlex.join(words)


def _name(path: Path) -> str:
    return f"./{path.name}" if path.name.startswith("-") else path.name
