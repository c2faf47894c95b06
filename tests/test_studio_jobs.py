"""The studio in a browser: full paintings, and what a visitor may do while they run."""

import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import pytest
from clips import pan, read_clip, write_clip
from conftest import daub, sample, save, served
from PIL import Image
from playwright.sync_api import expect
from studio_page import assert_command_makes, running_studio, wait_until

from impasto.options import DEFAULT_VGG

pytest_plugins = ["studio_page"]

FRAMES = 10
FAST_START = {"movflags": "faststart"}
"""Puts an MP4's index before its frames, so that a part of the file can still be read."""


@pytest.fixture
def clip(folder):
    return write_clip(Path("clip.mp4"), pan(FRAMES))


def start_held(tab):
    """Press Paint on a clip, and wait until `held_paintings` holds it."""
    card = tab.paint()
    wait_until(lambda: card.get_by_role("progressbar").evaluate("bar => bar.position") > 0.3)
    return card


def assert_plays(tab):
    player = tab.page.locator("#player")
    expect(player).to_be_visible()
    player.evaluate("video => { video.muted = true; video.loop = false; return video.play(); }")
    expect(player).to_have_js_property("ended", True)
    assert player.evaluate("video => video.videoWidth") > 0


def test_a_clip_goes_on_while_a_photo_is_opened_and_painted(visit, clip, held_paintings):
    tab = visit()
    tab.open(clip)
    clip_card = start_held(tab)
    tab.open("photo.jpg")
    assert Image.open(tab.download(tab.paint())).size == (96, 64)
    expect(clip_card).to_contain_text("Old: another picture")
    expect(clip_card.get_by_role("button", name="Stop")).to_be_visible()
    held_paintings.set()
    assert len(read_clip(tab.download(clip_card))[0]) == FRAMES
    expect(tab.page.locator("#player")).to_be_hidden()


def test_stop_offers_the_finished_part_of_a_clip(visit, clip, held_paintings):
    tab = visit()
    tab.open(clip)
    card = start_held(tab)
    tab.button("Stop").dblclick()
    expect(card).to_contain_text("Stopped. This is how far it came.")
    assert 0 < len(read_clip(tab.download(card))[0]) < FRAMES
    assert_plays(tab)


def test_a_download_is_marked_old_while_the_settings_are_not_its_own(visit):
    tab = visit()
    tab.open("photo.jpg")
    card = tab.paint()
    expect(tab.caption).to_have_text("The finished painting.")
    own_command = tab.command()
    for change, change_back in (
        (tab.radio("monet").check, tab.radio("van-gogh").check),
        (lambda: tab.slider("Keep").fill("0.9"), lambda: tab.slider("Keep").fill("0.3")),
    ):
        change()
        expect(card.get_by_text("Old: other settings")).to_be_visible()
        expect(tab.caption).to_have_text("A preview.")
        assert card.locator("code").text_content() == own_command != tab.command()
        change_back()
        expect(card.get_by_text("Old: other settings")).to_be_hidden()
        expect(tab.caption).to_have_text("The finished painting.")


def test_a_change_during_a_painting_does_not_reach_it(visit, clip, held_paintings, cli):
    tab = visit()
    tab.open(clip)
    command = tab.command()
    card = start_held(tab)
    tab.radio("munch").check()
    held_paintings.set()
    download = tab.download(card)
    expect(card.get_by_text("Old: other settings")).to_be_visible()
    expect(tab.caption).to_have_text("A preview of the first frame.")
    assert_command_makes(cli, command, download)


def test_a_reload_finds_the_painting_the_picture_and_the_settings(visit, clip, held_paintings):
    tab = visit()
    tab.open(clip)
    tab.radio("monet").check()
    tab.box("Keep").fill("0.55")
    card = start_held(tab)
    tab.page.reload()
    tab.wait_for_source("clip.mp4")
    expect(tab.box("Keep")).to_have_value("0.55")
    expect(card).to_contain_text("Painting…")
    expect(card.get_by_text("Old")).to_be_hidden()
    tab.button("Stop").click()
    assert tab.download(card).name == "clip.monet.partial.mp4"


def test_running_paintings_block_nobody_and_only_their_browser_sees_them(
    visit, clip, held_paintings
):
    first = visit()
    first.open(clip)
    for artist in ("monet", "munch", "signac", "cezanne"):
        first.radio(artist).check()
        start_held(first)
    second = visit(beside=first)
    first.page.close()
    expect(second.button("Stop")).to_have_count(4)
    assert second.download(second.paint()).name == "chelsea.van-gogh.png"
    stranger = visit()
    stranger.download(stranger.paint())
    assert stranger.cards.count() == 1


def test_a_double_click_on_paint_starts_one_painting(visit, clip, held_paintings, studio):
    tab = visit()
    tab.open(clip)
    tab.button("Paint").dblclick()
    expect(tab.button("Paint")).to_be_disabled()
    held_paintings.set()
    tab.download(tab.cards.first)
    assert tab.cards.count() == 1


