"""CPU kernels for all that lies between two convolutions. `lfn` and `backend` are their reference.

A map is stored tile by tile, as (tile rows, tile columns, side, side, channels), so that each tile
is one run of memory. `size` is its height and width, which the last tiles may reach past. Channels
are a multiple of `LANES`. `tiles` is (count, 2): the row and column of each tile to work on. A
batch is (count, side, side, channels).
"""

import numpy as np

from impasto.networks.backend import LEAKY_SLOPE
from impasto.networks.lfn import EPSILON
from impasto.simd import copy, inlined, kernel, load, maximum, store, total, zeros

LANES = 16


@inlined
def _inward(position: int, size: int, reflect: bool) -> int:
    """The position in a map that gives its value to one in the margin."""
    if reflect:
        position = size - 1 - abs(size - 1 - abs(position))
    return min(max(position, 0), size - 1)


@kernel
def gather(
    source: np.ndarray,
    size: tuple[int, int],
    tiles: np.ndarray,
    margin: int,
    reflect: bool,
    windows: np.ndarray,
) -> None:
    """Copy tiles with a margin into the batch `windows`. Past the edge, mirror it or repeat it.

    `source` may also be stored as a single tile of any shape.
    """
    height, width = size
    _, _, stored_height, stored_width, channels = source.shape
    span = windows.shape[1]
    side = span - 2 * margin
    for tile in range(len(tiles)):
        top = tiles[tile, 0] * side - margin
        left = tiles[tile, 1] * side - margin
        column = 0
        while column < span:
            across, x = divmod(_inward(left + column, width, reflect), stored_width)
            # Within the map, columns are copied as far as their stored tile goes.
            run = 1
            if 0 <= left + column < width:
                run = min(stored_width - x, width - left - column, span - column)
            down = 0
            for row in range(span):
                y = _inward(top + row, height, reflect)
                if not 0 <= y - down * stored_height < stored_height:
                    down = y // stored_height
                start = down, across, y - down * stored_height, x, 0
                copy(windows, (tile, row, column, 0), source, start, run * channels)
            column += run


