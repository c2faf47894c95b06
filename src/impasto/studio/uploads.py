"""The files that a visitor has opened."""

import os
import secrets
import shutil
from pathlib import Path
from typing import IO, Literal

import impasto
from impasto.errors import ImpastoError, errors_about
from impasto.media.images import read_picture
from impasto.options import NetworkOptions
from impasto.studio.subject import Subject

Origin = Literal["file", "unsaved"] | Path
"""A file of the visitor's, a snapshot or paste that they have no file of, or a sample's path."""


class Upload:
    """A photo or clip, under its own name in a new folder of `root`. It never changes.

    A file that cannot be read raises `ImpastoError`, and leaves nothing behind.
    """

    def __init__(
        self,
        name: str,
        content: IO[bytes],
        root: Path,
        options: NetworkOptions,
        origin: Origin = "file",
    ) -> None:
        if Path(name).name != name or name in ("", "..") or "\0" in name:
            raise ImpastoError(f"{name!r} is not a file's name")
        self.id = secrets.token_hex(16)
        self.path = root / self.id / name
        self.origin = origin
        try:
            with errors_about(name):
                self.path.parent.mkdir()
                with self.path.open("xb") as file:
                    shutil.copyfileobj(content, file)
                self.is_clip = impasto.is_clip(self.path)
                # Of a clip, this is the first frame.
                self.picture = read_picture(impasto.open_image(self.path))
        except Exception:
            self.delete()
            raise
        self.subject = Subject(self.picture, options)

    @property
    def name(self) -> str:
        return self.path.name

    def copy_to(self, target: Path) -> Path:
        """Make a copy that outlives this upload, and return its path. A hard link costs no room."""
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(self.path, target)
        except OSError:
            shutil.copyfile(self.path, target)
        return target

    def delete(self) -> None:
        shutil.rmtree(self.path.parent, ignore_errors=True)
