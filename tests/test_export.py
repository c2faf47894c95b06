import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from conftest import difference, sample, save
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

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
        photo,
        {"monet": 0.7, "munch": 0.3},
        keep=keep,
        seed=5,
        faces=False,
        precision="full",
        device="cpu",
    )
    assert painted.shape == photo.shape and difference(painted, expected).max() <= 2


def test_a_keep_map_acts_the_same(session):
    import torch

    photo, keep = sample(90, 70), np.float32([[0, 1, 0], [1, 0, 0.5]])
    options = impasto.PaintOptions(
        artist=("monet:0.7", "munch:0.3"), seed=5, device="cpu", precision="full"
    )
    expected = FeedForward(options)(torch.from_numpy(photo), torch.from_numpy(keep))
    (painted,) = session.run(None, {"image": photo, "keep": keep})
    assert difference(painted, expected).max() <= 2


def test_the_file_stands_alone_and_tells_nothing_of_this_machine(exported):
    assert list(exported.parent.iterdir()) == [exported]
    assert os.fsencode(Path(impasto.__file__).parent) not in exported.read_bytes()


@pytest.fixture(scope="module")
def whole_model(tmp_path_factory):
    impasto.export_onnx(path := tmp_path_factory.mktemp("web") / "impasto.onnx")
    return path


def test_one_small_file_holds_every_artist(whole_model, session):
    import onnx
    import onnxruntime

    photo, every = sample(70, 50), onnxruntime.InferenceSession(whole_model)
    names = json.loads(every.get_modelmeta().custom_metadata_map["artists"])
    feed = {"image": photo, "keep": np.float32([[0.3]])}
    weights = np.float32([{"monet": 3, "munch": 1}.get(name, 0) for name in names])
    (painted,) = every.run(None, feed | {"artists": weights})
    expected = impasto.paint(photo, {"monet": 3, "munch": 1}, faces=False, precision="full")
    assert difference(painted, expected).max() <= 2
    assert whole_model.stat().st_size < 10**7
    readers = {node.op_type for node in onnx.load(whole_model).graph.node if "image" in node.input}
    assert readers <= {"Cast", "Shape"}


@pytest.mark.download
def test_the_web_example_paints_twelve_megapixels(whole_model, browser):
    folder = whole_model.parent
    for name in ("index.html", "package.json"):
        shutil.copy(Path(__file__).parents[1] / "examples" / "web" / name, folder)
    if not shutil.which("npm") and not os.environ.get("CI"):
        pytest.skip("needs npm")
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=folder, check=True)
    save(sample(4000, 3000, index=2), folder / "photo.jpg")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        status = page.get_by_role("status")
        expect(status).to_contain_text(re.compile("Ready|Failed"), timeout=120_000)
        page.get_by_label("Photo").set_input_files(folder / "photo.jpg")
        page.get_by_label("Artist").select_option("monet", timeout=1000)
        page.get_by_role("button", name="Paint").click()
        expect(status).to_contain_text(re.compile("Painted|Failed"), timeout=300_000)
        assert "Painted" in status.text_content()
        with page.expect_download() as download:
            page.get_by_role("link").click()
        painted = Image.open(download.value.path())
        server.shutdown()
    expected = impasto.paint(folder / "photo.jpg", "monet", faces=False, precision="full")
    assert painted.size == (4000, 3000)
    assert difference(painted.resize((200, 150)), expected.resize((200, 150))).mean() < 4
