"""A chain of FFmpeg's filters."""

from collections.abc import Iterator, Sequence

import av
from av.filter import Graph


class Filters:
    """A filter graph for frames in the format of `first`. Each step is "name=arguments".

    The special step "palette" quantises each frame to a palette of its own, as a GIF needs.
    """

    def __init__(self, first: av.VideoFrame, steps: Sequence[str]) -> None:
        self.graph = Graph()
        self.frame_format = _frame_format(first)
        last = self.graph.add(
            "buffer",
            video_size=f"{first.width}x{first.height}",
            pix_fmt=first.format.name,
            time_base=str(first.time_base),
            colorspace=str(first.colorspace),
            range=str(first.color_range),
        )
        for step in [*steps, "buffersink"]:
            if step == "palette":
                fork = self.graph.add("split")
                palette = self.graph.add("palettegen", "stats_mode=single")
                # An ordered dither holds still from frame to frame.
                node = self.graph.add("paletteuse", "new=1:dither=bayer:bayer_scale=4")
                last.link_to(fork)
                fork.link_to(node, 0, 0)
                fork.link_to(palette, 1, 0)
                palette.link_to(node, 0, 1)
            else:
                name, _, arguments = step.partition("=")
                node = self.graph.add(name, arguments or None)
                last.link_to(node)
            last = node
        self.graph.configure()

    def fits(self, frame: av.VideoFrame) -> bool:
        """Whether `frame` has the size, pixel format and colour tags that the graph expects."""
        return _frame_format(frame) == self.frame_format

    def __call__(self, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        """The frames that are ready after this one goes in. None flushes the rest."""
        self.graph.vpush(frame)
        while True:
            try:
                yield self.graph.vpull()
            except av.BlockingIOError, av.EOFError:
                return


def _frame_format(frame: av.VideoFrame) -> tuple[object, ...]:
    colour = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
    return frame.width, frame.height, frame.format.name, *colour
