"""A chain of FFmpeg's filters."""

from collections.abc import Iterator, Sequence

import av
from av.filter import Graph


class Filters:
    """Filters for frames like `first`. Each step is "name=arguments".

    "palette" stands for the fork that gives each frame a palette of its own.
    """

    def __init__(self, first: av.VideoFrame, steps: Sequence[str]) -> None:
        self.graph = Graph()
        self.layout = _layout(first)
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
                fork, palette = (
                    self.graph.add("split"),
                    self.graph.add("palettegen", "stats_mode=single"),
                )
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
        return _layout(frame) == self.layout

    def __call__(self, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        """The frames that are ready after this one goes in. None flushes the rest."""
        self.graph.vpush(frame)
        while True:
            try:
                yield self.graph.vpull()
            except (av.BlockingIOError, av.EOFError):
                return


def _layout(frame: av.VideoFrame) -> tuple[object, ...]:
    colour = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
    return frame.width, frame.height, frame.format.name, *colour
