"""What the page does when a visitor does something."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

import impasto
from impasto.studio.choices import Choices
from impasto.studio.easel import Easel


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
def show_mask(easel: Easel | None, *controls: Any) -> str | None:
    """A clip's subject moves, so one drawn mask would not do for it."""
    if easel is None or easel.is_clip or not Choices(*controls).needs_subject:
        return None
    return _overlay(easel)


def _overlay(easel: Easel) -> str:
    if easel.mask().getbbox() is None:
        gr.Info("Nothing is protected yet. Brush over what should stay recognisable.")
    return easel.shown(impasto.mask_overlay(easel.small, easel.mask()))


@in_plain_words()
def correct_mask(easel: Easel, drawn: dict[str, Any], *, protect: bool) -> str | None:
    for layer in drawn["layers"]:
        easel.correct(layer.getchannel("A"), protect)
    return _overlay(easel)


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
