"""Moving pictures and maps along an optical flow.

A flow is (height, width, 2): for each pixel, the x and y of where it was, less where it is.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.media.sizes import size_of
from impasto.media.tensors import resample, to_tensor
from impasto.opencv import cv2


def warp_array(pixels: np.ndarray, flow: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Move `pixels` along a flow of their own size, which is in pixels. Edges repeat."""
    mode = method | cv2.WARP_RELATIVE_MAP
    return cv2.remap(pixels, flow, None, mode, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def warp_tensor(pixels: Tensor, flow: Tensor) -> Tensor:
    """Bicubic `warp_array` for floats of (height, width, channels) on any device."""
    width, height = size_of(pixels)
    columns = torch.arange(width, device=flow.device)
    rows = torch.arange(height, device=flow.device)[:, None]
    # grid_sample's places run from -1 to 1 between the picture's outer edges.
    x = (flow[..., 0] + columns + 0.5) * (2 / width) - 1
    y = (flow[..., 1] + rows + 0.5) * (2 / height) - 1
    grid = torch.stack([x, y], 2)[None]
    moved = F.grid_sample(
        pixels.permute(2, 0, 1)[None],
        grid,
        mode="bicubic",
        padding_mode="border",
        align_corners=False,
    )
    return moved[0].permute(1, 2, 0).contiguous()


def warp(values: Tensor, flow: np.ndarray, is_soft: bool = False) -> Tensor:
    """Move a float map or picture of any size along a `Motion.flow`.

    One that `is_soft` has no edges to keep, and may be sampled more cheaply.
    """
    size = size_of(values)
    in_pixels = resample(to_tensor(flow * np.array(size, np.float32), values.device), size)
    if values.is_cpu:
        # OpenCV's sampler is several times as fast as torch's.
        method = cv2.INTER_LINEAR if is_soft else cv2.INTER_CUBIC
        moved = torch.from_numpy(warp_array(values.numpy(), in_pixels.numpy(), method))
    else:
        moved = warp_tensor(torch.atleast_3d(values), in_pixels)
    return moved.view(values.shape)
