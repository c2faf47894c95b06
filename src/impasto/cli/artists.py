"""`impasto artists`."""

from pathlib import Path

from cyclopts import App

import impasto
from impasto.cli.console import say

artists = App(name="artists", help="List, add or remove the artists to paint as.")


@artists.default
def show(*, model: Path | None = None) -> None:
    """List the artists to paint as.

    Args:
        model: A model file to list in place of the bundled and added artists.
    """
    from impasto.catalogue import model_files
    from impasto.modelfile import read_card

    for name, path in model_files(model).items():
        card = read_card(path)
        credit = "; ".join(filter(None, (card.author and f"by {card.author}", card.licence)))
        say(f"{name} ({credit})" if credit else name)


@artists.command
def add(file: Path, /, *, name: str | None = None, force: bool = False) -> None:
    """Keep a model's artists in your data folder, so that they work by name.

    Args:
        file: The model file. It is copied.
        name: Another name for its only artist.
        force: Replace an added artist of the same name.
    """
    for added in impasto.add_artists(file, name=name, force=force):
        say(added)


@artists.command
def remove(name: str, /) -> None:
    """Delete an added artist from your data folder.

    Args:
        name: As impasto artists lists it.
    """
    impasto.remove_artist(name)
