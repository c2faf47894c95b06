"""Painting a video's frames in turn, with what each owes to the last."""

from torch import Tensor

from impasto.media.picture import Picture
from impasto.media.tensors import extent, resample, to_bytes, to_tensor
from impasto.painting.feedforward import FeedForward
from impasto.painting.finish import finish
from impasto.painting.keep import Protection
from impasto.painting.like.optimisation import Optimisation
from impasto.painting.video.motion import Motion
from impasto.painting.video.steady import Coats, carry, in_pixels
from impasto.painting.video.tracking import TrackedMap

SUBJECT_INTERVAL, FACE_INTERVAL = 12, 4
"""Frames from one search to the next. A cut also brings one."""


class FramePainter:
    """Give it each frame of one video, with its motion from the one before."""

    def __init__(self, method: FeedForward | Optimisation, protection: Protection) -> None:
        self.method = method
        self.protection = protection
        self.options = method.options
        self.size = (0, 0)
        self.coats: Coats | None = None
        self.last: Tensor | None = None
        self.subject = TrackedMap(self._find_subject, SUBJECT_INTERVAL)
        self.faces = TrackedMap(protection.faces, FACE_INTERVAL)

    def __call__(self, rgb: Tensor, motion: Motion | None) -> Tensor:
        """Bytes on the method's device. With no `motion` the frame starts afresh."""
        flow = trust = None
        resized = extent(rgb) != self.size
        self.size = extent(rgb)
        if motion is not None and not resized:
            flow, trust = (to_tensor(part, rgb.device) for part in (motion.flow, motion.trust))
        canvas = resample(rgb, self.method.canvas(self.size))
        faces = self.faces(canvas, flow)
        # The user's mask alone stays where it was drawn.
        moves = self.protection.finder is not None
        subject = self.subject(rgb, flow) if moves or resized else self.subject.in_use
        keep = self.protection.keep(subject, faces)

        if isinstance(self.method, Optimisation) and flow is not None and self.last is not None:
            start = carry(self.last.float(), in_pixels(flow, extent(canvas)))
            self.last = self.method.refine(to_bytes(start), canvas, keep)
        else:
            self.last = self.method(canvas, keep)
        fresh = finish(rgb, canvas, self.last, faces, self.options)
        if flow is None or trust is None or self.coats is None:
            self.coats = Coats(fresh) if self.options.steady else None
            return fresh
        return self.coats(fresh, flow, trust)

    def _find_subject(self, rgb: Tensor) -> Tensor | None:
        return self.protection.subject(Picture(rgb.cpu().numpy()), rgb.device)
