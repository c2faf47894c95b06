import json
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import SECOND, sample, save, tiny_generator
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import impasto
from impasto.modelfile import read_card, read_weights
from impasto.networks.loading import save_generator
from impasto.progress import ignore
from impasto.training import fast, run_folder, updates
from impasto.training.checkpoint import Checkpoint, read_checkpoint
from impasto.training.corpus import gather
from impasto.training.crops import Crops, Stage
from impasto.training.options import TrainOptions


@pytest.fixture
def small(collection, weights, monkeypatch):
    """Options for a run of a tiny network."""
    monkeypatch.setattr(run_folder, "SAMPLE_SIZE", (64, 48))
    save_generator(Path("tiny.safetensors"), tiny_generator(), ("red", "other"), {})
    options = {"base": "tiny.safetensors", "photos": "photos", "vgg": "vgg", "weights": weights}
    return options | {"resnet": "classifier", "crop": 64, "batch": 2, "detect": 0, "device": "cpu"}


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def same_weights(a, b):
    a, b = (read_checkpoint(Path(f"{name}.run/checkpoint.safetensors")) for name in (a, b))
    assert a.step == b.step and a.tensors.keys() == b.tensors.keys()
    return all(torch.equal(value, b.tensors[name]) for name, value in a.tensors.items())


def test_a_run_learns_an_artists_colour(small, cli):
    Path("art/blue/broken.jpg").write_text("not a picture")
    status, out, err = cli(
        "train", "art/blue", "-o", "my.safetensors", "--steps", 30, "--author", "Me", *flags(small)
    )
    assert (status, out) == (0, ["my.safetensors"])
    assert "skipped art/blue/broken.jpg" in err[0]
    assert cli("artists", "--model", "my.safetensors")[1] == ["blue (by Me)"]
    before, after = (impasto.paint(sample(), model=f"{n}.safetensors") for n in ("tiny", "my"))
    assert (after.mean((0, 1)) - before.mean((0, 1))) @ (-1, 0, 1) > 20
    assert sorted(path.name for path in Path("my.run/samples").iterdir()) == [
        "000001.jpg",
        "000030.jpg",
    ]
    assert {"adv-cont", "D_c"} < set(EventAccumulator("my.run/curves").Reload().Tags()["scalars"])


def test_a_run_that_is_killed_ends_like_one_that_is_not(small):
    small |= {"steps": 8}
    impasto.train("art", "whole.safetensors", **small)
    command = [sys.executable, "-m", "impasto", "train", "art", "-o", "cut.safetensors"]
    with subprocess.Popen([*command, *flags(small), "--checkpoint-seconds=0"]) as run:
        while not Path("cut.run/samples/000002.jpg").exists() and run.poll() is None:
            time.sleep(0.01)
        run.kill()
    notices = []
    impasto.train("art", "cut.safetensors", notify=notices.append, **small)
    assert "resuming at step" in notices[0] and same_weights("whole", "cut")


def test_the_paper_recipe_resumes_exactly_after_ctrl_c(small, monkeypatch):
    monkeypatch.setattr("impasto.training.paper.GATE", 0.5)
    small |= {"steps": 6, "recipe": "paper", "batch": 1}
    impasto.train("art/red", "whole.safetensors", **small)

    def press(share, note=""):
        if note == "step 3":
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt, match="resumes at step 4"):
        impasto.train("art/red", "cut.safetensors", report=press, **small)
    impasto.train("art/red", "cut.safetensors", **small)
    assert same_weights("whole", "cut")
    assert impasto.paint(sample(), model="cut.safetensors").shape == (64, 96, 3)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_a_run_of_format_1_resumes_after_its_base_has_changed(small, recipe):
    """As the bundled model has. A checkpoint of format 1 has no config."""
    small |= {"recipe": recipe, "batch": 1}
    impasto.train("art", "my.safetensors", steps=1, **small)
    path, config = "my.run/checkpoint.safetensors", read_card(Path("my.safetensors")).config
    with safe_open(path, "pt") as file:
        metadata = file.metadata() | {"format_version": "1"}
    del metadata["config"]
    save_file({name: value.clone() for name, value in load_file(path).items()}, path, metadata)
    save_generator(Path("tiny.safetensors"), tiny_generator(**SECOND), ("a", "b"), {}, force=True)
    notices = []
    impasto.train("art", "my.safetensors", steps=2, force=True, notify=notices.append, **small)
    assert "resuming at step 1" in notices[0]
    assert read_card(Path("my.safetensors")).config == config


