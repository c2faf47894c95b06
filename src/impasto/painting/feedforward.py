"""Painting in an artist's style, with one pass of the generator."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from impasto.catalogue import model_files
from impasto.devices import choose_device, preferred_dtype
from impasto.errors import ImpastoError
from impasto.media.sizes import Size, scaled, size_of
from impasto.media.tensors import resample
from impasto.modelfile import read_card
from impasto.names import slug
from impasto.networks.canvas import noise_canvas, noise_tiles, padded, padded_side
from impasto.networks.fast.engine import FastGenerator, PlainGenerator
from impasto.networks.merging import Part, blended_generator, mix_of
from impasto.painting.blend import blend
from impasto.painting.options import PaintOptions
from impasto.progress import Report, ignore


class FeedForward:
    """Paints as one artist of a model, or as a blend of several."""

    def __init__(self, options: PaintOptions) -> None:
        self.options = options
        self.label, self.parts = parts_of(options)
        self.device = choose_device(options.device)
        self.mix = torch.tensor(mix_of(self.parts), device=self.device)
        self.noise_tiles = [tile.to(self.device) for tile in noise_tiles(options.seed)]
        half_by_default = options.precision == "auto" and self.device.type != "mps"
        half = options.precision == "half" or half_by_default
        parts = self.parts
        if len(parts) == 1:
            # One file's network serves every blend of its artists, so they share a cache entry.
            parts = (parts[0]._replace(weights=()),)
        versions = tuple(_file_version(part.path) for part in parts)
        self.network = _cached_network(parts, versions, self.device, half)

    def require_keep(self) -> None:
        if not self.network.config.keep:
            raise ImpastoError("this model was trained without keep and masks", self.parts[0].path)

    def canvas(self, size: Size) -> Size:
        """The size to paint at. Strokes have one size, so a broader brush is a smaller canvas."""
        return scaled(size, 1 / self.options.brush_for(size))

    def __call__(self, canvas: Tensor, keep: Tensor | float, report: Report = ignore) -> Tensor:
        """Paint (height, width, 3) bytes of any size. A `keep` map may have any size too."""
        noise = self.noise_for(size_of(canvas))
        return _paint(partial(self.network, report=report), canvas, self.mix, keep, noise)

    def for_frames(self, canvas: Size) -> FeedForwardFrames:
        return FeedForwardFrames(self, canvas)

    def noise_for(self, canvas: Size) -> Tensor:
        width, height = canvas
        return noise_canvas(self.noise_tiles, padded_side(height), padded_side(width))


class FeedForwardFrames:
    """Holds a video's noise, and a generator that can repaint single tiles."""

    def __init__(self, method: FeedForward, canvas: Size) -> None:
        self.paints_every_frame = method.device.type == "cuda"
        self.mix = method.mix
        self.noise = method.noise_for(canvas)
        self.network = method.network.for_frames(self.noise.numel())

    def advance(self, flow: np.ndarray | None) -> None:
        """Do nothing. The kept maps only surround repainted tiles, and need not follow the flow."""

    def __call__(
        self, canvas: Tensor, keep: Tensor | float, tiles: np.ndarray | None, report: Report
    ) -> Tensor:
        """Paint a frame. That takes too little time for `report` to be worth calling."""
        return _paint(partial(self.network, wanted=tiles), canvas, self.mix, keep, self.noise)


def _paint(
    network: Callable[..., Tensor], canvas: Tensor, mix: Tensor, keep: Tensor | float, noise: Tensor
) -> Tensor:
    """Pad the canvas and its keep map to sides that the network takes, and crop its result."""
    width, height = size_of(canvas)
    gate = padded(resample(keep, (width, height))) if isinstance(keep, Tensor) else keep
    return network(padded(canvas), mix, gate, noise)[:height, :width]


def parts_of(options: PaintOptions) -> tuple[str, tuple[Part, ...]]:
    """The label of the artist or blend that `options` ask for, and what each file gives to it."""
    files = model_files(options.model)
    weights = dict(zip(files, blend(options.artist, list(files)), strict=True))
    chosen = [name for name, weight in weights.items() if weight]
    parts = []
    for path in dict.fromkeys(files[name] for name in chosen):
        # An artist whose name leads to another file has no weight in this one.
        own = [weights[name] if files[name] == path else 0.0 for name in read_card(path).artists]
        parts.append(Part(path, tuple(own)))
    return "+".join(map(slug, chosen)), tuple(parts)


def _file_version(path: Path) -> tuple[object, ...]:
    state = path.stat()
    return path.resolve(), state.st_mtime_ns, state.st_ino


@lru_cache(maxsize=4)
def _cached_network(
    parts: tuple[Part, ...], versions: object, device: torch.device, half: bool
) -> FastGenerator | PlainGenerator:
    """Load the network. `versions` is only a cache key, so that a changed file is read again."""
    half_dtype = preferred_dtype(device) if device.type == "cpu" else torch.float16
    generator = blended_generator(parts).to(device)
    if generator.config.norm == "instance":
        return PlainGenerator(generator)
    return FastGenerator(generator, half_dtype if half else torch.float32, may_quantise=half)
