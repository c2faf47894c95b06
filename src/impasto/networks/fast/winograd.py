"""3x3 convolution by Winograd's F(4x4, 3x3): 36 products for 16 pixels, where 144 are usual.

On a CPU it pays for wide layers. It needs float32, in which it agrees to about 1e-5.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Lavin and Gray's transforms (CVPR 2016), from the points 0, 1, -1, 2, -2 and infinity.
_DATA = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
# The kernel's transform is stored times 24, to keep it in integers.
_KERNEL = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
_RESULT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
_DATA_2D, _KERNEL_2D, _RESULT_2D = (
    torch.kron(torch.tensor(rows), torch.tensor(rows)).float() for rows in (_DATA, _KERNEL, _RESULT)
)

MIN_CHANNELS = 128
MIN_PIXELS = 4096


def is_worthwhile(conv: nn.Conv2d, pixels: int) -> bool:
    """Whether a map is wide and large enough to repay transforms and a kernel four times as big."""
    fits = conv.stride == (1, 1) and conv.bias is None
    is_wide = min(conv.in_channels, conv.out_channels) >= MIN_CHANNELS
    return fits and is_wide and pixels >= MIN_PIXELS


def fold_winograd(weight: Tensor) -> Tensor:
    """A 3x3 kernel as that of a 1x1 convolution in 36 groups."""
    return (_KERNEL_2D / 24**2 @ weight.reshape(-1, 9).T).view(-1, weight.shape[1], 1, 1)


def winograd_conv(features: Tensor, kernel: Tensor) -> Tensor:
    """`F.conv2d(features, weight)` with `kernel = fold_winograd(weight)`."""
    channels = features.shape[1]
    height = features.shape[2] - 2
    width = features.shape[3] - 2
    if height % 4 or width % 4:
        features = F.pad(features, (0, -width % 4, 0, -height % 4))
    # Cut the map into overlapping 6x6 tiles, each of which gives 4x4 pixels.
    tiles = features.permute(0, 2, 3, 1).unfold(1, 6, 4).unfold(2, 6, 4).permute(0, 1, 2, 4, 5, 3)
    rows = tiles.shape[0] * tiles.shape[1]
    columns = tiles.shape[2]
    count = rows * columns
    # Transform the tiles, multiply them by the kernel, and transform the products back.
    transformed = torch.bmm(_DATA_2D.expand(count, -1, -1), tiles.reshape(count, 36, channels))
    products = F.conv2d(
        transformed.view(1, rows, columns, -1).permute(0, 3, 1, 2), kernel, groups=36
    )
    products = products.permute(0, 2, 3, 1).reshape(count, 36, -1)
    pixels = torch.bmm(_RESULT_2D.expand(count, -1, -1), products).view(rows, columns, 4, 4, -1)
    pixels = pixels.transpose(1, 2).reshape(len(features), -1, 4 * columns, pixels.shape[-1])
    return pixels[:, :height, :width].permute(0, 3, 1, 2)
