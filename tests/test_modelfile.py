import json

import numpy as np
import pytest
import torch
from conftest import DATA, SECOND, difference, tiny_generator
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import impasto
from impasto.modelfile import BUNDLED, read_card
from impasto.networks.loading import load_generator, save_generator


def test_round_trip(tmp_path):
    generator, path = tiny_generator(**SECOND), tmp_path / "m.safetensors"
    save_generator(path, generator, ("a", "Bö"), {"steps": 3})
    loaded, card = load_generator(path), read_card(path)
    assert (card.artists, card.training, loaded.config) == (
        ("a", "Bö"),
        {"steps": 3},
        generator.config,
    )
    for name, weight in generator.state_dict().items():
        assert torch.equal(loaded.state_dict()[name], weight.half().float())


def test_a_file_of_format_1_paints_as_it_always_did(photo):
    painted = impasto.paint(photo, "second", model=DATA / "format_1.safetensors", precision="full")
    assert difference(painted, Image.open(DATA / "format_1.png")).max() <= 1


def test_a_changed_file_is_read_again(tmp_path, photo):
    path, painted = tmp_path / "m.safetensors", []
    for kernel in (3, 5):
        save_generator(path, tiny_generator(last_kernel=kernel), ("a", "b"), {}, force=True)
        painted.append(impasto.paint(photo, model=path))
    assert difference(*painted).mean() > 1


def altered(path, weights=None, **changes):
    source = DATA / "format_1.safetensors"
    with safe_open(source, "numpy") as file:
        metadata = file.metadata()
    if "config" in changes:
        changes["config"] = json.dumps(json.loads(metadata["config"]) | changes["config"])
    save_file(load_file(source) | (weights or {}), path, metadata | changes)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such model file"),
        (lambda path: torch.save({"a": 1}, path), "not an Impasto model"),
        (lambda path: path.write_bytes(BUNDLED.read_bytes()[:99_999]), "truncated"),
        (lambda path: save_file({"a": np.ones(1)}, path), "not an Impasto model"),
        (lambda path: altered(path, format_version="3"), "newer Impasto"),
        (lambda path: altered(path, config={"glaze": 1}), "know glaze): upgrade"),
        (lambda path: altered(path, config={"skip_starts": [0, 0, 1]}), "damaged"),
        (lambda path: altered(path, artists="["), "damaged"),
        (lambda path: altered(path, artists='["one"]'), "damaged"),
        (lambda path: altered(path, config={"decoder_blocks": 10**9}), "damaged"),
        (lambda path: altered(path, config={"last_kernel": 5}), "damaged"),
        (lambda path: altered(path, {"decoder.colours.bias": np.full(3, np.nan)}), "not numbers"),
    ],
)
def test_bad_model_files(cli, folder, make, cause):
    make(folder / "m.safetensors")
    status, _, (line,) = cli("paint", "photo.jpg", "--model", "m.safetensors")
    assert status == 1 and "m.safetensors" in line and cause in line