def test_a_loss_that_is_not_a_number_spares_the_checkpoint(small, monkeypatch):
    impasto.train("art", "my.safetensors", steps=2, **small)
    good = Path("my.run/checkpoint.safetensors").read_bytes()
    monkeypatch.setattr(fast, "fixpoint_loss", lambda repainted, code: code.mean() * torch.nan)
    with pytest.raises(impasto.ImpastoError, match="is nan after step 2"):
        impasto.train("art", "my.safetensors", steps=4, force=True, checkpoint_seconds=0, **small)
    assert Path("my.run/checkpoint.safetensors").read_bytes() == good


def test_another_run_is_not_mistaken_for_this_one(small):
    impasto.train("art", "my.safetensors", minutes=0.001, **small)
    with pytest.raises(impasto.ImpastoError, match="already exists"):
        impasto.train("art", "my.safetensors", **small)
    with pytest.raises(impasto.ImpastoError, match=r"holds another run \(artists"):
        impasto.train("art/red", "my.safetensors", force=True, **small)
    with (
        run_folder.locked_run_folder(Path("my.run")),
        pytest.raises(impasto.ImpastoError, match="is using"),
    ):
        impasto.train("art", "my.safetensors", force=True, **small)


def test_the_ablations_train_and_paint(small):
    del small["photos"]
    notices, ablated = [], {"transformation": False, "norm": "instance"}
    impasto.train("art", "my.safetensors", steps=1, notify=notices.append, **ablated, **small)
    assert "sample photos" in notices[0]
    assert notices[1].endswith("transformation_blocks 0 (was 1), norm instance (was local)")
    assert read_card(Path("my.safetensors")).config["norm"] == "instance"
    assert not any("transformation" in name for name in read_weights(Path("my.safetensors")))
    assert impasto.paint(sample(45, 33), model="my.safetensors").shape == (33, 45, 3)


def test_a_base_keeps_its_architecture(small):
    save_generator(Path("in.safetensors"), tiny_generator(norm="instance"), ("a", "b"), {})
    impasto.train("art", "my.safetensors", steps=1, **small | {"base": "in.safetensors"})
    assert read_card("my.safetensors").config == read_card("in.safetensors").config


def test_one_painting_gives_its_colour_to_other_photos(small, cli):
    del small["photos"]
    status, *_ = cli(
        "train", "art/blue/0.png", "-o", "Sea.safetensors", "--steps=30", *flags(small)
    )
    card = read_card("Sea.safetensors")
    assert (status, card.artists, card.training["recipe"]) == (0, ("sea",), "single")
    before, after = (impasto.paint(sample(), model=f"{n}.safetensors") for n in ("tiny", "Sea"))
    assert (after.mean((0, 1)) - before.mean((0, 1))) @ (-1, 0, 1) > 20


def test_one_painting_resumes_exactly(small):
    def press(share, note=""):
        if note == "step 2":
            signal.raise_signal(signal.SIGINT)

    impasto.train("art/red/0.png", "whole.safetensors", steps=5, **small)
    with pytest.raises(KeyboardInterrupt):
        impasto.train("art/red/0.png", "cut.safetensors", steps=5, report=press, **small)
    impasto.train("art/red/0.png", "cut.safetensors", steps=5, **small)
    assert same_weights("whole", "cut")


def test_several_files_are_one_artists(small):
    paintings = sorted(Path("art/red").iterdir())
    impasto.train(paintings, "me.safetensors", steps=1, **small)
    assert read_card("me.safetensors").training["artists"] == {"me": 6}
    with pytest.raises(impasto.ImpastoError, match="one painting, and these are 6"):
        impasto.train(paintings, "one.safetensors", recipe="single", **small)


@pytest.mark.parametrize("changed", ["photos/0.bmp", "art/red/0.bmp"])
def test_other_pictures_of_the_same_count_and_size_are_refused(small, changed):
    save(sample(index=0), changed)
    impasto.train("art", "my.safetensors", steps=1, **small)
    save(sample(index=1), changed)
    with pytest.raises(impasto.ImpastoError, match="other pictures"):
        impasto.train("art", "my.safetensors", steps=2, force=True, **small)


@pytest.mark.parametrize("output", ["art/red/my.safetensors", "photos/my.safetensors"])
def test_a_run_inside_its_own_data_resumes(small, output):
    for steps in (1, 2):
        impasto.train("art/red", output, steps=steps, force=True, **small)
    assert read_card(output).training["steps"] == 2


