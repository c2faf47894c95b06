"""The generator on a CPU, layer by layer, over square tiles that all cores share.

A batch of tiles is gathered, convolved and summed while it is in one core's cache. A second pass
does the rest of the layer. The maps can be kept, and then a later picture recomputes only some
tiles and takes their surroundings from the earlier one, as in Li et al.'s spatially sparse
inference (NeurIPS 2022).
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from impasto import simd
from impasto.networks.backend import Noise, Skip
from impasto.networks.canvas import TILE_SIDE, tile_grid
from impasto.networks.config import GeneratorConfig
from impasto.networks.fast import numba_lfn
from impasto.networks.fast.packed import PackedConvolutions
from impasto.networks.generator import Generator, centred
from impasto.networks.layers import Layer
from impasto.networks.lfn import group_count
from impasto.opencv import cv2
from impasto.progress import Report, ignore
from impasto.simd import as_array
from impasto.threads import parallel_for, single_threaded_torch

BATCH_BYTES = 2**20
"""A batch's result has about the size of a core's own cache. Smaller batches cost more in calls."""
MAX_BATCH = 32
"""The most tiles in a batch. With more, the smallest maps give too few batches to share."""
MIN_BATCH = 4
"""Even a few tiles are shared between two cores, if each then has this many."""
MAX_MAP_BYTES = 1_300_000_000
"""Whole maps may take this much: a 4K picture in bfloat16. A larger one is painted in strips."""


class TiledMap(NamedTuple):
    values: Tensor
    """Stored as `numba_lfn` describes."""
    size: tuple[int, int]
    """Height and width."""
    side: int
    """The side of a tile, in this map's pixels."""


def can_tile(config: GeneratorConfig, pixels: int, dtype: torch.dtype) -> bool:
    """Whether `TiledGenerator` can paint a picture of this many pixels with such a generator."""
    if dtype not in (torch.float32, torch.bfloat16):
        return False
    if any(width % numba_lfn.LANES for width in (*config.encoder_widths, *config.upscale_widths)):
        return False
    # Count the values that the maps hold for each pixel of the picture.
    values = sum(width / 4**level for level, width in enumerate(config.encoder_widths))
    for level, (width, blocks) in enumerate(
        zip(config.upscale_widths[::-1], config.upscale_blocks[::-1], strict=True)
    ):
        values += (1 + 2 * blocks) * width / 4**level
    return values * pixels * dtype.itemsize <= MAX_MAP_BYTES


class TiledGenerator:
    """Paints pictures of (height, width, 3) bytes. One thread may use it at a time.

    With `keeps_maps`, it holds every layer's map, so that the next picture can be painted in part.
    """

    def __init__(
        self, generator: Generator, convolutions: PackedConvolutions, keeps_maps: bool = False
    ) -> None:
        self.generator = generator
        self.convolutions = convolutions
        self.maps: dict[nn.Module, Tensor] | None = {} if keeps_maps else None
        self.held_shape: torch.Size | None = None
        """The shape of the picture that `maps` are complete for."""

    @torch.inference_mode()
    def __call__(
        self,
        image: Tensor,
        mix: Tensor,
        keep: Tensor | float,
        noise: Tensor,
        report: Report = ignore,
        wanted: np.ndarray | None = None,
    ) -> Tensor:
        """As `FastGenerator`. Tiles outside the boolean grid `wanted` stay as they were."""
        if wanted is None or image.shape != self.held_shape:
            wanted = np.ones(tile_grid(image.shape[1], image.shape[0]), bool)
            if self.maps and image.shape != self.held_shape:
                self.maps.clear()
        self.held_shape = None
        layer_count = sum(isinstance(module, Layer) for module in self.generator.modules())
        backend = TiledBackend(self.convolutions, mix, wanted, self.maps, report, layer_count)
        keep = keep[None, None] if isinstance(keep, Tensor) else keep
        with single_threaded_torch():
            source = backend.source(image)
            picture = self.generator.run(backend, source, keep, noise[None, None]).picture
        if self.maps is None:
            return picture
        self.held_shape = image.shape
        return picture.clone()


