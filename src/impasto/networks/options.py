"""The options that everything which runs a network shares."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from impasto.options import Options

DEFAULT_VGG = "vgg16.tv_in1k"


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(Options):
    device: str = "auto"
    """cuda, cuda:N, mps or cpu. auto takes the fastest."""
    precision: Literal["auto", "full", "half"] = "auto"
    """half computes in 16 or 8 bits where the hardware has them, which is faster and looks the
    same. auto takes it on CPUs and CUDA. full is float32."""
    weights: Path | None = None
    """A folder of pretrained networks, each in a folder of its name, in place of downloads."""

    def __post_init__(self) -> None:
        # A torch.device, too, is known by its name.
        object.__setattr__(self, "device", str(self.device))
        super().__post_init__()

    def for_networks(self) -> dict[str, Any]:
        """Just these three, to hand on from a larger set of options."""
        return {field.name: getattr(self, field.name) for field in fields(NetworkOptions)}
