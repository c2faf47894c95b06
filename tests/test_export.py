import os
from pathlib import Path

import numpy as np
import pytest
from conftest import difference, sample
from hypothesis import example, given, settings
from hypothesis import strategies as st

import impasto
from impasto.cli import run
from impasto.painting.feedforward import FeedForward


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "blend.onnx"
    flags = "--artist monet:0.7 --artist munch:0.3 --seed 5"
    assert run(["export", "-o", str(path), *flags.split()]) == 0
    return path


@pytest.fixture(scope="module")
def session(exported):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime.InferenceSession(exported)


@settings(max_examples=5)
@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from([0, 0.3, 1]))
@example(641, 339, 0.3)
@example(512, 512, 0)
@example(1, 1, 1)
def test_onnx_runtime_paints_the_same(session, width, height, keep):
    photo = sample(width, height)
    (painted,) = session.run(None, {"image": photo, "keep": np.float32([[keep]])})
    expected = impasto.paint(
        photo, {"monet": 0.7, "munch": 0.3}, keep=keep, seed=5, faces=False, device="cpu"
    )
    assert painted.shape == photo.shape and difference(painted, expected).max() <= 2


def test_a_keep_map_acts_the_same(session):
    import torch

    photo, keep = sample(90, 70), np.float32([[0, 1, 0], [1, 0, 0.5]])
    options = impasto.PaintOptions(artist=("monet:0.7", "munch:0.3"), seed=5, device="cpu")
    expected = FeedForward(options)(torch.from_numpy(photo), torch.from_numpy(keep))
    (painted,) = session.run(None, {"image": photo, "keep": keep})
    assert difference(painted, expected).max() <= 2


def test_the_file_stands_alone_and_tells_nothing_of_this_machine(exported):
    assert list(exported.parent.iterdir()) == [exported]
    assert os.fsencode(Path(impasto.__file__).parent) not in exported.read_bytes()
