"""One picture's way from pixels to painting: protect, frame, paint, finish and composite."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from impasto.devices import choose_device, exclusive
from impasto.errors import ImpastoError, Interrupted
from impasto.media.picture import Picture
from impasto.media.sizes import Size, fit, scaled, size_of
from impasto.media.tensors import resample, to_tensor
from impasto.painting.feedforward import FeedForward
from impasto.painting.framing import framing_for
from impasto.painting.like.optimisation import Optimisation
from impasto.painting.like.paintings import Painting
from impasto.painting.method import Method
from impasto.painting.options import PaintOptions
from impasto.painting.protection import Protection, faces_in
from impasto.painting.regions import Regions
from impasto.painting.scene import Scene
from impasto.progress import Report

SUBJECT_OPTIONS = ("only", "subject_colors", "protect")
"""Each of these starts a search for the subject, unless there is a mask."""
MAX_UNCROPPED_SIDE = 4096
"""The longest side at which faces are sought before a crop. It bounds the work on a panorama."""


class Pipeline:
    """Holds the networks for one set of options. With `paintings` it paints like those."""

    def __init__(self, options: PaintOptions, paintings: Sequence[Painting], masked: bool) -> None:
        self.options = options
        self.device = choose_device(options.device)
        given = options.given()
        if paintings and (options.artist or options.model):
            raise ImpastoError("like takes the place of an artist or model: give one or the other")
        for name in ("steps", "vgg"):
            if name in given and not paintings:
                raise ImpastoError(f"{name} is an option of like, and does nothing for an artist")
        wanted = [name for name in SUBJECT_OPTIONS if given.get(name)]
        if wanted and options.subject == "none" and not masked:
            raise ImpastoError(f"{wanted[0]} needs a subject or a mask")

        self.method: Method
        with exclusive(self.device):
            self.method = Optimisation(paintings, options) if paintings else FeedForward(options)
        search_by_default = bool(paintings or wanted) and not masked
        self.protection = Protection(options, search_by_default)
        has_subject = masked or self.protection.finder is not None
        # These two options use the subject in ways that work without a keep map.
        only_protects = not (options.only or options.subject_colors)
        if (has_subject and only_protects) or given.get("keep"):
            self.method.require_keep()

    def paint_picture(
        self,
        picture: Picture,
        mask: np.ndarray | None,
        report: Report,
        preview_side: int | None = None,
    ) -> Picture:
        """As `paint`, with the picture's other properties carried along."""
        dpi = self.options.resolution
        if dpi:
            picture = replace(picture, dpi=(dpi, dpi))

        def as_picture(rgb: Tensor, alpha: Tensor | None) -> Picture:
            opacity = None if alpha is None else alpha.cpu().numpy()
            return replace(picture, rgb=rgb.cpu().numpy(), alpha=opacity)

        with exclusive(self.device):
            photo = to_tensor(picture.rgb, self.device)
            alpha = None if picture.alpha is None else to_tensor(picture.alpha, self.device)
            try:
                return as_picture(*self.paint(photo, alpha, mask, report, preview_side))
            except Interrupted as stop:
                raise Interrupted(as_picture(*stop.so_far)) from None

    def paint(
        self,
        photo: Tensor,
        alpha: Tensor | None,
        mask: np.ndarray | None,
        report: Report,
        preview_side: int | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        """Paint a photo, and return its colours and alpha. All are bytes on the device.

        With `preview_side`, the same painting comes with its longer side at that many pixels.
        """
        options = self.options
        canvas_size = self.method.canvas(options.result_size(size_of(photo)))
        whole = Regions(self.protection.found(photo), self.protection.drawn(photo, mask))
        is_cropped = options.print_inches is not None
        if is_cropped:
            # The crop needs the faces too, so they are found once, in the whole picture.
            uncropped = resample(photo, _uncropped_size(size_of(photo), canvas_size))
            whole = replace(whole, faces=faces_in(uncropped))
        framing = framing_for(photo, whole, options)
        if preview_side:
            framing = replace(framing, size=fit(framing.size, preview_side))
        canvas = resample(framing.cropped(photo), canvas_size)
        photo = canvas if framing.size == canvas_size else framing(photo)
        alpha = None if alpha is None else framing(alpha)
        if not options.strength:
            return photo.clone(), alpha
        regions = framing.cropped_regions(whole)
        if not (is_cropped and options.faces):
            regions = replace(regions, faces=self.protection.faces(canvas))
        scene = Scene(photo, canvas, regions, options, options.strength)
        try:
            painted = self.method(*scene.to_paint(), report)
        except Interrupted as stop:
            so_far = scene.composite(scene.finish(stop.so_far))
            raise Interrupted((so_far, alpha)) from None
        return scene.composite(scene.finish(painted)), alpha


def _uncropped_size(photo: Size, canvas: Size) -> Size:
    """The whole photo's size at the scale at which a crop of it fills the canvas, within limits."""
    scale = max(canvas[0] / photo[0], canvas[1] / photo[1])
    return scaled(photo, min(scale, MAX_UNCROPPED_SIDE / max(photo)))
