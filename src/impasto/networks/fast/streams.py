"""Feature maps that are made, and forgotten, a strip of rows at a time.

A strip is (rows, width, channels). Every layer of the generator needs only nearby rows, so
strips are tiles that need no overlap: nothing is computed twice, and there is no seam to hide.
"""

from collections import deque
from collections.abc import Callable

import torch
from torch import Tensor


class Stream:
    """A map whose strips `make(first row)` gives on demand, from top to bottom.

    A strip is held until every `Reader` has passed it.
    """

    def __init__(self, height: int, width: int, make: Callable[[int], Tensor]) -> None:
        self.height = height
        self.width = width
        self.make = make
        self._strips: deque[tuple[int, Tensor]] = deque()
        self._made = 0
        self._bookmarks: list[int] = []

    def add_bookmark(self) -> int:
        """Register a reader, and return the index that it passes to `pieces`."""
        self._bookmarks.append(0)
        return len(self._bookmarks) - 1

    def pieces(self, start: int, stop: int, bookmark: int, resume: int) -> list[Tensor]:
        """Views that cover rows start..stop, for a reader who next needs row `resume`."""
        while self._made < stop:
            strip = self.make(self._made)
            self._strips.append((self._made, strip))
            self._made += len(strip)
        found = []
        for first, strip in self._strips:
            if first >= stop:
                break
            if first + len(strip) > start:
                found.append(strip[max(start - first, 0) : stop - first])
        self._bookmarks[bookmark] = resume
        needed = min(self._bookmarks)
        while self._strips and self._strips[0][0] + len(self._strips[0][1]) <= needed:
            self._strips.popleft()
        return found


class Reader:
    """One consumer's position in a stream. Make every reader before the first one reads."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._bookmark = stream.add_bookmark()

    def rows(self, start: int, stop: int) -> Tensor:
        pieces = self._stream.pieces(start, stop, self._bookmark, stop)
        return pieces[0] if len(pieces) == 1 else torch.cat(pieces)

    def padded(self, start: int, stop: int, margin: int, *, reflect: bool = True) -> Tensor:
        """Rows start..stop with `margin` more all round, as (1, channels, rows, width).

        Past the map's edge the margin is reflected, or else the edge is repeated.
        """
        height, width = self._stream.height, self._stream.width
        first, last = max(start - margin, 0), min(stop + margin, height)
        resume = stop - margin if stop < height else height
        pieces = self._stream.pieces(first, last, self._bookmark, resume)
        window = pieces[0].new_empty(
            stop - start + 2 * margin, width + 2 * margin, pieces[0].shape[2]
        )
        top = bottom = first - (start - margin)
        for piece in pieces:
            window[bottom : bottom + len(piece), margin : margin + width] = piece
            bottom += len(piece)
        _fill_margins(window, top, bottom, reflect)
        _fill_margins(window.transpose(0, 1), margin, margin + width, reflect)
        return window[None].permute(0, 3, 1, 2)


def _fill_margins(lines: Tensor, start: int, stop: int, reflect: bool) -> None:
    for line in range(start):
        lines[line] = lines[2 * start - line if reflect else start]
    for line in range(stop, len(lines)):
        lines[line] = lines[2 * (stop - 1) - line if reflect else stop - 1]


def as_strip(features: Tensor) -> Tensor:
    """(1, channels, rows, width) as a strip. A map in channels-last order is not copied."""
    return features[0].permute(1, 2, 0).contiguous()
