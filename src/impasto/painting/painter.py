"""`paint` and `Painter`: the library's way in, which every interface calls."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from PIL import Image
from torch import Tensor

from impasto.errors import ImpastoError, Interrupted, naming
from impasto.media.files import refuse_input, written_atomically
from impasto.media.images import as_given, encode, read_mask, read_picture, writable_format
from impasto.media.inputs import is_clip
from impasto.media.picture import ImageSource, NotArray, Picture, fit
from impasto.media.tensors import resample, to_tensor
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
        self.options = PaintOptions(
            artist=(artist,) if isinstance(artist, str) else tuple(artist or ()),
            model=None if model is None else Path(model),
            **options,
        )
        if like is not None and (artist or model):
            raise ImpastoError("like takes the place of an artist or model: give one or the other")
        drawn = None if mask is None else read_mask(mask)
        self.method: FeedForward | Optimisation = (
            FeedForward(self.options)
            if like is None
            else Optimisation(read_paintings(like), self.options)
        )
        self.protection = Protection(self.options, drawn, by_default=like is not None)
        if isinstance(self.method, FeedForward) and not self.method.network.config.keep:
            protects = drawn is not None or self.protection.finder is not None
            if protects or self.options.keep not in (0, PaintOptions.keep):
                raise ImpastoError(
                    "this model was trained without keep and masks", self.method.path
                )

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
            painted = paint_frame(to_tensor(picture.rgb, self.method.device), motion)
            yield as_given(replace(picture, rgb=painted.cpu().numpy()), frame)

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
        refuse_input(target, source)
        if is_clip(source):
            from impasto.media.video.clip import Excerpt
            from impasto.painting.video.clips import paint_clip_file

            excerpt = Excerpt(start, duration, self.options.size)
            paint_clip_file(self.frame_painter(), source, target, excerpt, force, report)
            return
        picture, stopped = read_picture(source), False
        kind = writable_format(target, fit(picture.size, self.options.size or max(picture.size)))
        with written_atomically(target, force=force) as draft:
            try:
                with naming(source):
                    picture = self.paint_picture(picture, report)
            except Interrupted as stop:
                picture, stopped = stop.so_far, True
            encode(picture.to_pil(), kind, draft)
        if stopped:
            raise KeyboardInterrupt(f"the picture so far is in {target}")

    def frame_painter(self) -> "FramePainter":
        from impasto.painting.video.frames import FramePainter

        return FramePainter(self.method, self.protection)

    def paint_picture(self, picture: Picture, report: Report = ignore) -> Picture:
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
def paint(image: ImageSource, artist: Any = None, **options: Any) -> Image.Image | np.ndarray:
    """Paint one picture: short for `Painter(artist, **options)(image)`. Models stay loaded."""
    return Painter(artist, **options)(image)
