"""Triton kernels for all that lies between two convolutions. Maps are (height, width, channels)."""

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["height", "width", "step"])
def cell_sums(
    features: tl.tensor,
    sums: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    channels: tl.tensor,
    step: tl.tensor,
    GROUP: tl.constexpr,
    LANES: tl.constexpr,
    PIXELS: tl.constexpr,
) -> None:
    """Sum and sum of squares of a cell, into (cell rows, cell columns, groups, 2)."""
    column, row, group = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    lanes = tl.arange(0, LANES)[None, :]
    total = tl.zeros((PIXELS, LANES), tl.float32)
    squares = tl.zeros((PIXELS, LANES), tl.float32)
    for first in range(0, step * step, PIXELS):
        pixel = first + tl.arange(0, PIXELS)[:, None]
        y, x = row * step + pixel // step, column * step + pixel % step
        inside = (pixel < step * step) & (y < height) & (x < width) & (lanes < GROUP)
        place = (y * width + x) * channels + group * GROUP + lanes
        values = tl.load(features + place, inside, 0.0).to(tl.float32)
        total += values
        squares += values * values
    cell = ((row * tl.num_programs(0) + column) * tl.num_programs(2) + group) * 2
    tl.store(sums + cell, tl.sum(total))
    tl.store(sums + cell + 1, tl.sum(squares))


@triton.jit(do_not_specialize=["height", "width", "step", "groups", "group_size"])
def node_statistics(
    sums: tl.tensor,
    nodes: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    step: tl.tensor,
    groups: tl.tensor,
    group_size: tl.tensor,
    EPSILON: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Mean and standard deviation, into (cell rows + 1, cell columns + 1, groups, 2)."""
    rows, columns = tl.cdiv(height, step), tl.cdiv(width, step)
    node = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    group = node % groups
    column = node // groups % (columns + 1)
    row = node // groups // (columns + 1)
    total = tl.zeros((BLOCK,), tl.float32)
    squares = tl.zeros((BLOCK,), tl.float32)
    for corner in tl.static_range(4):
        y, x = row - corner // 2, column - corner % 2
        inside = (y >= 0) & (y < rows) & (x >= 0) & (x < columns)
        cell = ((y * columns + x) * groups + group) * 2
        total += tl.load(sums + cell, inside, 0.0)
        squares += tl.load(sums + cell + 1, inside, 0.0)
    window_height = tl.minimum((row + 1) * step, height) - tl.maximum((row - 1) * step, 0)
    window_width = tl.minimum((column + 1) * step, width) - tl.maximum((column - 1) * step, 0)
    count = tl.maximum(window_height * window_width * group_size, 1).to(tl.float32)
    mean = total / count
    deviation = tl.sqrt(tl.maximum(squares / count - mean * mean, 0.0) + EPSILON)
    tl.store(nodes + 2 * node, mean, row <= rows)
    tl.store(nodes + 2 * node + 1, deviation, row <= rows)


@triton.jit
def inward(position: tl.tensor, size: tl.tensor, reflect: tl.tensor) -> tl.tensor:
    """The position in a map that gives its value to one in the margin."""
    mirrored = size - 1 - tl.abs(size - 1 - tl.abs(position))
    return tl.minimum(tl.maximum(tl.where(reflect != 0, mirrored, position), 0), size - 1)


@triton.jit
def _bilinear(
    corner: tl.tensor, across: tl.tensor, down: tl.tensor, right: tl.tensor, below: tl.tensor
) -> tl.tensor:
    upper = tl.load(corner) * (1 - across) + tl.load(corner + right) * across
    lower = tl.load(corner + below) * (1 - across) + tl.load(corner + below + right) * across
    return upper * (1 - down) + lower * down


@triton.jit(do_not_specialize=["height", "width", "step", "margin", "reflect"])
def finish(
    features: tl.tensor,
    nodes: tl.tensor,
    scale: tl.tensor,
    shift: tl.tensor,
    grain: tl.tensor,
    canvas: tl.tensor,
    skipped: tl.tensor,
    gate: tl.tensor,
    bypass: tl.tensor,
    padded: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    channels: tl.tensor,
    step: tl.tensor,
    margin: tl.tensor,
    reflect: tl.tensor,
    SLOPE: tl.constexpr,
    GROUP: tl.constexpr,
    LANES: tl.constexpr,
    PIXELS: tl.constexpr,
) -> None:
    """Normalise, scale, shift, add noise and skip, activate, add the bypass, and pad.

    `skipped` and `bypass` have a margin of one. Terms that are None are compiled out.
    """
    out_x = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    out_y = tl.program_id(1)
    group = tl.program_id(2)
    groups = tl.num_programs(2)
    x, y = inward(out_x - margin, width, reflect), inward(out_y - margin, height, reflect)
    below = (tl.cdiv(width, step) + 1) * groups * 2
    corner = nodes + y // step * below + (x // step * groups + group) * 2
    across, down = (x % step + 0.5) / step, (y % step + 0.5) / step
    mean = _bilinear(corner, across, down, groups * 2, below)
    inverse = 1 / _bilinear(corner + 1, across, down, groups * 2, below)

    lanes = tl.arange(0, LANES)[None, :]
    channel = group * GROUP + lanes
    in_group = lanes < GROUP
    pixel = (y * width + x)[:, None]
    with_margin = ((y + 1) * (width + 2) + x + 1)[:, None] * channels + channel
    values = tl.load(features + pixel * channels + channel, in_group).to(tl.float32)
    values = (values - mean[:, None]) * inverse[:, None]
    values = values * tl.load(scale + channel, in_group) + tl.load(shift + channel, in_group)
    if grain is not None:
        values += tl.load(grain + channel, in_group).to(tl.float32) * tl.load(canvas + pixel)
    if skipped is not None:
        values += tl.load(skipped + with_margin, in_group).to(tl.float32) * tl.load(gate + pixel)
    values = tl.maximum(values, SLOPE * values)
    if bypass is not None:
        values += tl.load(bypass + with_margin, in_group)
    out_width = width + 2 * margin
    place = (out_y * out_width + out_x)[:, None] * channels + channel
    tl.store(padded + place, values, in_group & (out_x < out_width)[:, None])
