"""What the page does when a visitor does something."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
from PIL import Image

import impasto
from impasto.studio.choices import Choices
from impasto.studio.easel import Easel

MASK_COLOUR, MASK_OPACITY = (255, 60, 0), 0.55


@contextmanager
def in_plain_words() -> Iterator[None]:
    try:
        yield
    except impasto.ImpastoError as error:
        text = f"{Path(error.file).name}: {error.cause}" if error.file else error.cause
        raise gr.Error(html.escape(text), duration=20, print_exception=False) from error


@in_plain_words()
def preview(easel: Easel | None, *controls: Any) -> Any:
    if easel is None:
        return gr.skip()
    choices = Choices(*controls)
    return *easel.preview(choices), easel.command(choices)


@in_plain_words()
def thumbnails(easel: Easel | None) -> Any:
    return easel.thumbnails() if easel else gr.skip()


@in_plain_words()
def show_mask(easel: Easel | None, protect: bool) -> tuple[Any, Any]:
    """A clip's subject moves, so one drawn mask would not do for it."""
    if easel is None or not protect or easel.is_clip:
        return gr.Column(visible=False), gr.skip()
    mask, photo = easel.mask(), easel.small.convert("RGBA")
    if mask.getbbox() is None:
        gr.Info("No clear subject was found. Brush over what should stay recognisable.")
    layer = Image.new("RGBA", photo.size, MASK_COLOUR)
    layer.putalpha(mask.point(lambda level: round(level * MASK_OPACITY)))
    value = {"background": photo, "layers": [layer], "composite": None}
    return gr.Column(visible=True), value


@in_plain_words()
def correct_mask(easel: Easel, drawn: dict[str, Any]) -> None:
    for layer in drawn["layers"][:1]:
        opacity = layer.getchannel("A")
        easel.correct(opacity.point(lambda level: min(round(level / MASK_OPACITY), 255)))


def paint(easel: Easel | None, progress: gr.Progress = gr.Progress(), *controls: Any) -> Any:  # noqa: B008
    if easel is None:
        return gr.skip()
    with in_plain_words():
        files = easel.paint(Choices(*controls), lambda share, note: progress(share, note or None))
        if not files:
            return gr.skip(), "Stopped.", gr.skip(), gr.skip()
        note = "Stopped: this is how far it came." if easel.stopping else "The finished painting."
        plays = files[0].suffix.lower() in (".mp4", ".m4v", ".mov", ".webm")
        film = gr.Video(str(files[0]) if plays else None, visible=plays)
        return easel.shown_beside(files[0]), note, film, gr.File([*map(str, files)], visible=True)


def stop(easel: Easel | None) -> None:
    if easel:
        easel.stopping = True
