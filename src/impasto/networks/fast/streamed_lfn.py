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
        self._seen = 0

    def __call__(self, start: int) -> Tensor:
        """The strip that begins at row `start`."""
        step, height = self._step, self._source.height
        if not self._waiting:
            self._pull()
        strip = self._waiting.popleft()
        stop = start + len(strip)
        first_node, last_node = start // step, -(-stop // step)
        while self._seen < min((last_node + 1) * step, height):
            self._pull()

        assert self._sums is not None
        cells = self._sums[:, :, first_node : last_node + 2]
        count, total, squares = F.avg_pool2d(cells, 2, stride=1)
        mean = total / count
        deviation = (squares / count - mean.square()).clamp_(min=0).add_(EPSILON).sqrt_()
        rows = slice(start - first_node * step, stop - first_node * step)
        mean, deviation = interpolate(torch.stack([mean, deviation]), step, rows, strip.shape[1])
        grouped = strip.unflatten(2, (len(mean), -1))
        grouped.sub_(mean.to(strip.dtype).permute(1, 2, 0)[..., None])
        grouped.mul_(deviation.reciprocal_().to(strip.dtype).permute(1, 2, 0)[..., None])
        return strip

    def _pull(self) -> None:
        strip, step = self._source.make(self._seen), self._step
        sums = _row_sums(strip, step)
        if self._sums is None:
            # A ring of empty cells gives the nodes on the edge their clipped windows.
            cell_rows = -(-self._source.height // step)
            self._sums = sums.new_zeros(3, sums.shape[1], cell_rows + 2, sums.shape[3] + 2)
        rows = torch.arange(self._seen, self._seen + len(strip), device=strip.device) // step
        first, last = self._seen // step, (self._seen + len(strip) - 1) // step
        # A product, as index_add_ on a GPU sums in no fixed order.
        member = torch.arange(first, last + 1, device=strip.device)[:, None] == rows
        self._sums[:, :, first + 1 : last + 2, 1:-1] += member.float() @ sums
        self._waiting.append(strip)
        self._seen += len(strip)


def _row_sums(strip: Tensor, step: int) -> Tensor:
    """Count, sum and sum of squares of each row's cells: (3, groups, rows, cell columns)."""
    rows, width, channels = strip.shape
    groups, whole = group_count(channels), width - width % step
    parts = []
    for part in (strip[:, :whole], strip[:, whole:]):
        if part.numel():
            cells = part.view(rows, -1, min(step, part.shape[1]), groups, channels // groups)
            if groups == 1:
                flat = cells.flatten(2)[:, :, None]
                total, squares = flat.sum(3).float(), torch.linalg.vector_norm(flat, dim=3).float()
                squares = squares.square_()
            else:
                total = cells.sum(2).float().sum(3)
                squares = torch.linalg.vector_norm(cells, dim=4).float().square_().sum(2)
            count = torch.full_like(total, cells.shape[2] * cells.shape[4])
            parts.append(torch.stack([count, total, squares]))
    return torch.cat(parts, 2).permute(0, 3, 1, 2)
