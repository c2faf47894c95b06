"""A ResNet's feature maps, which see far more of a picture than VGG's do."""

from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import ImpastoError
from impasto.networks.pretrained import Pretrained, timm_model


class ResNet(Pretrained):
    """The four stages of any of timm's ResNets."""

    def __init__(
        self, device: torch.device, dtype: torch.dtype, weights: Path | None, name: str
    ) -> None:
        model = timm_model(name, weights)
        if type(model).__name__ != "ResNet":
            raise ImpastoError(f"{name} is not a ResNet")
        super().__init__(model.to(memory_format=torch.channels_last), device, dtype)
        self.widths: list[int] = [stage["num_chs"] for stage in model.feature_info[1:]]

    def __call__(self, image: Tensor, stages: int) -> list[Tensor]:
        """The maps of the first `stages` stages, for (batch, 3, height, width) in 0..1."""
        return self.model.forward_intermediates(
            self.standardised(image),
            indices=list(range(1, stages + 1)),
            stop_early=True,
            intermediates_only=True,
        )
