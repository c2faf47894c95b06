import ast
import io
import os
import shlex
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from clips import pan, read_clip, write_clip
from conftest import ARTISTS, difference, sample, save, served
from PIL import Image
from playwright.sync_api import Error, expect

import impasto
from impasto.studio.choices import Choices
from impasto.studio.easel import Easel
from impasto.studio.options import StudioOptions

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def studio():
    with served("studio", "--no-browser", "--upload-megabytes", 1) as address:
        yield address


@pytest.fixture
def visit(browser, studio, folder):
    """Opens the page as a new visitor. None may be sent to another host."""
    contexts, fetched = [], []

    def open_page():
        contexts.append(browser.new_context(viewport={"width": 1300, "height": 1100}))
        page = contexts[-1].new_page()
        page.on("requestfinished", lambda request: fetched.append(request.url))
        page.on("requestfailed", lambda r: r.failure != "csp" and fetched.append(r.url))
        page.goto(studio)
        expect(page.locator("#styles img")).to_have_count(ARTISTS)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert all(url.startswith((studio, "blob:", "data:")) for url in fetched)


def command(page):
    return page.locator("#command textarea")


def upload(page, name, to="#upload"):
    page.locator(f"{to} input[type=file]").set_input_files(name)


def download(page):
    page.get_by_role("button", name="Paint", exact=True).click()
    links = page.locator("#files a[download]")
    expect(links.first).to_be_visible()
    for link in links.all():
        Path("got", link.get_attribute("download")).parent.mkdir(exist_ok=True)
        data = page.request.get(link.get_attribute("href")).body()
        Path("got", link.get_attribute("download")).write_bytes(data)
    return Path("got", links.first.get_attribute("download"))


def brush(page, canvas, across, down):
    """The editor gives no sign of being ready, so try until a stroke shows."""
    for _ in range(30):
        page.wait_for_timeout(1000)
        with suppress(Error):
            canvas.scroll_into_view_if_needed()
            box = canvas.evaluate("canvas => canvas.getBoundingClientRect().toJSON()")
            x, y = box["x"] + box["width"] / 2 + across, box["y"] + box["height"] / 2 + down
            page.mouse.move(x, y)
            page.mouse.down()
            page.mouse.move(x + 30, y + 50, steps=4)
            page.mouse.up()
            page.mouse.move(0, 0)
            page.wait_for_timeout(1000)
            shot = page.screenshot(clip={"x": x, "y": y, "width": 2, "height": 2})
            if difference(Image.open(io.BytesIO(shot)).convert("RGB"), (255, 120, 0)).max() < 8:
                return
    pytest.fail("the brush leaves no mark")


def choices(**changes):
    return Choices(artist="monet", **changes)


def test_the_download_is_what_the_shown_command_makes(visit, cli):
    page = visit()
    upload(page, "photo.jpg")
    expect(command(page)).to_have_value("impasto paint photo.jpg --artist van-gogh")
    page.locator("#styles").get_by_text("monet").click()
    page.get_by_label("Keep the colours").check()
    page.get_by_label("number input for Keep").fill("0.6")
    page.get_by_label("Keep faces").uncheck()
    line = "impasto paint photo.jpg --artist monet --keep 0.6 --keep-colors --no-faces"
    expect(command(page)).to_have_value(line)
    got = download(page)
    assert cli(*shlex.split(line)[1:])[1] == [got.name]
    assert got.read_bytes() == Path(got.name).read_bytes()


def test_a_lighter_print_is_what_its_command_makes(visit, cli):
    page = visit()
    upload(page, "photo.jpg")
    expect(command(page)).to_have_value("impasto paint photo.jpg --artist van-gogh")
    page.get_by_label("number input for Strength").fill("0.5")
    page.get_by_text("Size and quality").click()
    page.get_by_label("Dots an inch").fill("50")
    page.get_by_label("Or a print's size").fill("2x2in")
    page.keyboard.press("Enter")
    line = "impasto paint photo.jpg --artist van-gogh --strength 0.5 --size 2x2in --dpi 50"
    expect(command(page)).to_have_value(line)
    got = download(page)
    cli(*shlex.split(line)[1:])
    assert Image.open(got).size == (100, 100) and got.read_bytes() == Path(got.name).read_bytes()


def test_a_clips_controls_reach_its_command_and_its_file(folder, cli):
    easel = Easel(write_clip(Path("clip.mp4"), pan(4)), StudioOptions(), folder)
    chosen = choices(codec="ffv1", fade_to=0.1, fps=50)
    (got,) = easel.paint(chosen, print)
    assert cli(*shlex.split(easel.command(chosen))[1:])[1] == [got.name] == ["clip.monet.mkv"]
    assert np.array_equal(read_clip(got)[0], read_clip(got.name)[0]) and len(read_clip(got)[0]) == 8


def test_a_clip_is_painted_and_another_visitor_sees_none_of_it(visit):
    first, second = visit(), visit()
    upload(first, write_clip(Path("clip.mp4"), pan(4)))
    expect(command(first)).to_have_value("impasto paint clip.mp4 --artist van-gogh")
    assert len(read_clip(download(first))[0]) == 4
    assert download(second).name == "chelsea.van-gogh.png"


def test_the_webcam_takes_a_photo(visit):
    page = visit()
    page.get_by_role("tab", name="Webcam").click()
    page.get_by_text("Click to Access Webcam").click()
    page.wait_for_function("document.querySelector('#camera video')?.videoWidth > 0")
    page.get_by_label("capture photo").click()
    expect(command(page)).not_to_have_value("impasto paint chelsea.png --artist van-gogh")


