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
"""The largest factor of one resampling step. CUDA's antialiasing refuses more than about 47."""
CPU_STRIP = 2**17
"""Pixels in each of `row_strips` on a CPU, which is what fits its cache."""
GPU_STRIP = 2**24
"""Pixels in each of `row_strips` on a GPU, which is what keeps it busy."""
MAX_PINNED_BYTES = 2**25
"""Enough for a 4K frame. torch keeps pinned memory for reuse, so larger pictures bypass it."""

Window = tuple[slice, slice]
"""Rows and columns."""


def to_tensor(pixels: np.ndarray, device: torch.device) -> Tensor:
    """Move an array to `device`. The result may share its memory, so do not write to it."""
    tensor = torch.from_numpy(np.require(pixels, requirements=["C", "W"]))
    if device.type == "cuda" and tensor.nbytes <= MAX_PINNED_BYTES:
        # A copy from ordinary memory would first wait for all work that is queued on the GPU.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def start_download(pixels: Tensor) -> Callable[[], np.ndarray]:
    """Start a copy to the host, and return a function that waits for it and gives the array.

    Any thread may call that function.
    """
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
    """Resize a tensor on its own device, antialiased. At its own size it is returned as it is.

    `pixels` is (height, width) or (height, width, channels). Bytes go through a bicubic filter, and
    floats through a bilinear one, which does not overshoot.

    Use this while painting, where pictures are tensors and may be on a GPU. For NumPy arrays there
    is `picture.resize`. That one uses Pillow's Lanczos filter for bytes, so the two do not give the
    same pixels.
    """
    if size_of(pixels) == size:
        return pixels
    check_size(*size)
    width, height = size_of(pixels)
    first_step = (
        max(size[0], math.ceil(width / MAX_SHRINK)),
        max(size[1], math.ceil(height / MAX_SHRINK)),
    )
    if first_step != size:
        return resample(resample(pixels, first_step), size)
    batch = torch.atleast_3d(pixels)[None].permute(0, 3, 1, 2)
    shrinking = size[0] < width or size[1] < height
    if pixels.is_floating_point():
        batch = F.interpolate(batch, size[::-1], mode="bilinear", antialias=shrinking)
    elif pixels.is_cpu:
        batch = F.interpolate(batch, size[::-1], mode="bicubic", antialias=True)
    else:
        batch = to_bytes(F.interpolate(batch.float(), size[::-1], mode="bicubic", antialias=True))
    return batch[0].permute(1, 2, 0).contiguous().view(*size[::-1], *pixels.shape[2:])


def row_strips(size: Size, device: torch.device) -> Iterator[slice]:
    """Split the rows of a picture of `size` into strips whose height suits the device."""
    width, height = size
    count = max((CPU_STRIP if device.type == "cpu" else GPU_STRIP) // width, 1)
    return (slice(top, min(top + count, height)) for top in range(0, height, count))


def upsampled_strips(
    fields: Tensor, size: Size, support: Tensor | None = None
) -> Iterator[tuple[Window, Tensor]]:
    """Stretch float maps, (channels, height, width), bilinearly to `size`, a strip at a time.

    Yields each strip's window and its values, so the large maps are never held whole. `support` is
    a map of the same size as the fields. If it is given, a window spans only the columns where
    `support` is not 0, and a strip without any is skipped.
    """
    width, height = size
    last = fields.shape[1] - 1
    source_y = ((torch.arange(height) + 0.5) * (last + 1) / height - 0.5).clamp(0, last)
    for rows in row_strips(size, fields.device):
        first = int(source_y[rows.start])
        stop = min(int(source_y[rows.stop - 1]) + 1, last) + 1
        columns = (
            slice(0, width) if support is None else nonzero_columns(support[first:stop], width)
        )
        if columns:
            # torch interpolates along the rows, and a matrix of weights does so between them.
            strip_y = to_tensor(source_y[rows, None].numpy(), fields.device)
            distances = (strip_y - torch.arange(first, stop, device=fields.device)).abs()
            weights = (1 - distances).clamp(min=0)
            wide = F.interpolate(fields[:, first:stop], width, mode="linear")[..., columns]
            yield (rows, columns), weights @ wide


def nonzero_columns(support: Tensor, width: int) -> slice | None:
    """Return the columns that a map's nonzero values reach once it is stretched to `width`."""
    used = support.any(0).nonzero()[:, 0].tolist()
    if not used:
        return None
    scale = width / support.shape[1]
    # Interpolation spreads each value as far as its neighbours.
    left = int((used[0] - 1) * scale)
    right = math.ceil((used[-1] + 2) * scale)
    return slice(max(left, 0), min(right, width))


def to_bytes(levels: Tensor) -> Tensor:
    """Round and clip floats on the scale 0..255 to uint8. `levels` is overwritten."""
    return levels.round_().clamp_(0, 255).to(torch.uint8)


def luma(rgb: Tensor) -> Tensor:
    """Return the BT.601 luma of RGB bytes or floats, as (height, width) floats on their scale."""
    if rgb.is_cpu:
        # OpenCV is several times as quick, and needs no float copy of a print-size picture.
        return torch.from_numpy(cv2.cvtColor(rgb.numpy(), cv2.COLOR_RGB2GRAY)).float()
    return rgb.float() @ to_tensor(np.array(LUMA, np.float32), rgb.device)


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
    """Apply a separable filter on any device. `kernel` is a column, (taps, 1). Edges repeat."""
    planes = torch.atleast_3d(values).permute(2, 0, 1)[:, None]
    planes = F.pad(planes, (len(kernel) // 2,) * 4, "replicate")
    planes = F.conv2d(F.conv2d(planes, kernel[None, None]), kernel.T[None, None])
    return planes[:, 0].permute(1, 2, 0).reshape(values.shape)
