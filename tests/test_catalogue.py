"""Artists that the user adds."""

from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import difference, tiny_generator

import impasto
from impasto.modelfile import BUNDLED, read_card
from impasto.networks.loading import load_generator, save_generator


@pytest.fixture(autouse=True)
def data(folder, monkeypatch):
    monkeypatch.setenv("IMPASTO_DATA", str(folder / "data"))


def test_added_artists_work_by_name_and_outlive_their_file(cli, photo):
    path, bundled = Path("m.safetensors"), impasto.artists()
    save_generator(path, tiny_generator(), ("Ann", "Bö B"), {}, author="Me", licence="CC0")
    expected = impasto.paint(photo, "Bö B", model=path)
    assert cli("artists", "add", path) == (0, ["ann", "bo-b"], [])
    path.unlink()
    assert cli("artists")[1] == [*bundled, "ann (by Me; CC0)", "bo-b (by Me; CC0)"]
    assert np.array_equal(impasto.paint(photo, "Bö B"), expected)
    assert cli("paint", "photo.jpg", "--artist", "ann")[1] == ["photo.ann.jpg"]
    assert cli("artists", "remove", "Ann")[0] == 0 and impasto.artists() == (*bundled, "bo-b")


def test_a_blend_across_files_is_the_blend_within_one(photo):
    generator, names = load_generator(BUNDLED), read_card(BUNDLED).artists
    save_generator(Path("m.safetensors"), generator, tuple(f"my-{name}" for name in names), {})
    impasto.add_artists("m.safetensors")
    across = impasto.paint(photo, {"my-munch": 2, "my-monet": 1, "cezanne": 1})
    assert (
        difference(across, impasto.paint(photo, {"munch": 2, "monet": 1, "cezanne": 1})).max() <= 1
    )


def test_kindred_models_are_blended_weight_by_weight(photo):
    for name, bias in (("dark", -1.0), ("light", 3.0), ("between", 0.0)):
        generator = tiny_generator(artists=1)
        generator.decoder.colours.bias.fill_(bias)
        save_generator(Path(f"{name}.safetensors"), generator, (name,), {})
        impasto.add_artists(f"{name}.safetensors")
    blended = impasto.paint(photo, {"dark": 3, "light": 1})
    assert difference(blended, impasto.paint(photo, "between")).max() <= 1


def test_strangers_do_not_blend():
    generator = tiny_generator(artists=1)
    for name in "ab":
        for weight in generator.parameters():
            weight.copy_(torch.randn_like(weight))
        save_generator(Path(f"{name}.safetensors"), generator, (name,), {})
        impasto.add_artists(f"{name}.safetensors")
    for other in ("b", "monet"):
        with pytest.raises(impasto.ImpastoError, match="no base in common"):
            impasto.Painter(["a", other])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("add m.safetensors", "added already"),
        ("add m.safetensors --name Monet --force", "a bundled artist"),
        ("add m.safetensors --name ../", "needs a name"),
        ("add photo.jpg", "not an Impasto model"),
        ("remove monet", "has been added"),
    ],
)
def test_mistakes_get_one_line(cli, arguments, cause):
    save_generator(Path("m.safetensors"), tiny_generator(artists=1), ("mine",), {})
    impasto.add_artists("m.safetensors")
    status, _, (line,) = cli("artists", *arguments.split())
    assert status == 1 and cause in line and impasto.artists()[-1] == "mine"
