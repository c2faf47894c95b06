"""The subject of an uploaded picture: searched for once, and corrected with a brush."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from impasto.devices import choose_device, exclusive
from impasto.errors import ImpastoError, check_range
from impasto.masks.options import MaskOptions
from impasto.masks.subject import SubjectFinder
from impasto.media.picture import Picture
from impasto.media.sizes import fit
from impasto.options import NetworkOptions
from impasto.painting.painter import Painter
from impasto.progress import Report
from impasto.studio.tasks import Progress, SharedTask

MASK_SIDE = 1024
"""The longer side of a mask. The library's own masks have less detail than this."""


@dataclass(frozen=True)
class Stroke:
    """One stroke of the brush on a mask."""

    protect: bool
    """Whether it adds to the subject or takes from it."""
    radius: float
    """As a share of the picture's longer side."""
    points: tuple[tuple[float, float], ...]
    """Across and down, as shares of the picture's width and height."""

    @classmethod
    def from_json(cls, stroke: Any) -> Stroke:
        try:
            radius = float(stroke["radius"])
            points = tuple((float(across), float(down)) for across, down in stroke["points"])
            protect = bool(stroke["protect"])
        except KeyError, TypeError, ValueError:
            raise ImpastoError("a stroke has protect, a radius and points") from None
        check_range("a stroke's radius", radius, 0, 1)
        for point in points:
            for coordinate in point:
                check_range("a stroke's point", coordinate, 0, 1)
        return cls(protect, radius, points)

    def draw_on(self, mask: Image.Image) -> None:
        draw = ImageDraw.Draw(mask)
        level = 255 if self.protect else 0
        radius = self.radius * max(mask.size)
        points = [(across * mask.width, down * mask.height) for across, down in self.points]
        draw.line(points, level, width=round(2 * radius))
        for point in points:
            draw.circle(point, radius, level)


class Subject:
    """Remembers the search for one picture's subject, by the default method.

    The other methods may be called once `poll_search` has returned None.
    """

    def __init__(self, picture: Picture, options: NetworkOptions) -> None:
        self._picture = picture
        self._options = MaskOptions(**options.for_networks())
        self._found: np.ndarray | None = None
        self._search = SharedTask(self._find)

    def poll_search(self) -> Progress | None:
        """Start the search if need be. Give its progress, or None once it is done."""
        return self._search.poll()

    def mask(self, strokes: Sequence[Stroke] = ()) -> Image.Image:
        """A grey image in the picture's shape: the found subject with `strokes` drawn on it."""
        if self._found is None:
            raise ImpastoError("the subject has not been found yet")
        size = fit(self._picture.size, min(max(self._picture.size), MASK_SIDE))
        levels = np.rint(self._found * 255).astype(np.uint8)
        mask = Image.fromarray(levels).resize(size, Image.Resampling.BILINEAR)
        for stroke in strokes:
            stroke.draw_on(mask)
        return mask

    def lend_to(self, painter: Painter) -> None:
        """Spare `painter` its own search in this picture. It still searches other pages or frames.

        Passing `mask` to it would not do: a found subject gets a finer edge than a user's mask.
        """
        protection = painter.pipeline.protection
        search = protection.finder
        found = self._found
        if search is None or found is None:
            return

        def cached_search(picture: Picture) -> np.ndarray:
            is_known = np.array_equal(picture.rgb, self._picture.rgb)
            return found if is_known else search(picture)

        protection.finder = cached_search  # type: ignore[assignment]

    def _find(self, report: Report) -> None:
        report(0, "Looking for the subject")
        finder = SubjectFinder(self._options)
        with exclusive(choose_device(self._options.device)):
            self._found = finder(self._picture)
