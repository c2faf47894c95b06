"""The shape of a generator."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args

from impasto.errors import ImpastoError

Norm = Literal["local", "instance"]

SIZE_MULTIPLE = 16
"""The encoder halves a picture four times, so its sides must be multiples of this."""
MINIMUM_SIZE = 2 * SIZE_MULTIPLE
"""Reflection padding needs two positions in the smallest map."""
GROUP_SIZE = 32
"""Channels that Local Feature Normalization normalises together."""


@dataclass(frozen=True)
class GeneratorConfig:
    """Everything needed to build a generator. The defaults give the paper's table 6."""

    encoder_widths: tuple[int, ...] = (32, 32, 64, 128, 256)
    """Channels of the five encoder layers."""
    transformation_blocks: int = 9
    """Residual blocks in the content transformation block."""
    decoder_blocks: int = 9
    """Residual blocks in the decoder."""
    upscale_widths: tuple[int, ...] = (256, 128, 64, 32)
    """Channels of the four upscale layers."""
    last_kernel: int = 7
    """Side of the convolution that gives the colours."""
    artists: int = 0
    """Artists with scales and shifts of their own. With 0 the network has a single style."""
    keep: bool = False
    """Whether a keep map gates skip connections from the encoder."""
    noise: bool = False
    """Whether the decoder takes a noise canvas."""
    norm: Norm = "local"
    """Instance normalisation in place of LFN is the ablation of section 4.2.3."""
    upscale_blocks: tuple[int, ...] = (0, 0, 0, 0)
    """Residual blocks after each upscale layer. They repaint what enters by a skip."""
    first_bias: bool = False
    """A bias in the first convolution. Without it, LFN divides out a flat region's brightness."""
    skip_starts: tuple[float, ...] = (0.0, 0.0, 0.0)
    """The level of keep at which each skip begins to open, from the coarsest to the finest."""

    def __post_init__(self) -> None:
        if (len(self.encoder_widths), len(self.upscale_widths)) != (5, 4):
            raise ValueError("a generator has five encoder widths and four upscale widths")
        for width in (*self.encoder_widths, *self.upscale_widths):
            if not 1 <= width <= 1024 or width % min(width, GROUP_SIZE):
                raise ValueError(f"a width is under {GROUP_SIZE} or a multiple of it up to 1024")
        if len(self.upscale_blocks) != len(self.upscale_widths):
            raise ValueError("each upscale layer has a count of residual blocks")
        if len(self.skip_starts) != 3 or not all(-100 <= start < 1 for start in self.skip_starts):
            raise ValueError("each of the three skips starts between -100 and 1")
        stacks = self.transformation_blocks, self.decoder_blocks, *self.upscale_blocks
        if not all(0 <= blocks <= 32 for blocks in stacks):
            raise ValueError("a stack has at most 32 residual blocks")
        if self.norm not in get_args(Norm):
            raise ValueError("the norm is local or instance")
        if self.last_kernel not in range(1, 16, 2):
            raise ValueError("the last kernel has an odd side of at most 15")

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """From a file's fields. Those that an older file lacks take their defaults."""
        if unknown := sorted(stored.keys() - {field.name for field in fields(cls)}):
            raise ImpastoError(
                f"made by a newer Impasto (this one does not know {', '.join(unknown)}): "
                "upgrade Impasto"
            )
        given: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in stored.items()
        }
        return cls(**given)


PRESETS = {
    "paper": GeneratorConfig(),
    "compact": GeneratorConfig(
        encoder_widths=(16, 32, 64, 128, 192),
        transformation_blocks=3,
        decoder_blocks=4,
        upscale_widths=(128, 64, 32, 32),
        keep=True,
        noise=True,
    ),
    "masters": GeneratorConfig(
        encoder_widths=(16, 32, 64, 128, 192),
        transformation_blocks=2,
        decoder_blocks=2,
        upscale_widths=(128, 64, 32, 16),
        upscale_blocks=(2, 1, 0, 0),
        first_bias=True,
        last_kernel=3,
        keep=True,
        skip_starts=(-1.976, -1.024, -0.19),
        noise=True,
    ),
}