def test_remove_deletes_a_paintings_files(visit, studio):
    tab = visit()
    tab.download(tab.paint())
    tab.button("Remove").click()
    expect(tab.cards).to_have_count(0)
    wait_until(lambda: [path.name for path in studio.root.rglob("*.*")] == ["chelsea.png"])


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.gif"])
def test_every_kind_of_clip_gets_a_player(visit, name):
    frames = pan(4, width=95, height=63) if name == "clip.gif" else pan(4)
    if name == "clip.gif":
        first, *rest = map(Image.fromarray, frames)
        first.save(name, save_all=True, append_images=rest, duration=50)
    else:
        write_clip(Path(name), frames)
    tab = visit()
    tab.open(name)
    download = tab.download(tab.paint())
    assert download.suffix == Path(name).suffix
    assert_plays(tab)


def test_the_finished_part_of_a_truncated_clip_is_on_offer(visit, studio):
    write_clip(Path("whole.mp4"), pan(40), gop_size=1)
    with av.open("whole.mp4") as whole, av.open("cut.mp4", "w", options=FAST_START) as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        for packet in whole.demux():
            if packet.size:
                packet.stream = stream
                cut.mux(packet)
    content = Path("cut.mp4").read_bytes()
    Path("cut.mp4").write_bytes(content[: len(content) // 2])

    tab = visit()
    tab.open("cut.mp4")
    card = tab.paint()
    assert 0 < len(read_clip(tab.download(card))[0]) < 40
    expect(card).to_contain_text("the finished part is in cut.van-gogh.partial.mp4")
    assert studio.root.name not in card.text_content()
    assert_plays(tab)


def test_the_librarys_notices_are_shown_on_their_own_card(visit):
    page = Image.fromarray(sample())
    page.save("pages.tif", save_all=True, append_images=[page])
    tab = visit()
    tab.open("pages.tif")
    whole = tab.paint()
    tab.page.get_by_role("combobox", name="Format").select_option("PNG")
    expect(tab.paint()).to_contain_text("painted only the first page")
    assert Image.open(tab.download(whole)).n_frames == 2
    expect(whole).not_to_contain_text("first page")


@pytest.fixture
def like_tab(visit, weights, tmp_path, searches):
    """A tab that paints like a picture with an untrained VGG, for as many steps as it is given."""
    shutil.copytree(weights / "vgg", tmp_path / "weights" / DEFAULT_VGG)
    save(daub("red", 0), "art/photo.jpg")
    with running_studio(weights=tmp_path / "weights") as studio:
        tab = visit(studio.address)
        tab.open_like("art/photo.jpg")
        yield tab


def test_a_painting_like_a_picture_of_the_same_name_is_what_its_command_makes(like_tab, cli):
    like_tab.open("photo.jpg")
    like_tab.box("Steps").fill("2")
    download = like_tab.download(like_tab.paint())
    shutil.copy("got/photo.style.jpg", ".")
    assert "--like photo.style.jpg --steps 2 --subject segment" in like_tab.command()
    assert_command_makes(cli, like_tab.command(), download)
    like_tab.radio("van-gogh").click()
    assert "--like" not in like_tab.command()


@pytest.mark.parametrize("source", ["photo.jpg", "clip.mp4"])
def test_a_painting_like_a_picture_shows_progress_and_stops_within_a_frame(like_tab, clip, source):
    like_tab.open(source)
    like_tab.box("Steps").fill("100000")
    card = like_tab.paint()
    wait_until(lambda: card.get_by_role("progressbar").evaluate("bar => bar.position") > 0)
    expect(card).to_contain_text(re.compile(r"\d% · .*about \d+ (s|min|h) left"))
    like_tab.button("Stop").click()
    expect(card).to_contain_text("Stopped.")
    if source == "photo.jpg":
        assert Image.open(like_tab.download(card)).size == (96, 64)


class StallingHub(BaseHTTPRequestHandler):
    """Stands in for huggingface.co. Each network has 30 MB, of which it sends two thirds."""

    def do_HEAD(self):
        self.size = 30_000_000 if self.path.endswith(".safetensors") else 2
        self.send_response(200)
        self.send_header("Content-Length", str(self.size))
        self.send_header("ETag", f'"{self.size}"')
        self.send_header("X-Repo-Commit", self.path.split("/")[-2])
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.size == 2:
            self.wfile.write(b"{}")
            return
        self.wfile.write(bytes(self.size * 2 // 3))
        self.server.closing.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def stalling_hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), StallingHub) as hub:
        hub.closing = threading.Event()
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub" / "cache"))
        monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "600")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield
        hub.closing.set()
        hub.shutdown()


def test_a_download_shows_its_size_and_progress_and_blocks_nothing(visit, stalling_hub):
    with served("studio", "--no-browser") as address:
        tab = visit(address)
        tab.page.get_by_label("Protect the subject").check()
        expect(tab.caption).to_have_text("Downloading networks, just once: 10 of 120 MB")
        assert tab.page.locator("#waiting").evaluate("bar => bar.position") > 0.05

        other = visit(address)
        assert other.download(other.paint()).name == "chelsea.van-gogh.png"

        tab.open_like("photo.jpg")
        tab.page.get_by_label("Protect the subject").uncheck()
        card = tab.paint()
        expect(card).to_contain_text("10 of 30 MB")
        tab.button("Stop").click()
        expect(card).to_contain_text("Stopped.")
