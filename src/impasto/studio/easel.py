"""One visitor's work: their picture, its mask, and what is painted from them."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image, ImageOps

import impasto
from impasto.studio.choices import Choices, command_line
from impasto.studio.options import StudioOptions

PREVIEW_PIXELS = impasto.PaintOptions.CANVAS_PIXELS
"""So that the preview is the painting itself, without its fine surface."""
THUMBNAIL_SIDE = 288
REPORT_SECONDS = 1
"""Each report redraws the page, which takes time from the painting on the same computer."""


class Easel:
    """Its files have names that cannot be guessed, and go when it does."""

    def __init__(self, source: Path, options: StudioOptions, root: Path) -> None:
        self.source, self.options = source, options
        self.photo, self.is_clip = impasto.open_image(source), impasto.is_clip(source)
        shrink = min((PREVIEW_PIXELS / self.photo.width / self.photo.height) ** 0.5, 1)
        self.small = self.photo.copy()
        self.small.thumbnail((max(shrink * max(self.photo.size), 1),) * 2)
        self.scratch = TemporaryDirectory(secrets.token_hex(16), dir=root)
        self.found: Image.Image | None = None
        self.corrected: Path | None = None
        self.stopping = False

    def thumbnails(self) -> list[tuple[str, str]]:
        tiny = self.small.copy()
        tiny.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        names = impasto.artists(self.options.model)
        return [(self.shown(self._painter(artist=name)(tiny)), name) for name in names]

    def mask(self) -> Image.Image:
        """As the visitor corrected it, or else as it was found. Its size is the preview's."""
        if self.corrected:
            return impasto.open_image(self.corrected).convert("L")
        if self.found is None:
            found = impasto.importance(self.photo, **self.options.for_networks())
            self.found = found.resize(self.small.size)
        return self.found

    def correct(self, brushed: Image.Image, protect: bool) -> None:
        mask = self.mask().copy()
        mask.paste(255 * protect, mask=brushed.resize(mask.size))
        self.corrected = self._new_file(f"{self.source.stem}.mask.png")
        mask.save(self.corrected)

    def preview(self, choices: Choices) -> tuple[tuple[str, str], str]:
        """Before and after, and how that differs from the full result."""
        before, mask = self.small, self.mask() if choices.needs_subject else None
        if choices.like:
            return (self.shown(before),) * 2, "Painting like a picture has no preview: press Paint."
        style, size = choices.style(), choices.output(self.is_clip).get("size")
        result = impasto.PaintOptions(size=size, brush=style.get("brush", "auto"))
        if result.print_inches:
            painter = self._painter(mask=mask, size=size, **style)
            before, after = (
                each.preview(self.photo, max(self.small.size))
                for each in (painter.varied(strength=0), painter)
            )
            return (self.shown(before), self.shown(after)), ""
        # Pixels of the preview for each of the result, and the brush that this makes.
        result_size = result.result_size(self.photo.size)
        scale = max(before.size) / max(result_size)
        brush, note = result.brush_for(result_size) * scale, ""
        finest = (before.width * before.height / PREVIEW_PIXELS) ** 0.5
        lowest, highest = impasto.PaintOptions.RANGES["brush"]
        if brush < 0.98 * finest:
            if choices.zoom:
                share = brush / finest
                before = _middle(self.photo, share, before.size)
                mask = mask and _middle(mask, share, before.size)
                note = "The middle of the picture, with strokes as they will be."
            else:
                note = (
                    f"At full size the strokes will be finer than here, unless the brush is "
                    f"{finest / scale:.1f}. Zoom shows them as they will be."
                )
        style["brush"] = min(max(brush, finest, lowest), highest)
        return (self.shown(before), self.shown(self._painter(mask=mask, **style)(before))), note

    def command(self, choices: Choices) -> str:
        model = None if choices.like else self.options.model
        return command_line(self.source, self._full_options(choices), model)

    def paint(self, choices: Choices, report: Callable[[float, str], object]) -> list[Path]:
        """The result, or what there is of it after a stop, and the mask that the command names."""

        reported = time.monotonic()

        def report_or_stop(share: float, note: str = "", /) -> None:
            nonlocal reported
            if self.stopping:
                raise KeyboardInterrupt
            if time.monotonic() - reported > REPORT_SECONDS:
                reported = time.monotonic()
                report(share, note)

        self.stopping, options = False, self._full_options(choices)
        painter = self._painter(**options)
        suffix = impasto.result_suffix(self.source, painter.options.codec)
        target = self._new_file(f"{self.source.stem}.{painter.label}{suffix}")
        with suppress(KeyboardInterrupt):
            painter.paint_file(self.source, target, report=report_or_stop)
        results = list(target.parent.iterdir())
        return results + ([options["mask"]] if results and "mask" in options else [])

    def shown(self, image: Image.Image) -> str:
        """A file for the page. Gradio's own JPEG would smear the strokes."""
        path = self._new_file("preview.png" if image.mode == "RGBA" else "preview.jpg")
        image.save(path, quality=92, subsampling=0, compress_level=1)
        return str(path)

    def shown_beside(self, result: Path) -> tuple[str, str]:
        painted = impasto.open_image(result)
        painted.thumbnail((2 * max(self.small.size),) * 2)
        return self.shown(ImageOps.fit(self.photo, painted.size)), self.shown(painted)

    def _full_options(self, choices: Choices) -> dict[str, Any]:
        options = choices.style() | choices.output(self.is_clip)
        if choices.needs_subject and self.corrected:
            return options | {"mask": self.corrected}
        if choices.needs_subject:
            return options | {"subject": impasto.MaskOptions.method}
        return options | ({"subject": "none"} if choices.like else {})

    def _painter(self, **options: Any) -> impasto.Painter:
        model = None if "like" in options else self.options.model
        return impasto.Painter(model=model, **self.options.for_networks(), **options)

    def _new_file(self, name: str) -> Path:
        folder = Path(self.scratch.name, secrets.token_hex(4))
        folder.mkdir()
        return folder / name


def _middle(image: Image.Image, share: float, size: tuple[int, int]) -> Image.Image:
    return ImageOps.fit(image, size, bleed=(1 - share) / 2)
