"""The options of an importance mask."""

from dataclasses import dataclass
from typing import Literal

from impasto.options import NetworkOptions

Method = Literal["patch", "shifted", "superpixel", "segment"]
Measure = Literal["logits", "probabilities"]


@dataclass(frozen=True, kw_only=True)
class MaskOptions(NetworkOptions):
    method: Method = "segment"
    """Which regions are rated. Each method follows outlines more closely than the one before."""
    classifier: str = "mobilenetv3_large_100.ra_in1k"
    """The timm ImageNet classifier whose answer is watched. The paper's is vgg16.tv_in1k."""
    measure: Measure = "logits"
    """The output whose change rates a region. The paper's is probabilities."""
    literal: bool = False
    """Follow the paper to the letter: no search for people, and no test for having a subject."""
