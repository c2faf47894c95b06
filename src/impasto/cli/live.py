"""`impasto live`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from impasto.cli.console import progress_bar, say
from impasto.cli.paint import Options
from impasto.cli.process import loading
from impasto.errors import ImpastoError
from impasto.media.files import refuse_input
from impasto.painting.options import PaintOptions

if TYPE_CHECKING:
    from impasto.media.video.clip import Frame


def live(
    source: Annotated[str, Parameter(allow_leading_hyphen=True)] = "0",
    /,
    *,
    output: Annotated[str | None, Parameter(alias="-o", allow_leading_hyphen=True)] = None,
    options: Options = PaintOptions(),
    mask: Path | None = None,
    duration: float | None = None,
    force: bool = False,
) -> int:
    """Paint a camera or a pipe as its frames arrive.

    Without --size, it paints at the largest size that keeps up with the source.

    Args:
        source: A camera's number, or - for a video on standard input.
        output: A file, or - for Matroska on standard output. Without it, a window opens.
        mask: A picture that is white where the frames must stay recognisable.
        duration: Stop after this many seconds.
        force: Replace the file if it exists.
    """
    if source != "-" and not source.isdecimal():
        raise ImpastoError(
            "live takes a camera's number or -; for a file use impasto paint", source
        )
    if output == "-" and sys.stdout.isatty():
        raise ImpastoError("-o - writes video, so pipe it to a program")

    with loading():
        from impasto.media.video.clip import Excerpt
        from impasto.media.video.encoding import ClipWriter
        from impasto.media.video.sources import open_camera, open_pipe
        from impasto.painting.painter import Painter
        from impasto.painting.video.clips import FrameMaker, paint_clip
        from impasto.painting.video.files import record
        from impasto.painting.video.frames import FramePainter
        from impasto.painting.video.pacing import PacedPainter

        painter = Painter(mask=mask, **options.given())
    if output:
        target = sys.stdout.buffer if output == "-" else Path(output)
        refuse_input([target], *painter.inputs, sys.stdin.buffer if source == "-" else None)
    frame_maker: FrameMaker = FramePainter(painter.pipeline, painter.still_mask)
    excerpt = Excerpt(duration=duration, long_side=options.frame_side, rate=options.fps)
    name = "standard input" if source == "-" else f"camera {source}"
    opened = open_pipe(excerpt) if source == "-" else open_camera(int(source), excerpt)
    # A reader that quits, or a window that is closed, is how a live run usually ends.
    with opened as clip, progress_bar(name) as report, suppress(BrokenPipeError):
        if options.size is None:
            frame_maker = PacedPainter(frame_maker, float(clip.rate))
        if output is None:
            paint_clip(frame_maker, clip, _open_window(), report, name)
        elif output == "-":
            pipe = open(sys.stdout.fileno(), "wb", buffering=0, closefd=False)  # noqa: SIM115
            writer = ClipWriter(pipe, "matroska", clip, options.codec, options.quality)
            try:
                paint_clip(frame_maker, clip, writer.write, report, name)
                writer.close(whole=True)
            finally:
                writer.abandon()
        else:
            record(
                frame_maker, clip, Path(output), force, report, name, options.codec, options.quality
            )
            say(output)
    return 0


def _open_window() -> Callable[[Frame], None]:
    """Open a window, and return a function that shows a frame in it.

    Once the window is closed, that function raises `BrokenPipeError`, as a closed pipe would.
    """
    try:
        import tkinter

        from PIL import Image, ImageTk

        root = tkinter.Tk(className="Impasto")
    except Exception as error:  # No Tk in this Python, or no screen.
        raise ImpastoError(f"cannot open a window ({error}); give -o FILE or -o -") from error
    label = tkinter.Label(root, borderwidth=0)
    label.pack()
    root.bind("<Escape>", lambda event: root.destroy())
    # Tk holds no reference to the image that it shows, so this list keeps it alive.
    shown: list[ImageTk.PhotoImage] = []

    def show(frame: Frame) -> None:
        try:
            shown[:] = [ImageTk.PhotoImage(Image.fromarray(frame.pixels), master=root)]
            label.configure(image=shown[0])
            root.update()
        except tkinter.TclError:
            raise BrokenPipeError from None

    return show
