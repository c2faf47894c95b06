"""A run's whole state as one safetensors file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from impasto.errors import ImpastoError, errors_about
from impasto.media.files import written_atomically
from impasto.networks.config import GeneratorConfig
from impasto.training.recipe import Recipe

FORMAT = "impasto-checkpoint"
FORMAT_VERSION = 3


@dataclass
class Checkpoint:
    run: dict[str, Any]
    """What must stay the same for this to be the same run. Its seed and `step` are the whole
    random state, as every step draws from these two alone."""
    config: GeneratorConfig
    """The generator's shape, so that the run outlives a change of the model that it began with."""
    step: int
    seconds: float
    tensors: dict[str, Tensor]
    version: int = FORMAT_VERSION
    """The format that `tensors` are in."""

    def write(self, path: Path) -> None:
        metadata = {"format": FORMAT, "format_version": str(FORMAT_VERSION)}
        metadata |= {key: json.dumps(getattr(self, key)) for key in ("run", "step", "seconds")}
        metadata["config"] = json.dumps(asdict(self.config))
        with written_atomically(path, force=True) as draft:
            try:
                save_file(self.tensors, draft, metadata)
            except SafetensorError as error:
                raise ImpastoError(f"cannot write the checkpoint ({error})") from error

    def difference_from(self, run: dict[str, Any]) -> str | None:
        """What tells `run` from the stored run, in words, or None if nothing does."""
        stored = dict(self.run)
        if "fingerprint" not in stored:
            # Runs that began in format 1 or 2 left some unreadable photos out of the count, and
            # could count each scene of Places365 twice.
            stored["photos"] = max(stored["photos"], run["photos"])
            stored["scenes"] = min(stored["scenes"], run["scenes"])
        for key, value in stored.items():
            if run.get(key) != value:
                if key in ("paintings", "fingerprint"):
                    return "it has other pictures"
                return f"{key}: {value}, not {run.get(key)}"
        return None

    def restore(self, recipe: Recipe, ema: nn.Module) -> None:
        """Load all weights and optimisers. Before format 3, `recipe` must have been prepared."""
        weights = self._under("recipe/")
        if self.version < 3:
            weights = _migrated_to_format_3(weights, recipe)
        recipe.load_state_dict(weights)
        ema.load_state_dict(self._under("average/"))
        names = {parameter: name for name, parameter in recipe.named_parameters()}
        for optimiser in recipe.optimisers.values():
            for parameter in (p for group in optimiser.param_groups for p in group["params"]):
                for key, value in self._under(f"adam/{names[parameter]}/").items():
                    # A fused Adam needs its moments laid out in memory as their parameter is.
                    like = parameter.new_empty(()) if key == "step" else parameter.detach().clone()
                    optimiser.state[parameter][key] = like.copy_(value)

    def _under(self, prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): v for k, v in self.tensors.items() if k.startswith(prefix)}


def state_of(recipe: Recipe, ema: nn.Module) -> dict[str, Tensor]:
    tensors = recipe.state_dict(prefix="recipe/") | ema.state_dict(prefix="average/")
    names: dict[Tensor, str] = {parameter: name for name, parameter in recipe.named_parameters()}
    for optimiser in recipe.optimisers.values():
        for parameter, state in optimiser.state.items():
            tensors |= {f"adam/{names[parameter]}/{key}": value for key, value in state.items()}
    return {name: value.detach().cpu().contiguous() for name, value in tensors.items()}


def read_checkpoint(path: Path) -> Checkpoint:
    with errors_about(path):
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata["format"] != FORMAT:
                    raise ValueError(metadata["format"])
                version = int(metadata["format_version"])
                if version > FORMAT_VERSION:
                    raise ImpastoError("made by a newer Impasto: upgrade Impasto")
                run, step, seconds = (json.loads(metadata[k]) for k in ("run", "step", "seconds"))
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                if version == 1:
                    config = _format_1_config(run, tensors)
                else:
                    config = GeneratorConfig.from_json(json.loads(metadata["config"]))
                return Checkpoint(run, config, step, seconds, tensors, version)
        except (KeyError, TypeError, ValueError, SafetensorError) as error:
            raise ImpastoError("not an Impasto checkpoint, or a damaged one") from error


def _migrated_to_format_3(weights: dict[str, Tensor], recipe: Recipe) -> dict[str, Tensor]:
    """The fast recipe gained a critic's head, and measures its paintings in another way.

    All that was learnt is kept. The new head and the measurements are those that `recipe` has.
    """
    new = ("critics.4.", "perception.", "textures.", "classifier.")
    learnt = {name: value for name, value in weights.items() if not name.startswith(new)}
    fresh = {name: value for name, value in recipe.state_dict().items() if name.startswith(new)}
    return learnt | fresh


def _format_1_config(run: dict[str, Any], tensors: dict[str, Tensor]) -> GeneratorConfig:
    """Format 1 holds no config, so it is read off the shapes of the weights."""
    shapes = {name.removeprefix("average/"): value.shape for name, value in tensors.items()}

    def widths(stack: str, count: int) -> tuple[int, ...]:
        return tuple(shapes[f"{stack}.{index}.conv.weight"][0] for index in range(count))

    def blocks(stack: str) -> int:
        return sum(name.startswith(stack) and name.endswith("first.conv.weight") for name in shapes)

    return GeneratorConfig(
        encoder_widths=widths("encoder", 5),
        transformation_blocks=blocks("transformation."),
        decoder_blocks=blocks("decoder.blocks."),
        upscale_widths=widths("decoder.upscales", 4),
        last_kernel=shapes["decoder.colours.weight"][-1],
        artists=shapes.get("decoder.entry.norm.artist_offsets", [0])[0],
        keep="decoder.skips.0.weight" in shapes,
        noise="decoder.grain.0" in shapes,
        norm=run["norm"],
    )
