"""The model file: safetensors weights, with all that describes them in the metadata."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from impasto.errors import ImpastoError, errors_about
from impasto.media.files import written_atomically

BUNDLED = Path(__file__).parent / "models" / "masters.safetensors"
FORMAT = "impasto"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class ModelCard:
    """What a model file says of its weights."""

    config: dict[str, Any]
    """The fields of a `GeneratorConfig`."""
    artists: tuple[str, ...]
    """Names, in the order of the generator's per-artist tables."""
    training: dict[str, Any]
    """How the weights were made. Free in form, and for people to read."""
    author: str = ""
    licence: str = ""


def read_card(path: str | PathLike[str]) -> ModelCard:
    with _opened(Path(path)) as file:
        metadata = file.metadata() or {}
        if metadata.get("format") != FORMAT:
            raise ImpastoError("a safetensors file, but not an Impasto model")
        version = int(metadata["format_version"])
        if version > FORMAT_VERSION:
            raise ImpastoError(
                f"made by a newer Impasto (format {version}; this one reads up to "
                f"{FORMAT_VERSION}): upgrade Impasto"
            )
        config, names, training = (
            json.loads(metadata[key]) for key in ("config", "artists", "training")
        )
        if len(names) != max(config["artists"], 1) or not all(
            isinstance(name, str) for name in names
        ):
            raise ValueError("its artists do not match its config")
        return ModelCard(
            config,
            tuple(names),
            dict(training),
            metadata.get("author", ""),
            metadata.get("licence", ""),
        )


def read_weights(path: str | PathLike[str]) -> dict[str, np.ndarray]:
    with _opened(Path(path)) as file:
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def write_model(
    path: Path, card: ModelCard, weights: Mapping[str, np.ndarray], *, force: bool = False
) -> None:
    """Store `weights` in half precision."""
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "config": json.dumps(card.config),
        "artists": json.dumps(card.artists),
        "training": json.dumps(card.training),
        "author": card.author,
        "licence": card.licence,
    }
    halves = {name: np.ascontiguousarray(value, np.float16) for name, value in weights.items()}
    with written_atomically(path, force=force) as draft:
        draft.write_bytes(save(halves, metadata))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with errors_about(path):
        if not path.is_file():
            raise ImpastoError("no such model file")
        try:
            with safe_open(path, "numpy") as file:
                yield file
        except SafetensorError as error:
            raise ImpastoError("not an Impasto model, or a truncated one") from error
        except (KeyError, TypeError, ValueError) as error:
            raise ImpastoError(f"damaged model file ({error})") from error