class TiledBackend:
    """One pass over the `wanted` tiles. It writes into `maps` where those are given."""

    def __init__(
        self,
        convolutions: PackedConvolutions,
        mix: Tensor,
        wanted: np.ndarray,
        maps: dict[nn.Module, Tensor] | None,
        report: Report,
        layer_count: int,
    ) -> None:
        self.convolutions = convolutions
        self.dtype = convolutions.dtype
        self.mix = mix[None]
        self.tiles = np.ascontiguousarray(np.argwhere(wanted))
        self.grid = wanted.shape
        self.maps = maps
        self.report = report
        self.layer_count = layer_count
        self.layers_done = 0

    def source(self, image: Tensor) -> TiledMap:
        """The picture's bytes as the encoder's first map."""
        table = as_array(centred(torch.arange(256) / 255).to(self.dtype))
        values = torch.from_numpy(cv2.LUT(image.numpy(), table)).view(self.dtype)
        return TiledMap(values[None, None], (len(image), image.shape[1]), TILE_SIDE)

    def layer(
        self,
        layer: Layer,
        source: TiledMap,
        *,
        noise: Noise | None = None,
        skip: Skip[TiledMap] | None = None,
        bypass: TiledMap | None = None,
    ) -> TiledMap:
        result, nodes = self._convolve(layer, source)
        features = as_array(result.values)
        size = result.size
        scale, shift = layer.norm.affine(self.mix)
        grain = noise.grain.view(1, -1) if noise else torch.zeros_like(scale)
        affine = torch.cat([scale, shift, grain]).numpy()
        canvas = _plane(noise.canvas if noise else None, size)
        gate = _plane(skip.gate if skip else None, size)
        bypassed = as_array(bypass.values) if bypass else features[:0]
        skip_convolution = self.convolutions.plain(skip.conv, result.side) if skip else None

        def finish(tiles: np.ndarray) -> None:
            skipped = features[0, :0]
            if skip and skip_convolution:
                skipped = as_array(skip_convolution(_windows(skip.source, tiles, margin=0)))
            numba_lfn.finish(
                *(features, size, tiles, nodes, layer.norm.window // 2),
                *(affine, canvas, skipped, gate, bypassed),
            )

        # This pass is too light to be worth sharing for a few tiles.
        parallel_for(finish, self._batches(result.side, layer.conv.out_channels, min_parts=1))
        self.layers_done += 1
        self.report(self.layers_done / self.layer_count)
        return result

    def colours(self, conv: nn.Conv2d, source: TiledMap) -> Tensor:
        picture = self._held(conv, (*source.size, 3), torch.uint8)
        margin = conv.kernel_size[0] // 2
        convolution = self.convolutions.colours(conv, source.side + 2 * margin)

        def paint(tiles: np.ndarray) -> None:
            logits = convolution(_windows(source, tiles, margin)).float()
            levels = logits.sigmoid_().mul_(255).round_().to(torch.uint8)
            numba_lfn.scatter_colours(levels.numpy(), tiles, picture.numpy())

        parallel_for(paint, self._batches(source.side, conv.in_channels))
        return picture

    def _convolve(self, layer: Layer, source: TiledMap) -> tuple[TiledMap, np.ndarray]:
        """The convolution's map, and LFN's statistics at its nodes."""
        up, down = (2, 1) if layer.upscale else (1, layer.conv.stride[0])
        height, width = (length * up // down for length in source.size)
        side = source.side * up // down
        channels = layer.conv.out_channels
        groups = group_count(channels)
        step = layer.norm.window // 2
        block = min(side, step)
        features = self._held(layer, (*self.grid, side, side, channels), self.dtype)
        sums_shape = -(-height // block), -(-width // block), groups, 2
        sums = self._held(layer.norm, sums_shape, torch.float32).numpy()
        convolution = self.convolutions.layer(layer, source.side + 2)
        values = as_array(features)

        def convolve(tiles: np.ndarray) -> None:
            batch = convolution(_windows(source, tiles, margin=1, reflect=not layer.upscale))
            numba_lfn.scatter_and_sum(as_array(batch), (height, width), tiles, block, values, sums)

        parallel_for(convolve, self._batches(side, channels))
        nodes = np.empty((-(-height // step) + 1, -(-width // step) + 1, groups, 2), np.float32)
        numba_lfn.node_statistics(sums, block, step, (height, width, channels), nodes)
        return TiledMap(features, (height, width), side), nodes

    def _held(self, owner: nn.Module, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        """What `owner` wrote for the last picture if maps are kept, and else new memory."""
        if self.maps is None:
            return simd.empty(shape, dtype)
        if owner not in self.maps:
            self.maps[owner] = simd.empty(shape, dtype)
        return self.maps[owner]

    def _batches(self, side: int, channels: int, min_parts: int = 2) -> list[np.ndarray]:
        """The tiles in batches of nearly equal size.

        They do not depend on the number of cores, and so neither does the painting.
        """
        tile_bytes = side * side * channels * self.dtype.itemsize
        size = min(max(BATCH_BYTES // tile_bytes, 1), MAX_BATCH)
        count = len(self.tiles)
        parts = max(-(-count // size), min(count // MIN_BATCH, min_parts))
        return list(_split(self.tiles, parts))


def _split(tiles: np.ndarray, parts: int) -> Iterator[np.ndarray]:
    bounds = [len(tiles) * part // max(parts, 1) for part in range(parts + 1)]
    return (tiles[start:stop] for start, stop in pairwise(bounds))


def _windows(source: TiledMap, tiles: np.ndarray, margin: int, reflect: bool = True) -> Tensor:
    span = source.side + 2 * margin
    windows = source.values.new_empty(len(tiles), span, span, source.values.shape[-1])
    numba_lfn.gather(
        as_array(source.values), source.size, tiles, margin, reflect, as_array(windows)
    )
    return windows


def _plane(canvas: Tensor | None, size: tuple[int, ...]) -> np.ndarray:
    """A gate or a noise canvas as (height, width) float32. One that is absent is empty."""
    if canvas is None:
        return np.empty((0, 0), np.float32)
    return canvas[0, 0].float().expand(size).contiguous().numpy()
