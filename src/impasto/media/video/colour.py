"""How a clip stores colour, and converting that on a device."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.media.tensors import to_bytes

# ITU-T H.273's codes for YUV matrices, which FFmpeg shares.
BT709, BT601 = 1, 6
MATRICES = {
    1: ("bt709", 0.2126, 0.0722),
    4: ("fcc", 0.30, 0.11),
    5: ("bt470bg", 0.299, 0.114),
    6: ("smpte170m", 0.299, 0.114),
    7: ("smpte240m", 0.212, 0.087),
    9: ("bt2020nc", 0.2627, 0.0593),
}
"""For each code, FFmpeg's name and the weights of red and blue in luma (Kr and Kb)."""


@dataclass(frozen=True)
class Colour:
    """A stream's colour tags. The matrix, transfer and primaries are H.273's codes."""

    matrix: int = BT709
    full_range: bool = False
    transfer: int = BT709
    primaries: int = BT709

    def scale_options(self, end: str) -> str:
        """Return the options for one `end` of FFmpeg's scale filter, which is "in" or "out"."""
        levels = "full" if self.full_range else "limited"
        return f"{end}_color_matrix={self.matrix}:{end}_range={levels}"


class PlanarCodec:
    """Converts between I420 and RGB bytes on a device.

    I420 is half the size of RGB, so half as much has to be copied to and from a GPU.
    """

    def __init__(self, colour: Colour, device: torch.device) -> None:
        _, red, blue = MATRICES[colour.matrix]
        luma = torch.tensor([red, 1 - red - blue, blue])
        primaries = torch.eye(3)
        chroma_blue = (primaries[2] - luma) / (2 - 2 * blue)
        chroma_red = (primaries[0] - luma) / (2 - 2 * red)
        # In limited range, luma runs from 16 to 235 and chroma from 16 to 240.
        spans = torch.tensor([255, 255, 255] if colour.full_range else [219, 224, 224]) / 255
        rgb_to_yuv = torch.stack([luma, chroma_blue, chroma_red]) * spans[:, None]
        self.rgb_to_yuv = rgb_to_yuv.to(device)
        self.yuv_to_rgb = rgb_to_yuv.inverse().to(device)
        self.offsets = torch.tensor([0 if colour.full_range else 16, 128, 128], device=device)

    def to_rgb(self, planes: Tensor) -> Tensor:
        height = len(planes) * 2 // 3
        width = planes.shape[1]
        chroma = planes[height:].reshape(1, 2, height // 2, width // 2).float()
        chroma = F.interpolate(chroma, (height, width), mode="bilinear")[0]
        yuv = torch.stack([planes[:height].float(), *chroma], 2) - self.offsets
        return to_bytes(yuv @ self.yuv_to_rgb.T)

    def to_planes(self, rgb: Tensor) -> Tensor:
        yuv = (rgb.float() @ self.rgb_to_yuv.T + self.offsets).permute(2, 0, 1)
        planes = torch.cat([yuv[0].flatten(), F.avg_pool2d(yuv[1:], 2).flatten()])
        return to_bytes(planes).view(-1, rgb.shape[1])