@kernel
def scatter_and_sum(
    batch: np.ndarray,
    size: tuple[int, int],
    tiles: np.ndarray,
    block: int,
    features: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Copy a batch into the map `features`, and sum it over squares of side `block`.

    `sums` is (block rows, block columns, groups, 2): the sum, and the sum of squares.
    """
    height, width = size
    _, side, _, channels = batch.shape
    groups = sums.shape[2]
    group_size = channels // groups
    for tile in range(len(tiles)):
        top = tiles[tile, 0] * side
        left = tiles[tile, 1] * side
        for block_top in range(top, min(top + side, height), block):
            for block_left in range(left, min(left + side, width), block):
                for group in range(groups):
                    plain = zeros(LANES)
                    squares = zeros(LANES)
                    for y in range(block_top, min(block_top + block, height)):
                        for channel in range(group * group_size, (group + 1) * group_size, LANES):
                            for x in range(block_left, min(block_left + block, width)):
                                values = load(batch, (tile, y - top, x - left, channel), LANES)
                                plain = plain + values
                                squares = squares + values * values
                    sums[block_top // block, block_left // block, group, 0] = total(plain)
                    sums[block_top // block, block_left // block, group, 1] = total(squares)
        place = tiles[tile, 0], tiles[tile, 1], 0, 0, 0
        copy(features, place, batch, (tile, 0, 0, 0), side * side * channels)


@kernel
def node_statistics(
    sums: np.ndarray, block: int, step: int, shape: tuple[int, int, int], nodes: np.ndarray
) -> None:
    """Mean and standard deviation of a map of `shape`, into (node rows, node columns, groups, 2).

    Nodes are `step` apart, which is a multiple of `block`.
    """
    height, width, channels = shape
    groups = sums.shape[2]
    for row in range(nodes.shape[0]):
        top = max((row - 1) * step, 0)
        bottom = min((row + 1) * step, height)
        for column in range(nodes.shape[1]):
            left = max((column - 1) * step, 0)
            right = min((column + 1) * step, width)
            count = (bottom - top) * (right - left) * channels // groups
            for group in range(groups):
                plain = 0.0
                squares = 0.0
                for y in range(top // block, (bottom + block - 1) // block):
                    for x in range(left // block, (right + block - 1) // block):
                        plain += sums[y, x, group, 0]
                        squares += sums[y, x, group, 1]
                mean = plain / count
                variance = max(squares / count - mean * mean, 0.0)
                nodes[row, column, group, 0] = mean
                nodes[row, column, group, 1] = (variance + EPSILON) ** 0.5


@inlined
def _between(
    nodes: np.ndarray, row: int, column: int, group: int, which: int, down: float
) -> float:
    upper = nodes[row, column, group, which]
    return upper + (nodes[row + 1, column, group, which] - upper) * down


@kernel
def finish(
    features: np.ndarray,
    size: tuple[int, int],
    tiles: np.ndarray,
    nodes: np.ndarray,
    step: int,
    affine: np.ndarray,
    canvas: np.ndarray,
    skipped: np.ndarray,
    gate: np.ndarray,
    bypass: np.ndarray,
) -> None:
    """In place: normalise, scale, shift, add noise and skip, activate, and add the bypass.

    `affine` is (3, channels): the scale, the shift and the noise's grain. `canvas` and `gate` are
    (height, width), `skipped` is a batch, and `bypass` a map. A term with an empty array is absent.
    """
    height, width = size
    _, _, side, _, channels = features.shape
    groups = nodes.shape[2]
    group_size = channels // groups
    block = min(side, step)
    per_pixel = np.float32(1 / step)
    half = np.float32(0.5)
    has_noise = len(canvas) > 0
    has_skip = len(skipped) > 0
    has_bypass = len(bypass) > 0
    for tile in range(len(tiles)):
        tile_row = tiles[tile, 0]
        tile_column = tiles[tile, 1]
        top = tile_row * side
        left = tile_column * side
        for y in range(top, min(top + side, height)):
            row = y // step
            down = (np.float32(y - row * step) + half) * per_pixel
            for block_left in range(left, min(left + side, width), block):
                column = block_left // step
                for group in range(groups):
                    left_mean = _between(nodes, row, column, group, 0, down)
                    left_deviation = _between(nodes, row, column, group, 1, down)
                    mean_rise = _between(nodes, row, column + 1, group, 0, down) - left_mean
                    deviation_rise = (
                        _between(nodes, row, column + 1, group, 1, down) - left_deviation
                    )
                    for x in range(block_left, min(block_left + block, width)):
                        across = (np.float32(x - column * step) + half) * per_pixel
                        mean = left_mean + mean_rise * across
                        inverse = np.float32(1) / (left_deviation + deviation_rise * across)
                        for channel in range(group * group_size, (group + 1) * group_size, LANES):
                            here = tile_row, tile_column, y - top, x - left, channel
                            values = (load(features, here, LANES) - mean) * inverse
                            values = values * load(affine, (0, channel), LANES)
                            values = values + load(affine, (1, channel), LANES)
                            if has_noise:
                                values = values + load(affine, (2, channel), LANES) * canvas[y, x]
                            if has_skip:
                                in_tile = tile, y - top, x - left, channel
                                values = values + load(skipped, in_tile, LANES) * gate[y, x]
                            values = maximum(values, values * LEAKY_SLOPE)
                            if has_bypass:
                                values = values + load(bypass, here, LANES)
                            store(features, here, values)


@kernel
def scatter_colours(blocks: np.ndarray, tiles: np.ndarray, picture: np.ndarray) -> None:
    """Copy a batch of bytes, with 2x2 RGB pixels as its 12 channels, into a picture."""
    height, width, _ = picture.shape
    side = 2 * blocks.shape[1]
    for tile in range(len(tiles)):
        top = tiles[tile, 0] * side
        left = tiles[tile, 1] * side
        for row in range(min(side, height - top)):
            for pair in range(min(side, width - left) // 2):
                in_tile = tile, row >> 1, pair, 6 * (row & 1)
                copy(picture, (top + row, left + 2 * pair, 0), blocks, in_tile, 6)
