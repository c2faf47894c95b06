"""One artist, or one blend, as an ONNX file that takes a picture of any size."""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.errors import ImpastoError, needing_extra
from impasto.media.files import written_atomically
from impasto.media.tensors import to_bytes
from impasto.modelfile import BUNDLED, artists
from impasto.networks.canvas import noise_canvas, noise_tiles, padded
from impasto.networks.generator import Generator, centred
from impasto.networks.loading import load_generator
from impasto.networks.plain import PlainBackend
from impasto.networks.pretrained import quiet
from impasto.painting.blend import blend
from impasto.painting.options import PaintOptions


class _Portable(nn.Module):
    """Takes (height, width, 3) bytes and a keep map of any size, and gives bytes."""

    def __init__(self, generator: Generator, backend: PlainBackend, seed: int) -> None:
        super().__init__()
        self.generator = generator
        self.backend = backend
        self.tiles = noise_tiles(seed)

    def forward(self, image: Tensor, keep: Tensor) -> Tensor:
        height, width = image.shape[:2]
        keep = padded(F.interpolate(keep[None, None], (height, width), mode="bilinear")[0, 0])
        photo = padded(image).permute(2, 0, 1)[None].float() / 255
        noise = noise_canvas(self.tiles, *photo.shape[2:])
        painted = self.generator.run(
            self.backend, centred(photo), keep[None, None], noise[None, None]
        ).picture
        return to_bytes(painted[0, :, :height, :width].permute(1, 2, 0) * 255)


def export_onnx(
    output: str | PathLike[str],
    artist: str | Sequence[str] = (),
    *,
    model: str | PathLike[str] | None = None,
    seed: int = PaintOptions.seed,
    force: bool = False,
) -> None:
    """Write a network that paints as `impasto.paint` does with this artist, model and seed."""
    output, requests = Path(output), [artist] if isinstance(artist, str) else artist
    if output.suffix.lower() != ".onnx":
        raise ImpastoError("an exported model's name ends in .onnx", output)
    with needing_extra("export"):
        from impasto.export.onnx_lfn import OPSET, OnnxBackend, onnx_lfn
    weights = blend(requests, artists(model))
    generator = load_generator(Path(model or BUNDLED)).requires_grad_(False)
    backend = OnnxBackend(torch.tensor([weights]), generator.config.norm)
    portable = _Portable(generator, backend, PaintOptions(seed=seed).seed).eval()
    example = torch.zeros(1100, 1300, 3, dtype=torch.uint8), torch.zeros(7, 9)
    with written_atomically(output, force=force) as draft:
        with warnings.catch_warnings(action="ignore"), quiet("torch.onnx"):
            program = torch.onnx.export(
                portable,
                example,
                input_names=["image", "keep"],
                output_names=["painting"],
                dynamic_shapes=({0: "height", 1: "width"}, {0: "keep_height", 1: "keep_width"}),
                opset_version=OPSET,
                custom_translation_table={torch.ops.impasto.lfn.default: onnx_lfn},
                verbose=False,
            )
        assert program is not None
        # The exporter notes each node's stack trace, with the paths of the user's machine.
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()
        draft.write_bytes(program.model_proto.SerializeToString())
