"""A model, or one artist of it, as an ONNX file that takes a picture of any size."""

import json
import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.errors import ImpastoError, needing_extra, quiet
from impasto.media.files import written_atomically
from impasto.media.tensors import to_bytes
from impasto.modelfile import BUNDLED, read_card
from impasto.networks.canvas import noise_canvas, noise_tiles, padded
from impasto.networks.generator import Generator, centred
from impasto.networks.merging import Part, blended_generator, mix_of
from impasto.networks.plain import PlainBackend
from impasto.painting.blend import blend
from impasto.painting.feedforward import parts_of
from impasto.painting.options import PaintOptions

MIN_HALF_PRECISION_SIZE = 256
"""Tensors with fewer values are constants of the arithmetic, and stay as they are."""


class _ExportedGenerator(nn.Module):
    """Takes (height, width, 3) bytes, a keep map of any size and the artists' weights."""

    def __init__(
        self, generator: Generator, backend: type[PlainBackend], mix: Tensor, seed: int
    ) -> None:
        super().__init__()
        self.generator = generator
        self.backend = backend
        self.mix = mix
        self.tiles = noise_tiles(seed)

    def forward(self, image: Tensor, keep: Tensor, artists: Tensor | None = None) -> Tensor:
        height, width = image.shape[:2]
        mix = self.mix if artists is None else artists / artists.sum()
        backend = self.backend(mix[None], self.generator.config.norm)
        keep = F.interpolate(keep[None, None], (height, width), mode="bilinear")
        keep = padded(keep[0, 0])
        # Floats from the first step to the last: TensorRT cannot gather or transpose bytes.
        photo = padded(image.float()).permute(2, 0, 1)[None] / 255
        noise = noise_canvas(self.tiles, *photo.shape[2:])
        maps = keep[None, None], noise[None, None]
        painted = self.generator.run(backend, centred(photo), *maps).picture
        return to_bytes(painted[0, :, :height, :width].permute(1, 2, 0) * 255)


def export_onnx(
    output: str | PathLike[str],
    artist: str | Sequence[str] = (),
    *,
    model: str | PathLike[str] | None = None,
    seed: int = PaintOptions.seed,
    force: bool = False,
) -> None:
    """Write the generator with this model and seed. Without `artist`, it has all of the model's."""
    output = Path(output)
    options = PaintOptions(artist=artist, model=model, seed=seed)  # type: ignore[arg-type]
    if output.suffix.lower() != ".onnx":
        raise ImpastoError("an exported model's name ends in .onnx", output)
    with needing_extra("export"):
        from impasto.export.onnx_lfn import OPSET, OnnxBackend, onnx_lfn
    if options.artist:
        _, parts = parts_of(options)
    else:
        path = Path(model or BUNDLED)
        parts = (Part(path, tuple(blend((), read_card(path).artists))),)
    names = read_card(parts[0].path).artists
    mix = torch.tensor(mix_of(parts))
    generator = blended_generator(parts)
    module = _ExportedGenerator(generator, OnnxBackend, mix, options.seed).eval()
    inputs = {
        "image": (torch.zeros(1100, 1300, 3, dtype=torch.uint8), {0: "height", 1: "width"}),
        "keep": (torch.zeros(7, 9), {0: "keep_height", 1: "keep_width"}),
    }
    if not options.artist:
        inputs["artists"] = mix.clone(), {}
    with written_atomically(output, force=force) as draft:
        with warnings.catch_warnings(action="ignore"), quiet("torch.onnx"):
            program = torch.onnx.export(
                module,
                tuple(example for example, _ in inputs.values()),
                input_names=list(inputs),
                output_names=["painting"],
                dynamic_shapes=tuple(axes for _, axes in inputs.values()),
                opset_version=OPSET,
                custom_translation_table={torch.ops.impasto.lfn.default: onnx_lfn},
                verbose=False,
            )
        assert program is not None
        draft.write_bytes(_serialised(program.model_proto, None if options.artist else names))


def _serialised(model: Any, names: Sequence[str] | None) -> bytes:
    """The file's bytes. Weights are stored in half precision, and cast when they are loaded."""
    from onnx import TensorProto, helper, numpy_helper

    graph = model.graph
    for weights in graph.initializer:
        values = numpy_helper.to_array(weights)
        if weights.data_type == TensorProto.FLOAT and values.size >= MIN_HALF_PRECISION_SIZE:
            half = f"{weights.name}.half"
            cast = helper.make_node("Cast", [half], [weights.name], to=TensorProto.FLOAT)
            graph.node.insert(0, cast)
            weights.CopyFrom(numpy_helper.from_array(values.astype("float16"), half))
    # The exporter notes each node's stack trace, with the paths of the user's machine.
    for node in graph.node:
        del node.metadata_props[:]
    del graph.value_info[:]
    if names:
        helper.set_model_props(model, {"artists": json.dumps(names)})
    return model.SerializeToString()
