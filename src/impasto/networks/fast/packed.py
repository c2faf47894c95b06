"""A generator's convolutions for batches of small tiles on a CPU, with weights packed only once."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.fast import numba_winograd, quantised
from impasto.networks.fast.folding import fold_block, fold_phases, fold_upscale
from impasto.networks.fast.numba_lfn import LANES
from impasto.networks.fast.winograd import fold_winograd
from impasto.networks.layers import Layer

MIN_WINOGRAD_CHANNELS = 64
"""In narrower layers the transforms take longer than the products that they save."""
MIN_INT8_CHANNELS = 32
"""With fewer input channels, converting to bytes and back takes longer than it saves."""
TYPICAL_BATCH = 16
"""oneDNN chooses a layout of weights for a shape. It hardly depends on the batch."""

Convolution = Callable[[Tensor], Tensor]
"""From windows with their margin to tiles. Both are (count, side, side, channels)."""


class PackedConvolutions:
    """Each convolution in its cheapest form, made when it is first asked for.

    `side` is always that of the windows which the convolution will be given. With
    `may_quantise`, wide layers compute in 8-bit integers if the CPU has instructions for that.
    """

    def __init__(self, dtype: torch.dtype, may_quantise: bool) -> None:
        self.dtype = dtype
        self.may_quantise = may_quantise and _has_onednn(dtype)
        self._made: dict[nn.Conv2d, Convolution] = {}

    def layer(self, layer: Layer, side: int) -> Convolution:
        """The convolution, for a margin of one: repeated if it upscales, and else mirrored."""
        conv = layer.conv
        is_worth_it = conv.in_channels >= MIN_INT8_CHANNELS
        if self.may_quantise and is_worth_it and quantised.is_exact():
            return self._once(conv, lambda: self._quantised(layer, side))
        if layer.upscale:
            return self._once(conv, lambda: self._upscaling(conv))
        is_wide = min(conv.in_channels, conv.out_channels) >= MIN_WINOGRAD_CHANNELS
        if self.dtype == torch.float32 and is_wide and conv.stride == (1, 1):
            return self._once(conv, lambda: self._winograd(conv))
        return self.plain(conv, side)

    def plain(self, conv: nn.Conv2d, side: int) -> Convolution:
        return self._once(conv, lambda: self._pack(conv.weight, conv.bias, conv.stride[0], side))

    def colours(self, conv: nn.Conv2d, side: int) -> Convolution:
        """The last layer's logits, with 2x2 pixels as 12 channels."""

        def make() -> Convolution:
            assert conv.bias is not None
            return self._pack(fold_block(conv.weight, 2), conv.bias.repeat(4), 2, side)

        return self._once(conv, make)

    def _once(self, conv: nn.Conv2d, make: Callable[[], Convolution]) -> Convolution:
        if conv not in self._made:
            self._made[conv] = make()
        return self._made[conv]

    def _quantised(self, layer: Layer, side: int) -> Convolution:
        weight = layer.conv.weight.detach()
        weight = fold_phases(weight) if layer.upscale else weight
        return quantised.QuantisedConvolution(weight, layer.conv.stride[0], side, layer.upscale)

    def _upscaling(self, conv: nn.Conv2d) -> Convolution:
        kernel = fold_upscale(conv.weight).to(self.dtype, memory_format=torch.channels_last)
        return _on_tiles(partial(F.conv_transpose2d, weight=kernel, stride=2, padding=3))

    def _winograd(self, conv: nn.Conv2d) -> Convolution:
        # The products are matrix products, and not a packed convolution in 36 groups. For some
        # numbers of tiles, oneDNN would repack that at every call, which takes 400 times as long.
        kernel = fold_winograd(conv.weight.detach()).view(36, conv.out_channels, -1).mT.contiguous()

        def convolve(windows: Tensor) -> Tensor:
            count, span, _, channels = windows.shape
            side = span - 2
            scratch = np.empty(36 * LANES, np.float32)
            transformed = torch.empty(count * (side // 4) ** 2, 36, channels)
            shape = count, side, channels
            numba_winograd.transform_data(_flat(windows), shape, scratch, _flat(transformed))
            products = torch.bmm(transformed.transpose(0, 1), kernel)
            tiles = torch.empty(count, side, side, conv.out_channels)
            numba_winograd.transform_result(_flat(products), scratch, tiles.numpy())
            return tiles

        return convolve

    def _pack(self, weight: Tensor, bias: Tensor | None, stride: int, side: int) -> Convolution:
        weight = weight.detach().to(self.dtype, memory_format=torch.channels_last)
        bias = None if bias is None else bias.detach().to(self.dtype)
        if not _has_onednn(self.dtype):
            return _on_tiles(partial(F.conv2d, weight=weight, bias=bias, stride=stride))
        # torch.compile uses these two operators. F.conv2d would reorder the weights at every call,
        # and on one thread it leaves small convolutions to a slower library.
        geometry = [0, 0], [stride, stride], [1, 1], 1
        shape = [TYPICAL_BATCH, weight.shape[1], side, side]
        packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *geometry, shape)
        convolve = torch.ops.mkldnn._convolution_pointwise.default
        return _on_tiles(lambda maps: convolve(maps, packed, bias, *geometry, "none", [], ""))


def _has_onednn(dtype: torch.dtype) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if not (is_x86 and torch.backends.mkldnn.is_available()):
        return False
    return dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()


def _on_tiles(convolve: Callable[[Tensor], Tensor]) -> Convolution:
    """Adapt a function of (count, channels, side, side). Channels-last order needs no copy."""
    return lambda windows: convolve(windows.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).contiguous()


def _flat(values: Tensor) -> np.ndarray:
    return values.numpy().reshape(-1)
