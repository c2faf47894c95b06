import os
import pty
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from conftest import sample, save
from PIL import ExifTags, Image

import impasto
from impasto.media import opening, writing
from impasto.painting.pipeline import Pipeline
from impasto.painting.stills import StagedStill

FIRST_ARTISTS = {
    "cezanne",
    "gauguin",
    "kandinsky",
    "kirchner",
    "monet",
    "morisot",
    "munch",
    "van-gogh",
}


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def copy_photo(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("photo.jpg", name)


def test_the_command_gives_the_librarys_picture(cli):
    flags = "--artist monet:0.7 --artist munch:0.3 --keep 0.1 --keep-colors --brush 1.5 --seed 4"
    assert cli("paint", "photo.jpg", "-o", "a.png", *flags.split()) == (0, ["a.png"], [])
    expected = impasto.paint(
        "photo.jpg", {"monet": 0.7, "munch": 0.3}, keep=0.1, keep_colors=True, brush=1.5, seed=4
    )
    assert np.array_equal(Image.open("a.png"), expected)


def test_results_go_beside_their_inputs_and_are_not_painted_again(cli, folder):
    assert cli("paint", "photo.jpg")[:2] == (0, ["photo.van-gogh.jpg"])
    assert cli("paint", ".", "--artist", "monet")[:2] == (0, ["photo.monet.jpg"])
    assert files(folder) == ["photo.jpg", "photo.monet.jpg", "photo.van-gogh.jpg"]


def test_a_folder_keeps_its_tree_and_formats(cli, folder, photo):
    copy_photo("in/a.JPG", "in/deep/a.jpg", "in/._a.jpg", "in/notes.txt")
    Image.fromarray(photo).save("in/b.tga")
    for _ in range(2):
        assert cli("paint", "in", "-o", "in/out/", "--force")[0] == 0
    assert files(folder / "in/out") == ["a.JPG", "b.png", "deep/a.jpg"]


def test_no_metadata_but_the_resolution_is_carried(cli, photo):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (52.0, 22.0, 0.0)
    Image.fromarray(photo).save(
        "a.jpg", exif=exif, xmp=b"secret", comment=b"secret", dpi=(300, 300)
    )
    assert Image.open("a.jpg").getexif().get_ifd(ExifTags.IFD.GPSInfo)
    for name in ("b.jpg", "b.png", "b.webp", "b.tif", "b.avif", "b.heic"):
        assert cli("paint", "a.jpg", "-o", name)[0] == 0
        assert not Image.open(name).getexif().get_ifd(ExifTags.IFD.GPSInfo)
        assert b"secret" not in Path(name).read_bytes()
    assert Image.open("b.jpg").info["dpi"] == (300, 300)


def test_a_batch_goes_on_past_bad_files(cli, folder):
    Path("cut.jpg").write_bytes(Path("photo.jpg").read_bytes()[:900])
    Path("[red]\ntext.png").write_text("hello")
    Path("empty").mkdir()
    copy_photo("raw.dng")
    inputs = "gone.jpg", "empty", "cut.jpg", "[red]\ntext.png", "raw.dng", "photo.jpg"
    status, _, errors = cli("paint", *inputs, "-o", "out/")
    causes = (
        "gone.jpg: No such",
        "empty: this",
        "cut.jpg: damaged",
        r"[red]\ntext.png: not a",
        "raw",
    )
    assert status == 1 and files(folder / "out") == ["photo.jpg"]
    assert all(cause in line for cause, line in zip(causes, errors, strict=True))


def test_an_existing_file_is_replaced_only_with_force(cli):
    Path("a.png").write_text("mine")
    status, _, (line,) = cli("paint", "photo.jpg", "-o", "a.png")
    assert (status, Path("a.png").read_text()) == (1, "mine") and "--force" in line
    assert cli("paint", "photo.jpg", "-o", "a.png", "--force")[0] == 0
    assert Image.open("a.png").size == (96, 64)


@pytest.mark.parametrize("output", ["photo.jpg", "./", "link/photo.jpg", "mask.jpg"])
def test_an_input_is_never_overwritten(cli, folder, output):
    copy_photo("mask.jpg")
    Path("link").symlink_to(folder)
    before = Path("photo.jpg").read_bytes()
    status, _, (line,) = cli("paint", "photo.jpg", "--mask", "mask.jpg", "-o", output, "--force")
    assert status == 1 and "never overwritten" in line
    assert Path("photo.jpg").read_bytes() == Path("mask.jpg").read_bytes() == before


def test_two_inputs_never_share_an_output(cli, photo):
    Path("other").mkdir()
    Image.fromarray(photo[:9]).save("other/photo.jpg")
    status, _, (line,) = cli("paint", "photo.jpg", "other/photo.jpg", "-o", "out/", "--force")
    assert status == 1 and "other/photo.jpg" in line
    assert Image.open("out/photo.jpg").size == (96, 64)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--artist nobody", "unknown artist 'nobody'"),
        ("--keep lots", "--keep"),
        ("-o a.xyz", "a.xyz: a picture is written as one of"),
        ("-o photo.jpg/a.png", "photo.jpg/a.png: cannot write"),
        ("-o a.webp --size 17000", "at most 16383"),
        ("photo.jpg -o a.png", "need a folder"),
        ("--mask gone.png", "gone.png: No such file"),
    ],
)
def test_mistakes_get_one_line(cli, folder, arguments, cause):
    status, _, (line,) = cli("paint", "photo.jpg", *arguments.split())
    assert status != 0 and cause in line
    assert files(folder) == ["photo.jpg"]


