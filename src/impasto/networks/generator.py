"""The generator of Kotovenko et al., table 6: encoder, content transformation block and decoder.

Pictures are (batch, 3, height, width) in 0..1, with sides that are multiples of `SIZE_MULTIPLE`.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from impasto.networks.backend import Backend
from impasto.networks.config import GeneratorConfig
from impasto.networks.layers import Decoder, Encoder, Residuals
from impasto.networks.plain import PlainBackend
from impasto.networks.wiring import decode, run_blocks


@dataclass(frozen=True)
class Generated[Map]:
    code: Map
    """E(x)."""
    transformed: Map
    """T(E(x))."""
    picture: Tensor
    """D(T(E(x)))."""


class Generator(nn.Module):
    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder(config.encoder_widths, config.first_bias)
        self.transformation = Residuals(
            config.transformation_blocks, config.encoder_widths[-1], config.artists
        )
        self.decoder = Decoder(config)

    def forward(
        self,
        image: Tensor,
        mix: Tensor | None = None,
        keep: Tensor | float | None = None,
        noise: Tensor | None = None,
    ) -> Tensor:
        """Paint `image` in plain PyTorch. Inputs that the config leaves out have no effect.

        `mix` is (batch, artists) and sums to 1. `keep`, in 0..1, and `noise`, standard normal,
        are (batch, 1, height, width). `keep` may also be one level.
        """
        return self.run(PlainBackend(mix, self.config.norm), centred(image), keep, noise).picture

    def run[Map](
        self,
        backend: Backend[Map],
        source: Map,
        keep: Tensor | float | None = None,
        noise: Tensor | None = None,
        *,
        encode_twice: bool = False,
    ) -> Generated[Map]:
        """The whole network on any backend. `source` is the `centred` picture as its map.

        With `encode_twice` the skips get maps of their own, so that a backend which makes maps on
        demand need not hold the first ones.
        """
        encoded = run_blocks(backend, self.encoder, source)
        code = encoded[-1]
        transformed = self.transform(backend, code)
        if encode_twice:
            encoded = run_blocks(backend, list(self.encoder)[:-1], source)
        picture = decode(backend, self.decoder, transformed, encoded, keep, noise)
        return Generated(code, transformed, picture)

    def encode[Map](self, backend: Backend[Map], source: Map) -> Map:
        """E alone."""
        return run_blocks(backend, self.encoder, source)[-1]

    def transform[Map](self, backend: Backend[Map], code: Map) -> Map:
        """T alone."""
        return run_blocks(backend, self.transformation, code)[-1]


def centred(image: Tensor) -> Tensor:
    """A picture in 0..1 as the encoder takes it, in -1..1."""
    return image * 2 - 1
