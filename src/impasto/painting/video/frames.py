"""Painting a video's frames in turn, with what each owes to the last."""

import torch
from torch import Tensor

from impasto.media.picture import Picture
from impasto.media.tensors import extent, to_bytes, to_tensor
from impasto.painting.colours import with_colours_of
from impasto.painting.feedforward import FeedForward
from impasto.painting.keep import Protection
from impasto.painting.like.optimisation import Optimisation
from impasto.painting.video.motion import Motion
from impasto.painting.video.steady import Coats, carry, in_pixels

KEY_FRAME_INTERVAL = 12
"""Frames from one search for the subject to the next. A cut also brings one."""
SUBJECT_EASING = 0.25
"""How far the subject in use moves to the one last found, each frame, so that it never jumps."""


class FramePainter:
    """Give it each frame of one video, with its motion from the one before."""

    def __init__(self, method: FeedForward | Optimisation, protection: Protection) -> None:
        self.method, self.protection, self.options = method, protection, method.options
        self.size, self.age = (0, 0), 0
        self.coats: Coats | None = None
        self.last: Tensor | None = None
        self.noise: Tensor | None = None
        self.subject: Tensor | None = None
        """The subject in use, and the one last found: (height, width, 2)."""

    def __call__(self, rgb: Tensor, motion: Motion | None) -> Tensor:
        """Bytes on the method's device. With no `motion` the frame starts afresh."""
        flow = trust = None
        if extent(rgb) != self.size:
            self.size, self.subject = extent(rgb), None
            self.noise = (
                self.method.noise(self.size) if isinstance(self.method, FeedForward) else None
            )
        elif motion is not None:
            flow, trust = (to_tensor(part, rgb.device) for part in (motion.flow, motion.trust))
        keep = self.protection.keep(self._subject(rgb, flow))

        if isinstance(self.method, FeedForward):
            fresh = self.method(rgb, keep, noise=self.noise)
        elif flow is None or self.last is None:
            fresh = self.method(rgb, keep)
        else:
            start = carry(self.last.float(), in_pixels(flow, self.size))
            fresh = self.method.refine(to_bytes(start), rgb, keep)
        self.last = fresh
        if self.options.keep_colors:
            fresh = with_colours_of(rgb, fresh)
        if flow is None or trust is None or self.coats is None:
            self.coats = Coats(fresh) if self.options.steady else None
            return fresh
        return self.coats(fresh, flow, trust)

    def _subject(self, rgb: Tensor, flow: Tensor | None) -> Tensor | None:
        searching = self.protection.finder is not None
        if not searching and self.protection.mask is None:
            return None
        if searching and flow is not None and self.subject is not None:
            self.subject = carry(self.subject, in_pixels(flow, extent(self.subject))).clamp_(0, 1)
        afresh = self.subject is None or (searching and flow is None)
        self.age = 0 if afresh else (self.age + 1) % KEY_FRAME_INTERVAL
        if afresh or (searching and self.age == 0):
            found = self.protection.subject(Picture(rgb.cpu().numpy()), rgb.device)
            assert found is not None
            in_use = found if afresh or self.subject is None else self.subject[..., 0]
            self.subject = torch.stack([in_use, found], 2)
        assert self.subject is not None
        return self.subject[..., 0].lerp_(self.subject[..., 1], SUBJECT_EASING)
