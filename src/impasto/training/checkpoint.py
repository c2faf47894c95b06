"""A run's whole state as one safetensors file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from impasto.errors import ImpastoError, naming
from impasto.media.files import written_atomically
from impasto.training.recipe import Recipe

FORMAT = "impasto-checkpoint"
FORMAT_VERSION = 1


@dataclass
class Checkpoint:
    run: dict[str, Any]
    """What must stay the same for this to be the same run. Its seed and `step` are the whole
    random state, as every step draws from these two alone."""
    step: int
    seconds: float
    tensors: dict[str, Tensor]

    def write(self, path: Path) -> None:
        metadata = {"format": FORMAT, "format_version": str(FORMAT_VERSION)}
        metadata |= {key: json.dumps(getattr(self, key)) for key in ("run", "step", "seconds")}
        with written_atomically(path, force=True) as draft:
            try:
                save_file(self.tensors, draft, metadata)
            except SafetensorError as error:
                raise ImpastoError(f"cannot write the checkpoint ({error})") from error

    def restore(self, recipe: Recipe, average: nn.Module) -> None:
        recipe.load_state_dict(self._under("recipe/"))
        average.load_state_dict(self._under("average/"))
        names = {parameter: name for name, parameter in recipe.named_parameters()}
        for optimiser in recipe.optimisers.values():
            for parameter in (p for group in optimiser.param_groups for p in group["params"]):
                for key, value in self._under(f"adam/{names[parameter]}/").items():
                    # A fused Adam needs its moments laid out in memory as their parameter is.
                    like = parameter.new_empty(()) if key == "step" else parameter.detach().clone()
                    optimiser.state[parameter][key] = like.copy_(value)

    def _under(self, prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): v for k, v in self.tensors.items() if k.startswith(prefix)}


def state_of(recipe: Recipe, average: nn.Module) -> dict[str, Tensor]:
    tensors = recipe.state_dict(prefix="recipe/") | average.state_dict(prefix="average/")
    names: dict[Tensor, str] = {parameter: name for name, parameter in recipe.named_parameters()}
    for optimiser in recipe.optimisers.values():
        for parameter, state in optimiser.state.items():
            tensors |= {f"adam/{names[parameter]}/{key}": value for key, value in state.items()}
    return {name: value.detach().cpu().contiguous() for name, value in tensors.items()}


def read_checkpoint(path: Path) -> Checkpoint:
    with naming(path):
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata["format"] != FORMAT:
                    raise ValueError(metadata["format"])
                if int(metadata["format_version"]) > FORMAT_VERSION:
                    raise ImpastoError("made by a newer Impasto: upgrade Impasto")
                run, step, seconds = (json.loads(metadata[k]) for k in ("run", "step", "seconds"))
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                return Checkpoint(run, step, seconds, tensors)
        except (KeyError, ValueError, SafetensorError) as error:
            raise ImpastoError("not an Impasto checkpoint, or a damaged one") from error
