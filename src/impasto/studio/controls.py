"""The page's controls, each under the name of its field in `Choices`."""

from typing import Any

import gradio as gr

import impasto


def build_controls(artists: list[str], usual: str) -> dict[str, Any]:
    """Call it within a `gr.Blocks`. What most people need comes first, and the rest is folded."""
    controls: dict[str, Any] = {
        "artist": gr.Dropdown(artists, value=usual, label="Artist"),
        "keep": _share("keep", "Keep", "How much of the photo's detail stays"),
        "strength": _share("strength", "Strength", "From the photo to the full painting"),
        "brush": gr.Slider(
            0,
            impasto.PaintOptions.RANGES["brush"][1],
            0,
            step=0.05,
            label="Brush",
            info="The size of the strokes; 0 follows the picture's size",
        ),
        "keep_colors": gr.Checkbox(label="Keep the colours"),
        "faces": gr.Checkbox(impasto.PaintOptions.faces, label="Keep faces"),
        "protecting": gr.Checkbox(label="Protect the subject"),
        "zoom": gr.Checkbox(label="Zoom in on a large picture"),
    }
    with gr.Accordion("Subject and background", open=False):
        parts = [("Everything", ""), ("Subject", "subject"), ("Background", "background")]
        controls["only"] = gr.Radio(parts, value="", label="What is painted")
        controls["protect"] = _share("protect", "Protection", "How far the subject is protected")
        controls["subject_colors"] = gr.Checkbox(label="Leave the subject its colours")
    with gr.Accordion("Blend two artists", open=False):
        controls["second"] = gr.Dropdown([("nobody", ""), *artists], value="", label="Blend with")
        controls["share"] = gr.Slider(0, 1, 0.5, step=0.05, label="Their share")
    with gr.Accordion("Paint like a picture", open=False):
        controls["like"] = gr.File(label="A painting, in place of the artist", elem_id="like")
    with gr.Accordion("Size and quality", open=False):
        controls["size"] = gr.Number(label="Longer side in pixels", info="0 is the full size")
        controls["print_size"] = gr.Textbox(label="Or a print's size", info="60x40cm or 24x16in")
        controls["dpi"] = gr.Number(label="Dots an inch", info="0 is 300 for a print")
        controls["quality"] = gr.Number(label="Quality", info="1 to 100; 0 is the usual")
    with gr.Accordion("Clips", open=False):
        codecs = [("the usual", ""), *impasto.PaintOptions.CODECS]
        controls["codec"] = gr.Dropdown(codecs, value="", label="Codec")
        controls["fps"] = gr.Number(label="Frames a second", info="0 keeps the clip's own")
        controls["fade_from"] = gr.Number(label="Fade: unpainted at second")
        controls["fade_to"] = gr.Number(label="Fade: fully painted at second")
    return controls


def _share(option: str, label: str, info: str) -> gr.Slider:
    value = getattr(impasto.PaintOptions, option)
    return gr.Slider(0, 1, value, step=0.05, label=label, info=info)
