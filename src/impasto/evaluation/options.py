"""The options of the measures."""

from dataclasses import dataclass
from pathlib import Path

from impasto.options import DEFAULT_VGG, NetworkOptions

RESNET = "resnet50.a1_in1k"


@dataclass(frozen=True, kw_only=True)
class ArtistOptions(NetworkOptions):
    artist: str | None = None
    """Whose style the results are in, if neither their folders nor their names say."""
    people: Path | None = None
    """A JSON file of people's boxes. Pictures that it leaves out go to a detector."""


@dataclass(frozen=True, kw_only=True)
class DeceptionOptions(ArtistOptions):
    network: str = RESNET
    """The timm network whose features the classifier is fitted on. Training must not use it."""
    by_person: bool = False
    """Also give the rate for pictures with and without people."""


@dataclass(frozen=True, kw_only=True)
class RsscdOptions(ArtistOptions):
    network: tuple[str, ...] = (DEFAULT_VGG,)
    """The timm classifiers in whose features distance is measured."""


@dataclass(frozen=True, kw_only=True)
class RetentionOptions(NetworkOptions):
    network: tuple[str, ...] = (RESNET, DEFAULT_VGG)
    """The timm ImageNet classifiers to ask."""
