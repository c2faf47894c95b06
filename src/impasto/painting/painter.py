"""`paint` and `Painter`: the library's way in, which every interface calls."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from PIL import Image
from torch import Tensor

from impasto.errors import NOTICES, ImpastoError, Interrupted, naming
from impasto.media.files import refuse_input, written_atomically
from impasto.media.images import as_given, read_mask, read_pages, read_picture
from impasto.media.inputs import is_clip
from impasto.media.picture import ImageSource, NotArray, Picture, fit
from impasto.media.tensors import resample, to_tensor
from impasto.media.writing import encode, writable_format
from impasto.modelfile import BUNDLED
from impasto.networks.devices import choose_device, exclusive
from impasto.painting.feedforward import FeedForward
from impasto.painting.finish import finish
from impasto.painting.keep import Protection
from impasto.painting.like.optimisation import Optimisation
from impasto.painting.like.paintings import Paintings, read_paintings
from impasto.painting.options import PaintOptions
from impasto.progress import Report, ignore

# Video is imported when first used, as PyAV would slow every photo's start.
if TYPE_CHECKING:
    from impasto.painting.video.frames import FramePainter


class Painter:
    """Paints any number of pictures with one set of options, which are `PaintOptions`' fields.

    `artist` is a name, a list such as ["monet:0.7", "munch:0.3"], or a dict of weights. In its
    place `like` is a painting, or a list of paintings or of (painting, weight) pairs. `mask` is
    white where the photo must stay recognisable.
    """

    def __init__(
        self,
        artist: str | Sequence[str] | Mapping[str, float] | None = None,
        *,
        like: Paintings | None = None,
        model: str | PathLike[str] | None = None,
        mask: ImageSource | None = None,
        **options: Any,
    ) -> None:
        if isinstance(artist, Mapping):
            artist = [f"{name}:{weight}" for name, weight in artist.items()]
        self.options = PaintOptions(artist=artist or (), model=model, **options)  # type: ignore[arg-type]
        if like is not None and (artist or model):
            raise ImpastoError("like takes the place of an artist or model: give one or the other")
        for name in ("steps", "vgg"):
            if like is None and name in options:
                raise ImpastoError(f"{name} is an option of like, and does nothing for an artist")
        drawn = None if mask is None else read_mask(mask)
        paintings = [] if like is None else read_paintings(like)
        sources = [mask, model or BUNDLED, *(painting.source for painting in paintings)]
        self.inputs = [Path(source) for source in sources if isinstance(source, str | PathLike)]
        """The files that the painter itself has read, which no result may replace."""
        self.method: FeedForward | Optimisation
        with exclusive(choose_device(self.options.device)):
            self.method = (
                FeedForward(self.options) if like is None else Optimisation(paintings, self.options)
            )
        self.protection = Protection(self.options, drawn, by_default=like is not None)
        keeps = options.get("keep") or drawn is not None or self.protection.finder
        if keeps and isinstance(self.method, FeedForward) and not self.method.network.config.keep:
            raise ImpastoError("this model was trained without keep and masks", self.method.path)

    @property
    def label(self) -> str:
        """A short name of the style, fit for a file's name."""
        return self.method.label

    @overload
    def __call__(self, image: np.ndarray, *, report: Report = ...) -> np.ndarray: ...
    @overload
    def __call__(self, image: NotArray, *, report: Report = ...) -> Image.Image: ...
    def __call__(self, image: ImageSource, *, report: Report = ignore) -> Image.Image | np.ndarray:
        """A path or PIL image gives a PIL image, and an array an array of the same dtype."""
        try:
            return as_given(self.paint_picture(read_picture(image), report), image)
        except Interrupted as stop:
            raise Interrupted(as_given(stop.so_far, image)) from None

    def stream(self, frames: Iterable[ImageSource]) -> Iterator[Any]:
        """Paint the frames of a video, steadily. Each comes back, in its type, before the next."""
        from impasto.painting.video.motion import Tracker

        paint_frame, tracker = self.frame_painter(), Tracker()
        for frame in frames:
            picture = read_picture(frame).fitted(self.options.size)
            motion = tracker(picture.rgb) if self.options.steady else None
            with exclusive(self.method.device):
                painted = paint_frame(to_tensor(picture.rgb, self.method.device), motion).cpu()
            yield as_given(replace(picture, rgb=painted.numpy()), frame)

    def paint_file(
        self,
        source: str | PathLike[str],
        target: str | PathLike[str],
        *,
        start: float = 0,
        duration: float | None = None,
        force: bool = False,
        report: Report = ignore,
    ) -> None:
        """Paint a photo, clip or animation into a file, whose suffix gives its format.

        `start` and `duration` are seconds of a clip. After Ctrl-C, what is finished is saved.
        """
        source, target = Path(source), Path(target)
        refuse_input(target, source, *self.inputs)
        if is_clip(source):
            from impasto.media.video.clip import Excerpt
            from impasto.painting.video.clips import paint_clip_file

            excerpt = Excerpt(start, duration, self.options.size)
            paint_clip_file(self.frame_painter(), source, target, excerpt, force, report)
        else:
            with closing(read_pages(source)) as pages:
                self._paint_pages(pages, source, target, force, report)

    def _paint_pages(
        self, pages: Iterator[Picture], source: Path, target: Path, force: bool, report: Report
    ) -> None:
        first = next(pages)
        kind = writable_format(target, fit(first.size, self.options.size or max(first.size)))
        painted, stopped = [], False
        with written_atomically(target, force=force) as draft:
            try:
                with naming(source):
                    for page in chain([first], pages if kind.pages else ()):
                        painted.append(self.paint_picture(page, report).to_pil())
                    if next(pages, None):
                        NOTICES.warning("painted only the first page; a TIFF holds them all")
            except Interrupted as stop:
                painted.append(stop.so_far.to_pil())
                stopped = True
            draft.write_bytes(encode(painted[0], kind, painted[1:]))
        if stopped:
            raise KeyboardInterrupt(f"the picture so far is in {target}")

    def frame_painter(self) -> "FramePainter":
        from impasto.painting.video.frames import FramePainter

        return FramePainter(self.method, self.protection)

    def paint_picture(self, picture: Picture, report: Report = ignore) -> Picture:
        with exclusive(self.method.device):
            return self._paint_picture(picture, report)

    def _paint_picture(self, picture: Picture, report: Report) -> Picture:
        subject = self.protection.subject(picture, self.method.device)
        picture = picture.fitted(self.options.size)
        photo = to_tensor(picture.rgb, self.method.device)
        canvas = resample(photo, self.method.canvas(picture.size))
        faces = self.protection.faces(canvas)

        def finished(painted: Tensor) -> Picture:
            result = finish(photo, canvas, painted, faces, self.options)
            return replace(picture, rgb=result.cpu().numpy())

        try:
            return finished(self.method(canvas, self.protection.keep(subject, faces), report))
        except Interrupted as stop:
            raise Interrupted(finished(stop.so_far)) from None


@overload
def paint(image: np.ndarray, artist: Any = ..., **options: Any) -> np.ndarray: ...
@overload
def paint(image: NotArray, artist: Any = ..., **options: Any) -> Image.Image: ...
def paint(
    image: ImageSource, artist: Any = None, *, report: Report = ignore, **options: Any
) -> Image.Image | np.ndarray:
    """Paint one picture: short for `Painter(artist, **options)(image)`. Models stay loaded."""
    return Painter(artist, **options)(image, report=report)
