"""Painting in an artist's style, with one pass of the generator."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from impasto.errors import ImpastoError
from impasto.media.picture import Size, resize, scaled, size_of
from impasto.modelfile import BUNDLED, read_card
from impasto.networks.config import MINIMUM_SIZE, SIZE_MULTIPLE
from impasto.networks.devices import choose_device
from impasto.networks.loading import load_generator
from impasto.networks.tiled import TiledGenerator
from impasto.painting.blend import blend, slug
from impasto.painting.options import PaintOptions
from impasto.progress import Report


class FeedForward:
    """Paints as one artist of a model, or as a blend of several."""

    def __init__(self, options: PaintOptions) -> None:
        self.options, self.path = options, options.model or BUNDLED
        artists = read_card(self.path).artists
        weights = blend(options.artist, artists)
        self.label = "+".join(
            slug(name) for name, weight in zip(artists, weights, strict=True) if weight
        )
        self.mix = torch.tensor(weights)
        device = choose_device(options.device)
        half = options.precision == "half" or (options.precision, device.type) == ("auto", "cuda")
        state = self.path.stat()
        self.network = _network(
            self.path.resolve(), (state.st_mtime_ns, state.st_ino), device, half
        )

    def __call__(self, rgb: np.ndarray, keep: np.ndarray | float, report: Report) -> np.ndarray:
        """Paint (height, width, 3) bytes of any size. A `keep` map may have any size too."""
        if not self.network.generator.config.keep and (
            isinstance(keep, np.ndarray) or keep not in (0, PaintOptions.keep)
        ):
            raise ImpastoError("this model was trained without keep and masks", self.path)
        # The network's strokes have one size, so a broader brush is a smaller canvas.
        width, height = size = scaled(size_of(rgb), 1 / self.options.brush)
        image = _padded(resize(rgb, size))
        gate = _padded(resize(keep, size)) if isinstance(keep, np.ndarray) else keep
        noise = noise_canvas(self.options.seed, (image.shape[1], image.shape[0]))
        painted = self.network(image, self.mix, gate, noise, report)[:height, :width]
        return resize(painted.contiguous().numpy(), size_of(rgb))


def noise_canvas(seed: int, size: Size) -> torch.Tensor:
    """Standard normal (height, width), drawn on the CPU so that every device gets the same."""
    return torch.randn(size[::-1], generator=torch.Generator().manual_seed(seed))


def _padded(pixels: np.ndarray) -> torch.Tensor:
    """Mirrored at the bottom and right, up to a size that the generator takes."""
    extra = [max(side + -side % SIZE_MULTIPLE, MINIMUM_SIZE) - side for side in pixels.shape[:2]]
    margins = [(0, more) for more in extra] + [(0, 0)] * (pixels.ndim - 2)
    if any(extra):
        pixels = np.pad(pixels, margins, "reflect")
    return torch.from_numpy(np.require(pixels, requirements=["C", "W"]))


@lru_cache(maxsize=4)
def _network(
    path: Path, stamp: tuple[int, int], device: torch.device, half: bool
) -> TiledGenerator:
    """`stamp` is only part of the key, so that a file that has changed is read again."""
    halves = torch.bfloat16 if device.type == "cpu" else torch.float16
    generator = load_generator(path).requires_grad_(False).to(device)
    return TiledGenerator(generator, halves if half else torch.float32)
