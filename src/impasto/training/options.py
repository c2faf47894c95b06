"""The options of training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from impasto.errors import ImpastoError, check_ranges
from impasto.networks.config import SIZE_MULTIPLE, Norm
from impasto.options import DEFAULT_VGG, NetworkOptions

RecipeName = Literal["fast", "single", "paper"]
RANGES = {
    "minutes": (0.001, 1e6),
    "steps": (1, 10**9),
    "detect": (0, 10**9),
    "crop": (64, 2048),
    "batch": (1, 1024),
    "seed": (0, 2**32 - 1),
    "checkpoint_seconds": (0, 1e9),
}


@dataclass(frozen=True, kw_only=True)
class TrainOptions(NetworkOptions):
    recipe: RecipeName | None = None
    """fast learns an artist in minutes, and is the default. single learns one painting, and is the
    default for one file. paper is Kotovenko et al.'s own procedure, and takes many hours."""
    minutes: float | None = None
    """Train for this long. fast takes 2, and single 3, or 1 with CUDA."""
    steps: int | None = None
    """Train for this many steps, which repeats exactly on a CPU. paper takes 800,000."""
    base: Path | None = None
    """Begin with this model's weights. fast and single begin with the bundled model's."""
    preset: Literal["masters", "compact", "paper"] | None = None
    """Begin with random weights of this shape. The paper recipe begins with the paper preset."""
    people: Path | None = None
    """A JSON file of people's boxes in the paintings and photos."""
    detect: int | None = None
    """How many unlabelled photos, and paintings of each artist, are searched for people: 128, or 16
    for fast without CUDA."""
    crop: int | None = None
    """The side of a crop: 256, or 128 without CUDA. paper takes 256, and then triples it."""
    batch: int | None = None
    """Crops a step in each process. Without CUDA, fast and single take 3."""
    transformation: bool = True
    """--no-transformation leaves out the content transformation block."""
    norm: Norm | None = None
    """instance takes the place of Local Feature Normalization. By default a base keeps its own."""
    vgg: str = DEFAULT_VGG
    """The timm VGG that fast and single see through."""
    resnet: str = "resnet18.a1_in1k"
    """The timm ResNet that fast sees through as well."""
    seed: int = 0
    """Sets the first weights, and the order of the data."""
    author: str = ""
    """Who made the model, for its card."""
    licence: str = ""
    """The terms on which others may use it, for its card."""
    compile: bool = True
    """With CUDA, --no-compile starts sooner and steps more slowly."""
    checkpoint_seconds: float = 120
    """The time between checkpoints, each of which comes with a sheet of samples."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.preset is not None and self.base is not None:
            raise ImpastoError("give base or preset, not both: each says how to begin")
        check_ranges(self, RANGES)
        if self.crop and self.crop % SIZE_MULTIPLE:
            raise ImpastoError(f"crop must be a multiple of {SIZE_MULTIPLE}, not {self.crop}")
