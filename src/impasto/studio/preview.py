"""A request's painting at the size of a screen, quickly enough to follow a slider."""

import math
from dataclasses import dataclass
from typing import Any

from PIL import Image, ImageOps

from impasto.media.picture import Picture
from impasto.media.sizes import Size, scaled
from impasto.painting.options import PaintOptions
from impasto.painting.painter import Painter
from impasto.studio.request import PaintRequest

PREVIEW_SIDE = 1280
MAX_CANVAS_PIXELS = 2 * PaintOptions.CANVAS_PIXELS
"""A preview's time grows with its canvas. This allows twice that of the automatic brush."""


@dataclass(frozen=True)
class Preview:
    after: Image.Image
    before: Image.Image | None = None
    """The same part of the photo, if `after` does not show all of it."""
    note: str = ""
    """How the full result will differ."""
    can_zoom: bool = False


def paint_preview(request: PaintRequest, zoom: bool) -> Preview:
    """Paint a photo, or a clip's first frame. `request.poll_subject` must have returned None.

    If the brush is too fine for a quick preview, this takes a broader one. With `zoom` it keeps
    the brush, and paints only the middle of the picture.
    """
    picture = request.source.picture
    result_size = request.options.result_size(picture.size)
    side = min(max(result_size), PREVIEW_SIDE)
    if request.like:
        photo = _paint(request, picture, side, strength=0, steps=None)
        return Preview(photo, photo, "Painting like a picture has no preview. Press Paint.")

    brush = request.options.brush
    finest_brush = math.sqrt(math.prod(result_size) / MAX_CANVAS_PIXELS)
    if brush != "auto" and brush < finest_brush and zoom:
        return _paint_middle(request, result_size, brush / finest_brush)
    before = _paint(request, picture, side, strength=0) if request.options.print_inches else None
    if brush == "auto" or brush >= finest_brush:
        return Preview(_paint(request, picture, side), before)

    _, broadest_brush = PaintOptions.RANGES["brush"]
    quick_brush = finest_brush if finest_brush <= broadest_brush else "auto"
    after = _paint(request, picture, side, brush=quick_brush)
    note = "At full size the strokes will be finer than here. Zoom shows them as they will be."
    return Preview(after, before, note, can_zoom=True)


def _paint_middle(request: PaintRequest, result_size: Size, share: float) -> Preview:
    """Paint the middle of the picture: this `share` of the result's width and height."""
    size = scaled(result_size, share)

    def middle(image: Image.Image) -> Image.Image:
        return ImageOps.fit(image, size, bleed=(1 - share) / 2)

    before = middle(request.source.picture.to_pil())
    changes: dict[str, Any] = {"size": None}
    if request.searches:
        changes["subject"] = None
        changes["mask"] = middle(request.source.subject.mask(request.strokes))
    side = min(max(size), PREVIEW_SIDE)
    after = _paint(request, before, side, **changes)
    note = "The middle of the picture, with the strokes as they will be."
    return Preview(after, before.resize(after.size), note, can_zoom=True)


def _paint(
    request: PaintRequest, image: Picture | Image.Image, side: int, **changes: Any
) -> Image.Image:
    """Paint `image` with the request's options, but for `changes`. None removes an option."""
    options = request.painter_options() | changes
    if request.strokes and "mask" not in options:
        options["mask"] = request.source.subject.mask(request.strokes)
    painter = Painter(**{name: value for name, value in options.items() if value is not None})
    if request.searches:
        request.source.subject.lend_to(painter)
    return painter.preview(image.to_array() if isinstance(image, Picture) else image, side)
