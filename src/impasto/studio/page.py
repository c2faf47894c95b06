"""The page's layout, and which action each control sets off."""

from pathlib import Path
from typing import Any

import gradio as gr

import impasto
from impasto.studio import actions
from impasto.studio.easel import Easel
from impasto.studio.options import StudioOptions


def _slider(option: str, label: str, info: str) -> gr.Slider:
    lowest, highest = impasto.PaintOptions.RANGES[option]
    value = getattr(impasto.PaintOptions, option)
    return gr.Slider(lowest, highest, value, step=0.05, label=label, info=info)


def build_page(options: StudioOptions, root: Path) -> gr.Blocks:
    """`root` is the one folder that the server gives files from."""
    names, samples = list(impasto.artists(options.model)), impasto.sample_photos()
    usual = impasto.Painter(model=options.model, device=options.device).label
    with gr.Blocks(title="Impasto", analytics_enabled=False, fill_width=True) as page:
        easel = gr.State(delete_callback=actions.stop)
        gr.Markdown("# Impasto")
        with gr.Row():
            with gr.Column(scale=3):
                compared = gr.ImageSlider(
                    show_label=False,
                    interactive=False,
                    max_height=620,
                    elem_id="compared",
                    buttons=["fullscreen"],
                )
                note = gr.Markdown(elem_id="note")
                styles = gr.Gallery(
                    show_label=False,
                    columns=4,
                    allow_preview=False,
                    object_fit="cover",
                    interactive=False,
                    buttons=[],
                    elem_id="styles",
                )
                with gr.Column(visible=False) as masking:
                    editor = _mask_editor()
                    corrected = gr.Button("Use my corrections")
                film = gr.Video(visible=False, interactive=False, show_label=False)
            with gr.Column(scale=1, min_width=320):
                with gr.Tab("Photo or clip"):
                    upload = gr.File(show_label=False, height=120, elem_id="upload")
                with gr.Tab("Samples"):
                    picker = gr.Gallery(
                        [str(path) for path in samples],
                        show_label=False,
                        columns=4,
                        allow_preview=False,
                        interactive=False,
                        buttons=[],
                        elem_id="samples",
                    )
                with gr.Tab("Webcam"):
                    camera = gr.Image(
                        sources=["webcam"],
                        type="filepath",
                        format="png",
                        show_label=False,
                        elem_id="camera",
                    )
                with gr.Row():
                    start = gr.Button("Paint", variant="primary", scale=2, min_width=80)
                    stop = gr.Button("Stop", scale=1, min_width=80)
                files = gr.File(
                    label="Download", file_count="multiple", visible=False, elem_id="files"
                )
                artist = gr.Dropdown(
                    names, value=usual if usual in names else names[0], label="Artist"
                )
                keep = _slider("keep", "Keep", "How much of the photo's detail stays")
                brush = _slider("brush", "Brush", "The size of the strokes")
                colours = gr.Checkbox(impasto.PaintOptions.keep_colors, label="Keep the colours")
                protect = gr.Checkbox(label="Protect the subject")
                zoom = gr.Checkbox(label="Zoom in on a large picture")
                with gr.Accordion("Blend two artists", open=False):
                    second = gr.Dropdown([("nobody", ""), *names], value="", label="Blend with")
                    share = gr.Slider(0, 1, 0.5, step=0.05, label="Their share")
                with gr.Accordion("Paint like a picture", open=False):
                    like = gr.File(label="A painting, in place of the artist", elem_id="like")
                size = gr.Number(None, label="Longer side in pixels", info="0 is the full size")
                command = gr.Textbox(
                    label="The same, as a command",
                    interactive=False,
                    buttons=["copy"],
                    lines=2,
                    elem_id="command",
                )

        controls = [artist, second, share, like, keep, brush, colours, size, protect, zoom]
        previewing: dict[str, Any] = {
            "fn": actions.preview,
            "inputs": [easel, *controls],
            "outputs": [compared, note, command],
            "show_progress": "hidden",
        }

        @actions.in_plain_words()
        def put_up(source: str | Path) -> tuple[Easel, gr.File, gr.Video]:
            return (
                Easel(Path(source), options, root),
                gr.File(visible=False),
                gr.Video(visible=False),
            )

        def picked_sample(event: gr.SelectData) -> Any:
            return put_up(samples[event.index])

        def picked_style(event: gr.SelectData) -> tuple[str, None]:
            return names[event.index], None

        fresh = [easel, files, film]
        for arrival in (
            page.load(lambda: put_up(samples[0]), None, fresh),
            upload.upload(put_up, upload, fresh),
            camera.input(lambda shot: put_up(shot) if shot else gr.skip(), camera, fresh),
            picker.select(picked_sample, None, fresh),
        ):
            shown = arrival.success(**previewing).then(actions.thumbnails, easel, styles)
            shown.then(actions.show_mask, [easel, protect], [masking, editor])
        styles.select(picked_style, None, [artist, like], show_progress="hidden")
        # Like the library, painting like a picture protects the subject unless told not to.
        like.upload(lambda: True, None, protect)
        changes = [control.change for control in controls]  # type: ignore[attr-defined]
        gr.on(changes, trigger_mode="always_last", **previewing)
        protect.change(actions.show_mask, [easel, protect], [masking, editor])
        corrected.click(actions.correct_mask, [easel, editor]).success(**previewing)
        start.click(
            actions.paint,
            [easel, *controls],
            [compared, note, film, files],
            show_progress_on=compared,
            concurrency_limit=4,
        )
        stop.click(actions.stop, easel, queue=False)
    return page


def _mask_editor() -> gr.ImageEditor:
    colour = "rgba({}, {}, {}, {})".format(*actions.MASK_COLOUR, actions.MASK_OPACITY)
    return gr.ImageEditor(
        label="What is protected: brush to add, and erase to remove",
        type="pil",
        format="png",
        sources=(),
        transforms=(),
        layers=False,
        buttons=[],
        brush=gr.Brush(colors=[colour], color_mode="fixed"),
        height=520,
        elem_id="editor",
    )
