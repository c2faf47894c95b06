"""Carrying paint from frame to frame, so that strokes stay on the things that they paint.

A running average of unrelated strokes turns to mush, or with sharpening to a pattern of its own.
So only two whole paintings are carried, and the picture fades from the older to the newer.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.media.tensors import extent, luma, resample, to_bytes
from impasto.opencv import cv2
from impasto.painting.video.motion import follow

FADE = 9
"""Frames in which one coat gives way to the next."""
PATCH = 24
"""Pixels over which tone and sharpness are compared with the fresh painting's."""
MOST_SHARPENING = 2.0


class Coats:
    """The paint on a shot, which begins with the painting of its first frame."""

    def __init__(self, fresh: Tensor) -> None:
        self.older = self.newer = fresh.float()
        self.age = 0

    def __call__(self, fresh: Tensor, flow: Tensor, trust: Tensor) -> Tensor:
        """The next frame's bytes, from its own painting and its `Motion`."""
        size, target = extent(fresh), fresh.float()
        flow, repaint = in_pixels(flow, size), resample(1 - trust, size)[..., None]

        def moved(coat: Tensor) -> Tensor:
            return carry(coat, flow).lerp_(target, repaint).clamp_(0, 255)

        if self.age % FADE:
            self.older, self.newer = moved(self.older), moved(self.newer)
        else:
            self.older, self.newer = moved(self.newer), target
        share = (self.age % FADE + 1) / FADE
        self.age += 1
        return _restored(self.older.lerp(self.newer, share), target)


def in_pixels(flow: Tensor, size: tuple[int, int]) -> Tensor:
    """A `Motion.flow` for pictures of `size`."""
    return resample(flow * flow.new_tensor(size), size)


def carry(pixels: Tensor, flow: Tensor) -> Tensor:
    """Move floats of (height, width, channels) along a flow of their size, in pixels."""
    if not pixels.is_cpu:
        return sampled(pixels, flow)
    # On a CPU OpenCV's sampler is several times as fast as torch's.
    return torch.from_numpy(follow(pixels.numpy(), flow.numpy(), cv2.INTER_CUBIC))


def sampled(pixels: Tensor, flow: Tensor) -> Tensor:
    """`follow` in torch, for any device."""
    across, down = (torch.arange(side, device=flow.device) for side in extent(pixels))
    places = torch.stack(torch.meshgrid(across, down, indexing="xy"), 2) + flow + 0.5
    grid = places * (2 / flow.new_tensor(extent(pixels))) - 1
    moved = F.grid_sample(pixels.permute(2, 0, 1)[None], grid[None], "bicubic", "border", False)
    return moved[0].permute(1, 2, 0).contiguous()


def _restored(blend: Tensor, fresh: Tensor) -> Tensor:
    """Carried paint is late in tone and soft from resampling. Give it `fresh`'s of both."""
    size = extent(fresh)
    fine = _fine(blend)
    had, wanted = (_patches(detail.abs()) + 0.2 for detail in (fine, _fine(fresh)))
    fine *= resample((1.3 * (wanted / had - 1)).clamp_(-0.3, MOST_SHARPENING), size)
    blend += resample(_patches(fresh) - _patches(blend), size)
    return to_bytes(blend.add_(fine))


def _patches(pixels: Tensor) -> Tensor:
    means = F.avg_pool2d(pixels[None].permute(0, 3, 1, 2), PATCH, ceil_mode=True)
    return F.avg_pool2d(means, 3, 1, 1, count_include_pad=False)[0].permute(1, 2, 0)


def _fine(pixels: Tensor) -> Tensor:
    """Luminance less the mean of its four neighbours, (height, width, 1)."""
    grey = luma(pixels)
    edged = F.pad(grey[None], (1, 1, 1, 1), "replicate")[0]
    around = (edged[:-2, 1:-1] + edged[2:, 1:-1]).add_(edged[1:-1, :-2]).add_(edged[1:-1, 2:])
    return grey.sub_(around, alpha=0.25)[..., None]
