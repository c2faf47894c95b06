"""`paint` and `Painter`: the library's way in, which every interface calls."""

import copy
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, overload

import numpy as np
from PIL import Image
from torch import Tensor

from impasto.devices import exclusive
from impasto.errors import ImpastoError, Interrupted, check_range
from impasto.media.batches import as_batch, tensor_to_pictures
from impasto.media.files import refuse_input
from impasto.media.formats import MAX_SIDE
from impasto.media.images import read_mask_bytes, read_picture, to_source_type
from impasto.media.inputs import is_clip
from impasto.media.picture import ImageSource
from impasto.media.sequences import files_of
from impasto.modelfile import BUNDLED
from impasto.painting.like.paintings import Paintings, read_paintings
from impasto.painting.options import PaintOptions
from impasto.painting.pipeline import Pipeline
from impasto.painting.stills import paint_still_file
from impasto.progress import Report, ignore

Artist = str | Sequence[str] | Mapping[str, float]
Mask = ImageSource | Tensor
GivesImage = str | PathLike[str] | Image.Image | BinaryIO


class Painter:
    """Paints any number of pictures with one set of options, which are `PaintOptions`' fields.

    `artist` is a name, a list such as ["monet:0.7", "munch:0.3"], or a dict of weights. In its
    place `like` is a painting, or a list of paintings or of (painting, weight) pairs. `mask` is
    white on the subject. For a clip it may be a clip or an image sequence too.
    """

    def __init__(
        self,
        artist: Artist | None = None,
        *,
        like: Paintings | None = None,
        mask: Mask | None = None,
        **options: Any,
    ) -> None:
        self.paintings = [] if like is None else read_paintings(like)
        self.mask: np.ndarray | None = None
        self.matte: Path | None = None
        """The clip or image sequence that gives a mask for each frame."""
        sources = [options.get("model") or BUNDLED, *(each.source for each in self.paintings)]
        self.inputs = [Path(source) for source in sources if isinstance(source, str | PathLike)]
        """The files that the painter itself reads, which no result may replace."""
        self._configure(artist, mask, options)

    def _configure(self, artist: Artist | None, mask: Mask | None, options: dict[str, Any]) -> None:
        if isinstance(artist, Mapping):
            artist = [f"{name}:{weight}" for name, weight in artist.items()]
        if artist:
            options["artist"] = artist
        self.options = PaintOptions(**options)
        if isinstance(mask, str | PathLike):
            self.inputs = [*self.inputs, *files_of(Path(mask))]
        if isinstance(mask, str | PathLike) and is_clip(mask):
            self.mask = None
            self.matte = Path(mask)
        elif mask is not None:
            self.mask = read_mask_bytes(_mask_array(mask) if isinstance(mask, Tensor) else mask)
            self.matte = None
        masked = self.mask is not None or self.matte is not None
        self.pipeline = Pipeline(self.options, self.paintings, masked)

    def varied(
        self, artist: Artist | None = None, *, mask: Mask | None = None, **options: Any
    ) -> Painter:
        """A copy of this painter with the given changes. The two share their loaded networks."""
        if artist is None and mask is None and not options:
            return self
        painter = copy.copy(self)
        painter._configure(artist, mask, self.options.given() | options)
        return painter

    @property
    def label(self) -> str:
        """A short name of the style, fit for a file's name."""
        return self.pipeline.method.label

    @overload
    def __call__[Same: (np.ndarray, Tensor, bytes)](
        self, image: Same, *, report: Report = ..., **changes: Any
    ) -> Same: ...
    @overload
    def __call__(
        self, image: GivesImage, *, report: Report = ..., **changes: Any
    ) -> Image.Image: ...
    def __call__(self, image: Any, *, report: Report = ignore, **changes: Any) -> Any:
        """Paint one picture. `changes`, such as artist, keep, mask or seed, hold for this call.

        An array or tensor gives one of its own kind, and a file's bytes give a file's bytes.
        A path, file object or PIL image gives a PIL image.
        """
        painter = self.varied(**changes)
        if isinstance(image, Tensor):
            return painter._paint_batch(image, report)
        if isinstance(image, bytes | bytearray | memoryview):
            result = io.BytesIO()
            painter.paint_file(io.BytesIO(image), result, report=report)
            return result.getvalue()
        try:
            picture = painter.pipeline.paint_picture(
                read_picture(image), painter.still_mask, report
            )
        except Interrupted as stop:
            raise Interrupted(to_source_type(stop.so_far, image)) from None
        return to_source_type(picture, image)

    def preview(self, image: ImageSource, side: int, *, report: Report = ignore) -> Image.Image:
        """The full-size result as it looks with its longer side at `side`, in less time."""
        check_range("side", side, 1, MAX_SIDE)
        picture = read_picture(image)
        return self.pipeline.paint_picture(picture, self.still_mask, report, side).to_pil()

    def stream(self, frames: Iterable[ImageSource]) -> Iterator[Any]:
        """Paint a video's frames steadily. Each is yielded in its own type, with no delay."""
        # Video is imported when first used, as PyAV would slow every photo's start.
        from impasto.painting.video.frames import paint_stream

        return paint_stream(self.pipeline, frames, self.still_mask)

    def paint_file(
        self,
        source: str | PathLike[str] | BinaryIO,
        target: str | PathLike[str] | BinaryIO,
        *,
        start: float = 0,
        duration: float | None = None,
        force: bool = False,
        report: Report = ignore,
    ) -> None:
        """Paint a photo, clip or image sequence into a file, whose suffix gives its format.

        For a photo, either may be a file object. One that is written gets the source's format.
        `start` and `duration` are seconds of a clip. After Ctrl-C, what is finished is saved.
        """
        source = Path(source) if isinstance(source, str | PathLike) else source
        target = Path(target) if isinstance(target, str | PathLike) else target
        refuse_input(_files_of(target), *self.inputs, *_files_of(source))
        if not (isinstance(source, Path) and is_clip(source)):
            paint_still_file(self.pipeline, self.still_mask, source, target, force, report)
            return
        if not isinstance(target, Path):
            raise ImpastoError("a clip is written to a file; impasto live writes to a pipe", source)
        from impasto.media.video.clip import Excerpt
        from impasto.painting.video.files import paint_clip_file

        excerpt = Excerpt(start, duration, self.options.frame_side, self.options.fps)
        paint_clip_file(
            self.pipeline, self.mask, self.matte, source, target, excerpt, force, report
        )

    @property
    def still_mask(self) -> np.ndarray | None:
        """The mask for a single picture. A matte raises `ImpastoError`."""
        if self.matte:
            raise ImpastoError("a mask that moves goes with a clip's file", self.matte)
        return self.mask

    def _paint_batch(self, batch: Tensor, report: Report) -> Tensor:
        with exclusive(self.pipeline.device):
            photos = tensor_to_pictures(batch).to(self.pipeline.device)
            painted: list[Tensor] = []

            def report_all(share: float, note: str = "", /) -> None:
                report((len(painted) + share) / len(photos), note)

            for photo in photos:
                painted.append(self.pipeline.paint(photo, None, self.still_mask, report_all)[0])
            return as_batch(painted, batch)


def _mask_array(mask: Tensor) -> np.ndarray:
    values = mask.detach().cpu().reshape(mask.shape[-2:])
    # NumPy has no bfloat16.
    return (values.float() if values.is_floating_point() else values).numpy()


def _files_of(place: Path | BinaryIO) -> Sequence[Path | BinaryIO]:
    """The files of an image sequence, or else the one that is given."""
    return files_of(place) if isinstance(place, Path) else [place]


@overload
def paint[Same: (np.ndarray, Tensor, bytes)](
    image: Same, artist: Artist | None = ..., **options: Any
) -> Same: ...
@overload
def paint(image: GivesImage, artist: Artist | None = ..., **options: Any) -> Image.Image: ...
def paint(
    image: Any, artist: Artist | None = None, *, report: Report = ignore, **options: Any
) -> Any:
    """Paint one picture: short for `Painter(artist, **options)(image)`. Models stay loaded."""
    return Painter(artist, **options)(image, report=report)
