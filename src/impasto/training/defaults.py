"""Each recipe's own choices, for the options that the user leaves open."""

from dataclasses import replace
from typing import Any

import torch

from impasto.training.options import RecipeName, TrainOptions

PAPER = {"steps": 800_000, "crop": 256, "batch": 8, "detect": 128, "preset": "paper"}
ON_CUDA: dict[RecipeName, dict[str, Any]] = {
    "fast": {"minutes": 2, "crop": 256, "batch": 16, "detect": 128},
    "single": {"minutes": 1, "crop": 256, "batch": 8, "detect": 0},
    "paper": PAPER,
}
ELSEWHERE: dict[RecipeName, dict[str, Any]] = {
    "fast": {"minutes": 2, "crop": 128, "batch": 3, "detect": 16},
    "single": {"minutes": 3, "crop": 128, "batch": 3, "detect": 0},
    "paper": PAPER,
}


def with_defaults(options: TrainOptions, device: torch.device, one_file: bool) -> TrainOptions:
    """`options` with the recipe, its budget and its crops filled in.

    `one_file` says that the paintings were given as a single picture's file.
    """
    recipe = options.recipe or ("single" if one_file else "fast")
    defaults = (ON_CUDA if device.type == "cuda" else ELSEWHERE)[recipe]
    settled = {name for name in defaults if getattr(options, name) is not None}
    if options.minutes or options.steps:
        settled |= {"minutes", "steps"}
    if options.base:
        settled.add("preset")
    missing = {name: value for name, value in defaults.items() if name not in settled}
    return replace(options, recipe=recipe, device=str(device), **missing)
