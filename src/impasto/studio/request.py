"""What to paint and how: everything that a preview, a job or a command line is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import impasto
from impasto.errors import ImpastoError
from impasto.masks.options import MaskOptions
from impasto.media.files import with_ending
from impasto.names import slug
from impasto.painting.blend import LIKE_LABEL, split_weight
from impasto.painting.options import PaintOptions
from impasto.studio.downloads import LIKE_NETWORKS, SUBJECT_NETWORKS, poll_download
from impasto.studio.options import StudioOptions
from impasto.studio.subject import Stroke
from impasto.studio.tasks import Progress
from impasto.studio.uploads import Upload

SERVER_ONLY = ("model", "weights", "device", "precision", "vgg")
"""These name files, hardware or downloads, so they are for whoever starts the studio."""
MAX_LABEL_LENGTH = 50


@dataclass(frozen=True, kw_only=True)
class RequestOptions(PaintOptions):
    """The options that a visitor may give."""

    start: float = 0
    """Begin a clip at this second."""
    duration: float | None = None
    """Paint only this many seconds of a clip."""
    format: str | None = None
    """The result's suffix, such as jpg. Without it, the input decides."""

    @classmethod
    def from_visitor(cls, given: Mapping[str, Any]) -> RequestOptions:
        for name in SERVER_ONLY:
            if name in given:
                raise ImpastoError(f"{name} cannot be set in a request")
        options = cls(**given)
        if options.format is not None and not options.format.isalnum():
            raise ImpastoError(f"format is a suffix such as jpg, not {options.format!r}")
        return options


@dataclass(frozen=True, kw_only=True)
class PaintRequest:
    studio: StudioOptions
    options: RequestOptions
    source: Upload
    like: Upload | None = None
    mask: Upload | None = None
    strokes: tuple[Stroke, ...] = ()
    """Corrections to the found subject. With any, the corrected mask takes the search's place."""

    def __post_init__(self) -> None:
        if self.strokes and (self.source.is_clip or not self.searches):
            raise ImpastoError("strokes correct the subject that was found in a photo")
        if not self.source.is_clip:
            for name in (*PaintOptions.CLIPS_ONLY, "start", "duration"):
                if name in self.options.given():
                    raise ImpastoError(f"{name} is an option for clips", self.source.name)

    @property
    def searches(self) -> bool:
        """Whether this asks for the search whose result the source remembers."""
        return self.options.subject == MaskOptions.method

    def poll_subject(self) -> Progress | None:
        """Start what the subject needs. Give the progress, or None once nothing is left to do."""
        if not self.searches:
            return None
        return poll_download(SUBJECT_NETWORKS, self.studio) or self.source.subject.poll_search()

    def poll_like(self) -> Progress | None:
        """The same, for painting like a picture."""
        return poll_download(LIKE_NETWORKS, self.studio) if self.like else None

    def painter_options(self) -> dict[str, Any]:
        """The keyword arguments for a `Painter`, apart from `like` and `mask`."""
        known = {field.name for field in fields(PaintOptions)}
        options = {name: value for name, value in self.options.given().items() if name in known}
        if self.strokes:
            del options["subject"]
        if self.studio.model and not self.like:
            options["model"] = self.studio.model.absolute()
        for name, value in self.studio.for_networks().items():
            if value != getattr(PaintOptions, name):
                options[name] = value.absolute() if isinstance(value, Path) else value
        return options

    @property
    def result_name(self) -> str:
        """The source's stem, the style and the format, as in photo.monet.jpg."""
        if self.like:
            label = LIKE_LABEL + slug(self.like.path.stem)
        else:
            label = "+".join(slug(split_weight(artist)[0]) for artist in self.options.artist)
        if self.options.format:
            suffix = f".{self.options.format}"
        else:
            suffix = impasto.result_suffix(self.source.path, self.options.codec)
        return self._name_ending(f".{label[:MAX_LABEL_LENGTH] or 'painting'}{suffix}")

    @property
    def corrected_mask_name(self) -> str:
        return self._name_ending(".mask.png")

    @property
    def like_name(self) -> str:
        """The painting's own name, unless the source has the same one."""
        assert self.like is not None
        if self.like.name != self.source.name:
            return self.like.name
        return self._name_ending(f".style{self.like.path.suffix}")

    def _name_ending(self, ending: str) -> str:
        # With %d in it, the name of a file that is yet to be written means an image sequence.
        return with_ending(self.source.path, ending).name.replace("%", "_")
