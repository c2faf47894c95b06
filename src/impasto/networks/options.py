"""The options that everything which runs a network shares."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_VGG = "vgg16.tv_in1k"


@dataclass(frozen=True, kw_only=True)
class NetworkOptions:
    device: str = "auto"
    """cuda, cuda:N, mps or cpu. auto takes the fastest."""
    weights: Path | None = None
    """A folder of pretrained networks, each in a folder of its name, in place of downloads."""