def test_errors_appear_in_the_page(visit):
    page = visit()
    Path("notes.jpg").write_text("no picture")
    upload(page, "notes.jpg")
    expect(page.get_by_text("notes.jpg: not a picture")).to_be_visible()
    Path("large.jpg").write_bytes(bytes(2_000_000))
    upload(page := visit(), "large.jpg")
    expect(page.get_by_text("exceed").first).to_be_visible()


@pytest.mark.download
def test_a_mask_is_found_and_corrected_with_the_brush(visit, cli):
    page = visit()
    save(sample(300, 300, 1), "person.png")
    upload(page, "person.png")
    expect(command(page)).to_have_value("impasto paint person.png --artist van-gogh")
    page.get_by_label("Protect the subject").check()
    expect(command(page)).to_have_value(
        "impasto paint person.png --artist van-gogh --subject segment"
    )
    canvas = page.locator("#editor canvas").first
    for button, across, down in (("Protect what", 90, -110), ("Release what", -40, 60)):
        brush(page, canvas, across, down)
        old = canvas.element_handle()
        page.get_by_role("button", name=button).click()
        page.wait_for_function("old => !old.isConnected", arg=old)
    line = "impasto paint person.png --artist van-gogh --mask person.mask.png"
    expect(command(page)).to_have_value(line)
    got = download(page)
    added = np.array(Image.open("got/person.mask.png"), int) - impasto.importance("person.png")
    assert 0.002 < (added > 128).mean() < 0.1 and 0.002 < (added < -128).mean() < 0.1
    Path("got/person.mask.png").rename("person.mask.png")
    cli(*shlex.split(line)[1:])
    assert got.read_bytes() == Path(got.name).read_bytes()


@pytest.mark.download
def test_stopping_gives_the_painting_so_far(visit):
    page = visit()
    page.get_by_text("Paint like a picture").click()
    upload(page, "photo.jpg", to="#like")
    expect(command(page)).to_have_value(
        "impasto paint chelsea.png --like photo.jpg --subject segment"
    )
    page.get_by_role("button", name="Paint", exact=True).click()
    expect(page.locator(".progress-level-inner").first).to_contain_text("%")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("this is how far it came")).to_be_visible()
    expect(page.locator("#files a[download='chelsea.like-photo.png']")).to_be_visible()


def test_it_serves_only_its_own_files_under_its_own_name(studio, folder):
    for request in (
        urllib.request.Request(f"{studio}gradio_api/file={folder / 'photo.jpg'}"),
        urllib.request.Request(f"{studio}gradio_api/file={Path(impasto.__file__)}"),
        urllib.request.Request(studio, headers={"Host": "other.example"}),
    ):
        with pytest.raises(urllib.error.HTTPError, match=r"40[03]"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)


def test_a_small_photos_preview_is_its_result(folder):
    easel = Easel(Path("photo.jpg"), StudioOptions(), folder)
    (_, after), note = easel.preview(choices(brush=2))
    assert difference(Image.open(after), impasto.paint("photo.jpg", "monet", brush=2)).mean() < 4
    assert not note


def test_a_large_photos_preview_is_its_result_from_afar(folder):
    save(sample(2400, 1600), "large.jpg")
    easel = Easel(Path("large.jpg"), StudioOptions(), folder)
    (_, after), note = easel.preview(choices())
    pictures = Image.open(after), impasto.paint("large.jpg", "monet"), Image.open("large.jpg")
    preview, result, photo = (picture.resize((480, 320)) for picture in pictures)
    assert difference(preview, result).mean() < 0.35 * difference(photo, result).mean()
    assert not note


def test_a_large_photos_preview_says_how_it_differs(folder):
    save(sample(3000, 600), "wide.jpg")
    easel = Easel(Path("wide.jpg"), StudioOptions(), folder)
    assert "unless the brush is 2.0" in easel.preview(choices(brush=1))[1]
    assert "The middle" in easel.preview(choices(brush=1, zoom=True))[1]


def test_a_name_stays_one_word_in_the_command(folder):
    save(sample(), "-a; b.png")
    line = Easel(Path("-a; b.png"), StudioOptions(), folder).command(choices(second="munch"))
    assert shlex.split(line)[2:] == [
        "./-a; b.png",
        "--artist",
        "monet:0.5",
        "--artist",
        "munch:0.5",
    ]


def test_the_page_uses_only_the_public_library():
    for name in ("actions", "choices", "controls", "easel", "page"):
        tree = ast.parse((Path(impasto.__file__).parent / "studio" / f"{name}.py").read_text())
        modules = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        assert all(m.startswith("impasto.studio") for m in modules if m.startswith("impasto"))


def test_it_starts_behind_a_proxy_and_cleans_up_when_its_terminal_closes(tmp_path):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{nobody.getsockname()[1]}"
        settings = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
        settings |= {"http_proxy": proxy, "TMPDIR": str(tmp_path)}
        command = [sys.executable, "-m", "impasto", "studio", "--no-browser", "--port", "0"]
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            env=settings,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        ) as server:
            address = server.stdout.readline()
            folders = list(tmp_path.glob("impasto-studio-*"))
            server.send_signal(signal.SIGHUP)
            server.stdout.read()
    assert address.startswith(b"http://127.0.0.1:") and not folders[0].exists()
