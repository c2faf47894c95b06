"""No work is lost and no original is replaced, whatever goes wrong around a job."""

import io
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from clips import pan, read_clip, write_clip
from conftest import sample, save, tiny_generator

import impasto
from impasto import devices
from impasto.datasets.labels import read_boxes
from impasto.media import tensors
from impasto.modelfile import BUNDLED, read_card
from impasto.networks.loading import save_generator
from impasto.networks.pretrained import network_cache_key
from impasto.options import NetworkOptions
from impasto.painting.painter import Painter
from impasto.painting.video.frames import FramePainter

COMMAND = sys.executable, "-m", "impasto"


@pytest.mark.parametrize(
    ("source", "suffix"),
    [
        *(("photo.jpg", suffix) for suffix in (".jpg", ".bmp", ".png", ".tif", ".gif", ".heic")),
        *(("in.mp4", suffix) for suffix in (".mp4", ".mkv", ".webm", ".gif", ".webp", ".png")),
    ],
)
def test_a_full_disk_spares_the_old_file(folder, source, suffix):
    write_clip(folder / "in.mp4", pan(3))
    target, limits = Path("good" + suffix), resource.getrlimit(resource.RLIMIT_FSIZE)
    Painter().paint_file(source, target)
    good, names = target.read_bytes(), sorted(folder.iterdir())
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(good) * 3 // 4, limits[1]))
    try:
        with pytest.raises(impasto.ImpastoError, match=f"good{suffix}: .*too large"):
            Painter().paint_file(source, target, force=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert target.read_bytes() == good and sorted(folder.iterdir()) == names


def test_an_original_in_the_output_folder_is_not_replaced(cli):
    save(sample(), "h/a.jpg")
    save(sample(index=1), "h/best/a.jpg")
    original = Path("h/best/a.jpg").read_bytes()
    status, _, lines = cli("paint", "h", "-o", "h/best/", "--force")
    assert status == 1 and "h/best/a.jpg: is an input" in lines[-1]
    assert Path("h/best/a.jpg").read_bytes() == original


def test_the_library_replaces_no_mask_or_painting(folder, weights):
    save(sample(), "m.png")
    like = {"like": "m.png", "vgg": "vgg", "weights": weights, "subject": "none"}
    for painter in (Painter(mask="m.png"), Painter(**like)):
        with pytest.raises(impasto.ImpastoError, match="is an input"):
            painter.paint_file("photo.jpg", "m.png", force=True)


def test_a_report_replaces_no_labels(cli):
    Path("a.json").write_text("{}")
    arguments = "evaluate detection . --labels a.json -o a.json --force"
    assert "is an input" in cli(*arguments.split())[2][0]


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
@pytest.mark.parametrize(
    ("failure", "cause"),
    [(RuntimeError("can't allocate memory"), "not enough memory"), (KeyError("x"), "KeyError")],
)
def test_a_fault_of_ours_costs_one_line_and_no_frames(
    cli, folder, monkeypatch, name, failure, cause
):
    write_clip(folder / "a.mp4", pan(5))
    Painter().paint_file("a.mp4", "a.gif")
    frames = iter(range(9))

    def paint(self, rgb, *_):
        if next(frames) == 3:
            raise failure
        return rgb

    monkeypatch.setattr(FramePainter, "__call__", paint)
    status, done, (line,) = cli("paint", name, "photo.jpg", "-o", "out/")
    assert (status, done) == (1, ["out/photo.jpg"])
    assert line.startswith(f"impasto: {name}") and cause in line and "damaged" not in line
    assert len(read_clip(f"out/a.partial{name[1:]}")[0]) == 3


def test_the_longest_name_is_painted(cli):
    Path("photo.jpg").rename(name := "x" * 250 + ".jpg")
    assert cli("paint", name) == (0, ["x" * 242 + ".van-gogh.jpg"], [])


def test_a_name_that_looks_like_json_is_a_name(cli):
    Path("photo.jpg").rename("[1] a.jpg")
    assert cli("paint", "[1] a.jpg") == (0, ["[1] a.van-gogh.jpg"], [])


def test_a_narrow_or_closed_console_stops_nothing(cli, monkeypatch):
    for name in ("in/写真.jpg", "in/z.jpg"):
        save(sample(), name)
    monkeypatch.setattr(sys, "stdout", narrow := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert cli("paint", "in", "-o", "a/")[0] == 0 and rb"\u5199" in narrow.buffer.getvalue()
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        monkeypatch.setattr(sys, "stdout", closed)
        assert cli("paint", "in", "-o", "b/")[0] == 0 and len(list(Path("b").iterdir())) == 2


@pytest.mark.parametrize("kind", [signal.SIGTERM, signal.SIGHUP])
def test_being_told_to_end_keeps_the_finished_part(folder, kind):
    write_clip(folder / "in.mp4", pan(600, step=1))
    command = [*COMMAND, "paint", "in.mp4", "-o", "out.gif"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(kind, signal.SIG_DFL)) as run:
        while not any(draft.stat().st_size for draft in folder.glob(".impasto-*")):
            assert run.poll() is None
            time.sleep(0.02)
        run.send_signal(kind)
    assert run.returncode == 130 and read_clip("out.partial.gif")[0]
    assert not list(folder.glob(".impasto-*"))


def test_links_wildcards_and_unread_formats(cli, folder):
    for name in ("elsewhere/a.jpg", "in/b.jpg"):
        save(sample(), name)
    Path("in/linked").symlink_to(folder / "elsewhere")
    Path("in/loop").symlink_to(folder / "in")
    Path("in/c.nef").touch()
    _, done, (notice,) = cli("paint", "in", "-o", "out/")
    assert done == ["out/b.jpg", "out/linked/a.jpg"] and "c.nef" in notice
    assert cli("paint", "el*/*.jpg", "p?oto.jpg", "-o", "w/")[1] == ["w/a.jpg", "w/photo.jpg"]


def test_people_listed_on_windows(folder):
    Path("people.json").write_text(json.dumps({"art\\a.jpg": []}))
    assert list(read_boxes(Path("people.json"))) == [Path("art/a.jpg")]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--steps 28", "option of like"),
        ("--vgg vgg19", "option of like"),
        ("--model m.safetensors --keep 0.3", "without keep"),
        ("--subject person", "superpixel"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, flags, cause):
    save_generator(Path("m.safetensors"), tiny_generator(keep=False), ("a", "b"), {})
    status, _, (line,) = cli("paint", "photo.jpg", *flags.split())
    assert status != 0 and cause in line


def test_full_precision_reaches_pretrained_networks_and_their_cache(weights, monkeypatch):
    monkeypatch.setattr("impasto.devices._cpu_has_bfloat16", lambda: True)
    like = {"like": sample(), "vgg": "vgg", "weights": weights, "subject": "none", "device": "cpu"}
    dtypes = [
        Painter(precision=name, **like).pipeline.method.vgg.dtype for name in ("auto", "full")
    ]
    assert dtypes == [torch.bfloat16, torch.float32]
    auto, full = (
        network_cache_key(NetworkOptions(device="cpu", precision=p)) for p in ("auto", "full")
    )
    assert auto != full


def test_no_resize_shrinks_further_than_cuda_can(monkeypatch):
    factors, interpolate = [], tensors.F.interpolate

    def watched(batch, size, **settings):
        factors.append(batch.shape[3] / size[1])
        return interpolate(batch, size, **settings)

    monkeypatch.setattr(tensors.F, "interpolate", watched)
    small = tensors.resample(torch.linspace(0, 1, 8000).expand(90, 8000), (4, 2))
    assert max(factors) < 47 and small[0, 1:3].tolist() == pytest.approx([3 / 8, 5 / 8], abs=0.01)


@pytest.mark.parametrize(("card", "chosen"), [((6, 1), "cpu"), ((8, 9), "cuda"), ((13, 0), "cuda")])
def test_a_card_that_torch_has_no_kernels_for_is_passed_over(monkeypatch, card, chosen):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: card)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_86", "compute_120"])
    assert devices.choose_device("auto").type == chosen


def test_the_library_takes_what_python_programs_have(photo):
    shares, report = [], lambda share, note="": shares.append(share)
    theirs = {"seed": np.int64(3), "keep": np.float32(0.5), "device": torch.device("cpu")}
    painted = impasto.paint(photo, report=report, **theirs)
    assert np.array_equal(painted, impasto.paint(photo, seed=3, keep=0.5, device="cpu"))
    assert shares[-1] == 1 and read_card(str(BUNDLED)).artists == impasto.artists()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Painter(kep=1), "did you mean keep"),
        (lambda: Painter(keep="high"), "keep is a number, not 'high'"),
        (lambda: Painter(seed=0.5), "whole number"),
        (lambda: Painter(faces="no"), "True or False"),
        (lambda: impasto.importance(sample(), clasifier="a"), "did you mean classifier"),
        (lambda: impasto.train("art", "a.safetensors", minuets=1), "did you mean minutes"),
    ],
)
def test_a_mistyped_option(call, cause):
    with pytest.raises(impasto.ImpastoError, match=cause):
        call()


def test_the_library_leaves_its_host_as_it_was(folder):
    code = """
import os, signal, torch, PIL.Image
def state():
    return dict(os.environ), PIL.Image.MAX_IMAGE_PIXELS, signal.getsignal(signal.SIGTERM)
before = state()
import impasto
from impasto import heap
impasto.paint("photo.jpg")
assert state() == before and heap._glibc is None
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("command", "name"), [("paint", "photo.jpg"), ("live", "in.mkv")], ids=["paint", "live"]
)
@pytest.mark.parametrize("to_pipe", [False, True])
def test_a_redirected_input_is_never_overwritten(cli, monkeypatch, command, name, to_pipe):
    write_clip(Path("in.mkv"), pan(2))
    before = Path(name).read_bytes()
    with (
        Path(name).open() as stdin,
        Path(name).open("r+") as stdout,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stdin", stdin)
        patch.setattr(sys, "stdout", stdout)
        status, _, (error,) = cli(command, "-", "-o", "-" if to_pipe else name, "--force")
    assert status == 1 and "is an input" in error
    assert Path(name).read_bytes() == before