def test_a_run_resumes_with_another_number_to_detect(small, monkeypatch):
    monkeypatch.setattr("impasto.training.corpus.detected", lambda *_: {})
    Path("photos/broken.jpg").write_text("not a picture")
    impasto.train("art", "my.safetensors", steps=1, **small)
    impasto.train("art", "my.safetensors", steps=2, force=True, **small | {"detect": 9})
    assert read_card("my.safetensors").training["steps"] == 2


def test_a_released_run_is_known_though_photos_and_scenes_were_counted_otherwise():
    stored = Checkpoint({"photos": 9, "scenes": 730, "seed": 0}, None, 1, 1, {}, version=1)
    run = {"photos": 10, "scenes": 365, "seed": 0, "fingerprint": "abc"}
    assert stored.difference_from(run) is None
    assert stored.difference_from(run | {"photos": 8}) == "photos: 9, not 8"


def test_steps_that_compile_are_outside_the_budget(small, monkeypatch):
    monkeypatch.setattr(updates, "warm_up_calls", lambda device: 3)
    # Each reading of the clock is a minute later, so the first step that counts is the last.
    monkeypatch.setattr(
        "impasto.training.loop.time", SimpleNamespace(monotonic=count(0, 60).__next__)
    )
    impasto.train("art", "my.safetensors", minutes=1, **small)
    training = read_card("my.safetensors").training
    assert (training["steps"], training["seconds"]) == (4, 60)


RANK = """
import os, sys, torch
from impasto.cli import run
from impasto.training import loop, paper
step, turns = loop.Loop.step, []
def watched(self, *arguments):
    turns.append(arguments[1])
    paper.GATE = len(turns) % 2  # The gate opens and shuts in turn.
    values = step(self, *arguments)
    torch.save((turns, arguments[0].photo, self.recipe.state_dict()), os.environ["RANK"] + ".pt")
    return values
loop.Loop.step = watched
sys.exit(run(sys.argv[1:]))
"""


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_two_processes_see_other_crops_and_keep_the_same_weights(small, recipe):
    Path("rank.py").write_text(RANK)
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--nproc-per-node=2", "rank.py"]
    options = flags(small | {"steps": 4, "recipe": recipe, "batch": 1})
    command = [sys.executable, *torchrun, "train", "art", "-o", "my.safetensors", *options]
    subprocess.run(command, check=True)
    (turns, photo, state), (other_turns, other_photo, other) = map(torch.load, ("0.pt", "1.pt"))
    assert turns == other_turns and not photo.equal(other_photo)
    assert len(set(map(tuple, turns))) == (2 if recipe == "paper" else 1)
    assert all(value.equal(other[name]) for name, value in state.items())
    assert read_card(Path("my.safetensors")).training["steps"] == 4


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(st.integers(1, 300), st.integers(1, 300))
def test_crops_come_from_pictures_of_any_size(collection, width, height):
    save(sample(width, height), "odd/a.png")
    Path("odd/b.png").write_text("not a picture")
    notices, stage = [], Stage(64, 8, (70, 200), (70, 200), 0.5, 8)
    corpus = gather("art", "odd", "my", TrainOptions(detect=0), ignore, notices.append)
    batch, again = (Crops(corpus, notices.append).batch(stage, [1]) for _ in range(2))
    assert (batch.photo.shape, batch.painting.shape) == ((8, 3, 72, 72), (8, 3, 64, 64))
    assert all(map(torch.equal, batch, again, strict=True)) and batch.mix.sum(0).tolist() == [4, 4]
    assert len(notices) == 2 and "skipped odd/b.png" in notices[0]


def test_person_crops_show_the_person(collection):
    scene = np.zeros((200, 600, 3), np.uint8)
    scene[:, 450:] = 255
    save(scene, "street/a.png")
    Path("people.json").write_text(json.dumps({"street/a.png": [[0.75, 0, 1, 1]]}))
    corpus = gather(
        "art", "street", "my", TrainOptions(detect=0, people="people.json"), ignore, print
    )
    batch = Crops(corpus, print).batch(Stage(64, 32, (200, 200), (80, 80), 1), [0])
    white = batch.photo.float().mean((1, 2, 3)) / 255
    assert white[batch.photo_person == 1].min() > 0.25 > white[batch.photo_person == 0].max()
    assert 8 < (batch.photo_person == 1).sum() < 24
