"""Local Feature Normalization of a stream, in place. `lfn` is its reference."""

from collections import deque

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.fast.streams import Stream
from impasto.networks.lfn import EPSILON, group_count, interpolate


class StreamedNorm:
    """Takes a convolution's strips, and gives them back normalised once their nodes are known.

    Sums and sums of squares suffice here, unlike in the reference: a group holds many channels of a
    convolution, and these differ from each other by about as much as their mean.
    """

    def __init__(self, source: Stream, window: int) -> None:
        self._source = source
        self._step = window // 2
        self._waiting: deque[Tensor] = deque()
        self._sums: Tensor | None = None
        self._rows_read = 0

    def __call__(self, start: int) -> Tensor:
        """The strip that begins at row `start`."""
        step = self._step
        height = self._source.height
        if not self._waiting:
            self._read_strip()
        strip = self._waiting.popleft()
        stop = start + len(strip)
        first_node = start // step
        last_node = -(-stop // step)
        while self._rows_read < min((last_node + 1) * step, height):
            self._read_strip()

        assert self._sums is not None
        cells = self._sums[:, :, first_node : last_node + 2]
        count, total, squares = F.avg_pool2d(cells, 2, stride=1)
        mean = total / count
        variance = (squares / count - mean.square()).clamp_(min=0)
        deviation = variance.add_(EPSILON).sqrt_()
        rows = slice(start - first_node * step, stop - first_node * step)
        mean, deviation = interpolate(torch.stack([mean, deviation]), step, rows, strip.shape[1])
        grouped = strip.unflatten(2, (len(mean), -1))
        grouped.sub_(mean.to(strip.dtype).permute(1, 2, 0)[..., None])
        grouped.mul_(deviation.reciprocal_().to(strip.dtype).permute(1, 2, 0)[..., None])
        return strip

    def _read_strip(self) -> None:
        """Take the source's next strip, and add its sums to those of the cells."""
        step = self._step
        strip = self._source.make(self._rows_read)
        sums = _row_sums(strip, step)
        if self._sums is None:
            # A ring of empty cells gives the nodes on the edge their clipped windows.
            cell_rows = -(-self._source.height // step)
            self._sums = sums.new_zeros(3, sums.shape[1], cell_rows + 2, sums.shape[3] + 2)
        cell_sums = _by_cell_row(sums, self._rows_read, step)
        first = self._rows_read // step + 1
        self._sums[:, :, first : first + cell_sums.shape[2], 1:-1] += cell_sums
        self._waiting.append(strip)
        self._rows_read += len(strip)


def _by_cell_row(sums: Tensor, start: int, step: int) -> Tensor:
    """Add up `_row_sums` within each row of cells, for a strip that begins at row `start`."""
    stop = start + sums.shape[2]
    if stop - start == 1:
        # On CUDA, torch gives a product over one row to Triton, which needs a C compiler.
        return sums
    cell_of_row = torch.arange(start, stop, device=sums.device) // step
    cells = torch.arange(start // step, (stop - 1) // step + 1, device=sums.device)
    # A matrix product, as index_add_ on a GPU sums in no fixed order.
    return (cells[:, None] == cell_of_row).float() @ sums


def _row_sums(strip: Tensor, step: int) -> Tensor:
    """Count, sum and sum of squares of each row's cells: (3, groups, rows, cell columns)."""
    rows, width, channels = strip.shape
    groups = group_count(channels)
    # The last cell may be narrower than the others, so it is summed apart.
    whole = width - width % step
    parts = []
    for part in (strip[:, :whole], strip[:, whole:]):
        if part.numel():
            cells = part.view(rows, -1, min(step, part.shape[1]), groups, channels // groups)
            if groups == 1:
                flat = cells.flatten(2)[:, :, None]
                total = flat.sum(3).float()
                squares = torch.linalg.vector_norm(flat, dim=3).float().square_()
            else:
                total = cells.sum(2).float().sum(3)
                squares = torch.linalg.vector_norm(cells, dim=4).float().square_().sum(2)
            count = torch.full_like(total, cells.shape[2] * cells.shape[4])
            parts.append(torch.stack([count, total, squares]))
    return torch.cat(parts, 2).permute(0, 3, 1, 2)
