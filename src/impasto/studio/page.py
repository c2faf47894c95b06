"""The page's layout, and which action each control sets off."""

from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

import impasto
from impasto.studio import actions
from impasto.studio.choices import Choices
from impasto.studio.controls import build_controls
from impasto.studio.easel import Easel
from impasto.studio.options import StudioOptions

_gallery = partial(
    gr.Gallery, show_label=False, columns=4, allow_preview=False, interactive=False, buttons=[]
)


class Page:
    """Built within a `gr.Blocks`. `root` is the one folder that the server gives files from."""

    def __init__(self, options: StudioOptions, root: Path) -> None:
        self.options, self.root = options, root
        self.names, self.samples = list(impasto.artists(options.model)), impasto.sample_photos()
        self.easel, self.mask = gr.State(delete_callback=actions.stop), gr.State()
        gr.Markdown("# Impasto")
        with gr.Row():
            with gr.Column(scale=3):
                self._pictures()
            with gr.Column(scale=1, min_width=320):
                self._sources()
                self._controls()
        self.previewing: dict[str, Any] = {
            "fn": actions.preview,
            "inputs": self.inputs,
            "outputs": [self.compared, self.note, self.command],
            "show_progress": "hidden",
        }
        self.masking: dict[str, Any] = {
            "fn": actions.show_mask,
            "inputs": self.inputs,
            "outputs": self.mask,
            "show_progress_on": self.compared,
        }

    def _pictures(self) -> None:
        self.compared = gr.ImageSlider(
            show_label=False, interactive=False, max_height=620, buttons=[], elem_id="compared"
        )
        self.note = gr.Markdown()
        self.film = gr.Video(visible=False, interactive=False, show_label=False)
        with gr.Column(visible=False) as self.mask_panel:
            self._mask_editor()
        self.styles = _gallery(object_fit="cover", elem_id="styles")

    def _mask_editor(self) -> None:
        self.editor = gr.ImageEditor(
            label="The bright part is protected",
            type="pil",
            format="png",
            sources=(),
            transforms=(),
            layers=False,
            buttons=[],
            brush=gr.Brush(16, ["#ff7800"], color_mode="fixed"),
            height=520,
            elem_id="editor",
        )
        with gr.Row():
            for verb, protect in (("Protect", True), ("Release", False)):
                correct = partial(actions.correct_mask, protect=protect)
                button = gr.Button(f"{verb} what I brushed")
                button.click(correct, [self.easel, self.editor], self.mask)

    def _sources(self) -> None:
        with gr.Tab("Photo or clip"):
            self.upload = gr.File(show_label=False, height=120, elem_id="upload")
        with gr.Tab("Samples"):
            self.picker = _gallery([str(path) for path in self.samples], elem_id="samples")
        with gr.Tab("Webcam"):
            self.camera = gr.Image(
                sources=["webcam"],
                type="filepath",
                format="png",
                show_label=False,
                elem_id="camera",
            )
        with gr.Row():
            self.start = gr.Button("Paint", variant="primary", scale=2, min_width=80)
            self.stop = gr.Button("Stop", scale=1, min_width=80)
        self.files = gr.File(
            label="Download", file_count="multiple", visible=False, elem_id="files"
        )

    def _controls(self) -> None:
        usual = impasto.Painter(model=self.options.model, device=self.options.device).label
        self.controls = build_controls(self.names, usual if usual in self.names else self.names[0])
        self.artist, self.like = self.controls["artist"], self.controls["like"]
        self.inputs = [self.easel, *(self.controls[field.name] for field in fields(Choices))]
        """What an action is given: the easel, and then `Choices`' fields in their order."""
        self.command = gr.Textbox(
            label="The same, as a command",
            interactive=False,
            buttons=["copy"],
            lines=2,
            elem_id="command",
        )

    def connect(self, blocks: gr.Blocks) -> None:
        fresh = [self.easel, self.upload, self.files, self.film]
        for arrival in (
            blocks.load(lambda: self._put_up(self.samples[0]), None, fresh),
            self.upload.upload(self._put_up, self.upload, fresh),
            self.camera.input(self._put_up, self.camera, fresh),
            self.picker.select(self._picked_sample, None, fresh),
        ):
            shown = arrival.success(**self.previewing)
            shown.then(actions.thumbnails, self.easel, self.styles).then(**self.masking)
        self.styles.select(
            self._picked_style, None, [self.artist, self.like], show_progress="hidden"
        )
        # As in the library, painting like a picture protects the subject unless told not to.
        self.like.upload(lambda: True, None, self.controls["protecting"])
        about_the_subject = (
            self.controls[name] for name in ("protecting", "only", "subject_colors")
        )
        gr.on([control.change for control in about_the_subject], **self.masking)
        # An editor that is given a new picture while it shows may miss strokes, so it hides first.
        panel = [self.mask_panel, self.editor]
        hidden = self.mask.change(
            lambda: (gr.Column(visible=False), None), None, panel, show_progress="hidden"
        )
        hidden.then(lambda shown: (gr.Column(visible=bool(shown)), shown), self.mask, panel)
        # Half-typed text is no size yet, so that box counts only once it is left.
        typed = self.controls["print_size"]
        instant = [control for control in self.controls.values() if control is not typed]
        changes = [typed.blur, typed.submit, *(control.change for control in (*instant, self.mask))]
        gr.on(changes, trigger_mode="always_last", **self.previewing)
        self.start.click(
            actions.paint,
            self.inputs,
            [self.compared, self.note, self.film, self.files],
            show_progress_on=self.compared,
            concurrency_limit=4,
        )
        self.stop.click(actions.stop, self.easel, queue=False)

    @actions.in_plain_words()
    def _put_up(self, source: str | Path | None) -> Any:
        if source is None:
            return gr.skip()
        easel = Easel(Path(source), self.options, self.root)
        return easel, None, gr.File(visible=False), gr.Video(visible=False)

    def _picked_sample(self, event: gr.SelectData) -> Any:
        return self._put_up(self.samples[event.index])

    def _picked_style(self, event: gr.SelectData) -> tuple[str, None]:
        return self.names[event.index], None
