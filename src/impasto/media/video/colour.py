"""How a clip stores colour, and converting that on a device."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.media.tensors import to_bytes

# ITU-T H.273's numbers, which FFmpeg shares.
BT709, BT601 = 1, 6
MATRICES = {
    1: ("bt709", 0.2126, 0.0722),
    4: ("fcc", 0.30, 0.11),
    5: ("bt470bg", 0.299, 0.114),
    6: ("smpte170m", 0.299, 0.114),
    7: ("smpte240m", 0.212, 0.087),
    9: ("bt2020nc", 0.2627, 0.0593),
}
"""FFmpeg's name for each, and the shares of red and blue in its luma."""


@dataclass(frozen=True)
class Colour:
    matrix: int = BT709
    full_range: bool = False
    transfer: int = BT709
    primaries: int = BT709

    def scale_options(self, end: str) -> str:
        """For the "in" or "out" end of FFmpeg's scale filter."""
        levels = "full" if self.full_range else "limited"
        return f"{end}_color_matrix={self.matrix}:{end}_range={levels}"


class PlanarCodec:
    """I420 bytes to RGB and back on a device, which halves what has to cross the bus."""

    def __init__(self, colour: Colour, device: torch.device) -> None:
        _, red, blue = MATRICES[colour.matrix]
        luma, primaries = torch.tensor([red, 1 - red - blue, blue]), torch.eye(3)
        rows = luma, (primaries[2] - luma) / (2 - 2 * blue), (primaries[0] - luma) / (2 - 2 * red)
        spans = torch.tensor([255, 255, 255] if colour.full_range else [219, 224, 224]) / 255
        forward = torch.stack(rows) * spans[:, None]
        self.forward = forward.to(device)
        self.backward = forward.inverse().to(device)
        self.zero = torch.tensor([0 if colour.full_range else 16, 128, 128], device=device)

    def to_rgb(self, planes: Tensor) -> Tensor:
        height, width = len(planes) * 2 // 3, planes.shape[1]
        chroma = planes[height:].reshape(1, 2, height // 2, width // 2).float()
        chroma = F.interpolate(chroma, (height, width), mode="bilinear")[0]
        coded = torch.stack([planes[:height].float(), *chroma], 2) - self.zero
        return to_bytes(coded @ self.backward.T)

    def to_planes(self, rgb: Tensor) -> Tensor:
        coded = (rgb.float() @ self.forward.T + self.zero).permute(2, 0, 1)
        planes = torch.cat([coded[0].flatten(), F.avg_pool2d(coded[1:], 2).flatten()])
        return to_bytes(planes).view(-1, rgb.shape[1])
