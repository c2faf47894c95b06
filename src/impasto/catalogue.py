"""The artists that work by name: the bundled model's, and those that the user has added.

An added artist is a whole model file of its own, so it outlives any change of the bundled model.
"""

import os
from dataclasses import replace
from os import PathLike
from pathlib import Path

from platformdirs import user_data_path

from impasto.errors import NOTICES, ImpastoError, errors_about
from impasto.modelfile import BUNDLED, read_card, read_weights, write_model
from impasto.names import slug

MAX_NAME_LENGTH = 60


def artists(model: str | PathLike[str] | None = None) -> tuple[str, ...]:
    """The names in a model file, or else the bundled ones and then the added ones."""
    return tuple(model_files(model))


def model_files(model: str | PathLike[str] | None = None) -> dict[str, Path]:
    """Each of `artists` with its file. An added artist hides a bundled one of that name."""
    first = Path(model or BUNDLED)
    files = dict.fromkeys(read_card(first).artists, first)
    added = [] if model else sorted(_folder().glob("*.safetensors"))
    for path in added:
        try:
            files |= dict.fromkeys(read_card(path).artists, path)
        except ImpastoError as error:
            NOTICES.warning("passed over %s", error)
    return files


def add_artists(
    model: str | PathLike[str], *, name: str | None = None, force: bool = False
) -> tuple[str, ...]:
    """Copy a model's artists into the user's data folder, and give their names there.

    `name` renames a model's only artist. `force` replaces an added artist of the same name.
    """
    from impasto.networks.loading import load_generator

    load_generator(model)  # So that a damaged file is refused now, and not when it is used.
    card = read_card(model)
    weights = read_weights(model)
    if name is not None and len(card.artists) > 1:
        raise ImpastoError("it has several artists, so one name will not do", model)
    names = tuple(map(slug, card.artists if name is None else [name]))
    with errors_about(model):
        _check_names(names, force)
    config = card.config | {"artists": min(card.config["artists"], 1)}
    for row, own_name in enumerate(names):
        own = {
            key: value[row : row + 1] if key.endswith("artist_offsets") else value
            for key, value in weights.items()
        }
        own_card = replace(card, config=config, artists=(own_name,))
        write_model(_file_of(own_name), own_card, own, force=force)
    return names


def remove_artist(name: str) -> None:
    """Delete the data folder's copy of an added artist."""
    path = _file_of(slug(name))
    with errors_about(path):
        is_added = path.is_file()
        path.unlink(missing_ok=True)
    if not is_added:
        raise ImpastoError(f"no artist called {name!r} has been added")


def _check_names(names: tuple[str, ...], force: bool) -> None:
    for name in names:
        if not 0 < len(name) <= MAX_NAME_LENGTH or names.count(name) > 1:
            raise ImpastoError(
                f"each artist needs a name of its own, of 1 to {MAX_NAME_LENGTH} letters"
            )
        if _file_of(name).exists():
            if not force:
                raise ImpastoError(f"{name} has been added already; --force replaces it")
        elif name in read_card(BUNDLED).artists:
            raise ImpastoError(f"{name} is a bundled artist; give another --name")


def _folder() -> Path:
    return Path(os.environ.get("IMPASTO_DATA") or user_data_path("impasto")) / "artists"


def _file_of(name: str) -> Path:
    return _folder() / f"{name}.safetensors"
