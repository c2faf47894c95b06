"""Pictures as the middle of Impasto holds them: (height, width, 3) bytes on a device."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.media.formats import check_size
from impasto.media.sizes import Size, size_of
from impasto.opencv import cv2

LUMA = (0.299, 0.587, 0.114)
MAX_SHRINK = 16
"""In one step. On CUDA, torch refuses to shrink by more than about 47 with antialiasing."""
CPU_STRIP, GPU_STRIP = 2**17, 2**24
"""Pixels that `row_strips` gives at a time: what fits a CPU's cache, and what keeps a GPU busy."""
MAX_PINNED_BYTES = 2**25
"""A 4K frame. torch keeps pinned memory for reuse, so a print's pixels do not go through it."""

Window = tuple[slice, slice]
"""Rows and columns."""


def to_tensor(pixels: np.ndarray, device: torch.device) -> Tensor:
    """Shares the array's memory where it can, so the result is not to be written to."""
    tensor = torch.from_numpy(np.require(pixels, requirements=["C", "W"]))
    if device.type == "cuda" and tensor.nbytes <= MAX_PINNED_BYTES:
        # A copy from ordinary memory would first wait for all work that is queued on the GPU.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def start_download(pixels: Tensor) -> Callable[[], np.ndarray]:
    """Queue a copy to the host. Gives a function, for any thread, that waits for the array."""
    if not pixels.is_cuda:
        return pixels.cpu().numpy
    host = torch.empty(pixels.shape, dtype=pixels.dtype, pin_memory=True)
    host.copy_(pixels, non_blocking=True)
    copied = torch.cuda.current_stream(pixels.device).record_event()

    def wait() -> np.ndarray:
        copied.synchronize()
        return host.numpy()

    return wait


def resample(pixels: Tensor, size: Size) -> Tensor:
    """A picture, or a float map of (height, width) or (height, width, channels), at `size`."""
    if size_of(pixels) == size:
        return pixels
    check_size(*size)
    width, height = size_of(pixels)
    first = max(size[0], -(-width // MAX_SHRINK)), max(size[1], -(-height // MAX_SHRINK))
    if first != size:
        return resample(resample(pixels, first), size)
    batch = torch.atleast_3d(pixels)[None].permute(0, 3, 1, 2)
    shrinking = size[0] < pixels.shape[1] or size[1] < pixels.shape[0]
    if pixels.is_floating_point():
        batch = F.interpolate(batch, size[::-1], mode="bilinear", antialias=shrinking)
    elif pixels.is_cpu:
        batch = F.interpolate(batch, size[::-1], mode="bicubic", antialias=True)
    else:
        batch = to_bytes(F.interpolate(batch.float(), size[::-1], mode="bicubic", antialias=True))
    return batch[0].permute(1, 2, 0).contiguous().view(*size[::-1], *pixels.shape[2:])


def row_strips(size: Size, device: torch.device) -> Iterator[slice]:
    """The rows of a picture of `size`, as many at a time as suit the device."""
    width, height = size
    count = max((CPU_STRIP if device.type == "cpu" else GPU_STRIP) // width, 1)
    return (slice(top, min(top + count, height)) for top in range(0, height, count))


def strips_of(
    fields: Tensor, size: Size, support: Tensor | None = None
) -> Iterator[tuple[Window, Tensor]]:
    """Float maps, (channels, height, width), stretched bilinearly to `size` but never held whole.

    Gives each strip's window and its values. With `support`, a map of the fields' size, a window
    reaches only as far as that is not 0.
    """
    width, height = size
    last = fields.shape[1] - 1
    places = ((torch.arange(height) + 0.5) * (last + 1) / height - 0.5).clamp(0, last)
    for rows in row_strips(size, fields.device):
        first, stop = int(places[rows.start]), min(int(places[rows.stop - 1]) + 1, last) + 1
        columns = slice(0, width) if support is None else span_of(support[first:stop], width)
        if columns:
            weights = (1 - (places[rows, None] - torch.arange(first, stop)).abs()).clamp(min=0)
            wide = F.interpolate(fields[:, first:stop], width, mode="linear")[..., columns]
            yield (rows, columns), weights.to(fields.device) @ wide


def span_of(support: Tensor, width: int) -> slice | None:
    """The columns that are touched by a map's values other than 0, once it is `width` wide."""
    used = support.any(0).nonzero()[:, 0].tolist()
    if not used:
        return None
    scale = width / support.shape[1]
    return slice(max(int((used[0] - 1) * scale), 0), min(math.ceil((used[-1] + 2) * scale), width))


def to_bytes(levels: Tensor) -> Tensor:
    """Floats on the scale 0..255, which are overwritten."""
    return levels.round_().clamp_(0, 255).to(torch.uint8)


def luma(rgb: Tensor) -> Tensor:
    """(height, width) floats, of bytes or floats."""
    if rgb.is_cpu:
        # OpenCV is several times as quick, and needs no float copy of a print-size picture.
        return torch.from_numpy(cv2.cvtColor(rgb.numpy(), cv2.COLOR_RGB2GRAY)).float()
    return rgb.float() @ torch.tensor(LUMA, device=rgb.device)


def blur(values: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur of floats, (height, width) or (height, width, channels). Edges repeat."""
    radius = math.ceil(2.5 * sigma)
    kernel = cv2.getGaussianKernel(2 * radius + 1, sigma, cv2.CV_32F)
    if values.is_cpu:
        # OpenCV's filter is many times as fast as torch's convolution of one channel.
        blurred = cv2.sepFilter2D(
            values.numpy(), -1, kernel, kernel, borderType=cv2.BORDER_REPLICATE
        )
        return torch.from_numpy(blurred).view(values.shape)
    return _convolved(values, to_tensor(kernel, values.device))


def _convolved(values: Tensor, kernel: Tensor) -> Tensor:
    """With a column of taps down and then across, on any device."""
    planes = torch.atleast_3d(values).permute(2, 0, 1)[:, None]
    planes = F.pad(planes, (len(kernel) // 2,) * 4, "replicate")
    planes = F.conv2d(F.conv2d(planes, kernel[None, None]), kernel.T[None, None])
    return planes[:, 0].permute(1, 2, 0).reshape(values.shape)