def test_a_missing_extra_is_named(cli, monkeypatch):
    cli("paint", "photo.jpg", "-o", "a.heic")
    for module in (opening, writing):
        monkeypatch.setattr(module, "has_heif", lambda: False)
    for arguments in (["a.heic", "-o", "b.jpg"], ["photo.jpg", "-o", "b.heic"]):
        status, _, (line,) = cli("paint", *arguments)
        assert status == 1 and "pip install pillow-heif" in line


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (MemoryError, 1)])
def test_a_failure_midway_leaves_the_old_file_and_no_other(
    cli, folder, monkeypatch, failure, status
):
    def fail(*_):
        raise failure

    Path("a.png").write_text("mine")
    monkeypatch.setattr(Pipeline, "paint_picture", fail)
    assert cli("paint", "photo.jpg", "-o", "a.png", "--force")[0] == status
    assert files(folder) == ["a.png", "photo.jpg"] and Path("a.png").read_text() == "mine"


def test_artists_and_demo(cli):
    status, names, _ = cli("artists")
    assert status == 0 and set(names) >= FIRST_ARTISTS
    assert cli("demo")[:2] == (0, ["impasto-demo.jpg"])
    assert Image.open("impasto-demo.jpg").width > 3 * 768


@pytest.mark.parametrize("arguments", [["--help"], ["paint", "--help"], ["artists"]])
def test_light_commands_do_not_import_torch(arguments):
    code = f"import sys, impasto.cli as c; sys.exit(c.run({arguments}) or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_a_terminal_gets_a_progress_bar(folder):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "impasto", "paint", "photo.jpg"]
    subprocess.run(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"100%" in os.read(screen, 65536)


def test_a_folder_is_read_and_written_while_it_is_painted(cli, monkeypatch):
    for name in "abc":
        save(sample(), f"in/{name}.png")
    last_was_read, second_is_painting = threading.Event(), threading.Event()
    read, run, write = StagedStill.__init__, StagedStill.run, StagedStill.write
    overlaps = []

    def reading(self, pipeline, mask, source, *more):
        read(self, pipeline, mask, source, *more)
        if source.stem == "c":
            last_was_read.set()

    def running(self, report):
        if self.source.stem == "b":
            second_is_painting.set()
            overlaps.append(last_was_read.wait(30))
        run(self, report)

    def writing(self):
        overlaps.append(second_is_painting.wait(30))
        write(self)

    for name, method in (("__init__", reading), ("run", running), ("write", writing)):
        monkeypatch.setattr(StagedStill, name, method)
    assert cli("paint", "in", "-o", "out/") == (0, [f"out/{name}.png" for name in "abc"], [])
    assert overlaps == [True] * 4


def test_a_command_that_loads_a_pretrained_network_exits_in_silence(folder, weights):
    like = "--like", "photo.jpg", "--steps", "1", "--subject", "none"
    command = "paint", "photo.jpg", *like, "--vgg", "vgg", "--weights", weights
    finished = subprocess.run([sys.executable, "-m", "impasto", *command], capture_output=True)
    assert (finished.returncode, finished.stderr) == (0, b"")
