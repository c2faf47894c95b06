"""Fixtures and helpers for driving the studio in a browser.

The server runs in the tests' own process, so that a test can hold a painting or count searches.
Test files import this before pytest loads it as a plugin, hence: PYTEST_DONT_REWRITE
"""

import base64
import io
import shlex
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from impasto.masks.subject import SubjectFinder
from impasto.studio import jobs
from impasto.studio.options import StudioOptions
from impasto.studio.server import open_studio, studio_server
from impasto.web import address_of

TIMEOUT_SECONDS = 90
"""Only a failing test waits this long. It allows for a machine whose cores are all busy."""
DESKTOP = {"width": 1400, "height": 900}

expect.set_options(timeout=1000 * TIMEOUT_SECONDS)


class StudioPage:
    """One tab of the studio."""

    def __init__(self, page):
        self.page = page
        self.alert = page.get_by_role("alert")
        self.caption = page.locator("#caption")
        self.cards = page.locator("#jobs > li")
        """Newest first."""

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def box(self, name):
        return self.page.get_by_role("spinbutton", name=name, exact=True)

    def slider(self, name):
        return self.page.get_by_role("slider", name=name, exact=True)

    def radio(self, name):
        return self.page.get_by_role("radio", name=name, exact=True)

    def unfold(self, panel):
        self.page.get_by_text(panel, exact=True).click()

    def choose_file(self, path, button="Open a photo or clip"):
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(path)

    def open(self, path):
        self.choose_file(path)
        self.wait_for_source(Path(path).name)

    def open_like(self, path):
        self.unfold("Paint like a picture")
        self.choose_file(path, "Choose a painting")
        expect(self.page.locator("#like-name")).to_have_text(Path(path).name)

    def wait_for_source(self, name):
        expect(self.page.locator("#source-name")).to_have_text(name)

    def wait_for_preview(self):
        expect(self.page.locator("#stage")).to_have_attribute("aria-busy", "false")

    def wait_for_thumbnails(self):
        expect(self.page.locator("#artists img.stale")).to_have_count(0)

    def command(self):
        self.wait_for_preview()
        return self.page.locator("#command").text_content()

    def image(self, selector):
        source = self.page.locator(selector).evaluate("image => image.src")
        if source.startswith("data:"):
            return Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2])))
        return Image.open(io.BytesIO(self.page.request.get(source).body()))

    def paint(self):
        """Press Paint, and give the new job's card."""
        count = self.cards.count()
        self.button("Paint").click()
        expect(self.cards).to_have_count(count + 1)
        return self.page.locator(f"#jobs > li:nth-last-child({count + 1})")

    def download(self, card):
        """Save all of a card's files in got/, and give the painting's path."""
        links = card.locator("a[download]")
        expect(links.first).to_be_visible()
        paths = []
        for link in links.all():
            with self.page.expect_download() as download:
                link.click()
            paths.append(Path("got", link.get_attribute("download")))
            download.value.save_as(paths[-1])
        return paths[0]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def assert_command_makes(cli, command, download):
    """Run a shown command in the working folder, and compare its file with the download."""
    status, written, errors = cli(*shlex.split(command)[1:])
    assert (status, written) == (0, [download.name]), errors
    assert Path(download.name).read_bytes() == download.read_bytes(), "the files differ"


@contextmanager
def running_studio(**options):
    """Serve a studio from a thread. Gives its address and the folder of its files."""
    with open_studio(StudioOptions(port=0, **options)) as studio:
        server = studio_server(studio)
        threading.Thread(target=server.run, daemon=True).start()
        try:
            yield SimpleNamespace(address=address_of(server), root=studio.root)
        finally:
            server.task_dispatcher.shutdown()
            # waitress's sockets may be closed only from its own thread.
            server.trigger.pull_trigger(lambda: server.asyncore.close_all(server._map))


@pytest.fixture
def studio():
    with running_studio(upload_megabytes=3) as running:
        yield running


@pytest.fixture
def visit(browser, studio, folder):
    """Gives a function that opens the page, as a new visitor or in a tab `beside` another.

    The test fails if a page throws an error or asks another host for anything.
    """
    contexts, problems = [], []

    def open_page(address=studio.address, beside=None, **context_options):
        if beside is None:
            contexts.append(browser.new_context(**{"viewport": DESKTOP} | context_options))
        page = (beside.page.context if beside else contexts[-1]).new_page()
        page.set_default_timeout(1000 * TIMEOUT_SECONDS)

        def check_host(request):
            if not request.url.startswith((address, "data:")):
                problems.append(request.url)

        page.on("request", check_host)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.goto(address)
        tab = StudioPage(page)
        tab.wait_for_source("chelsea.png")
        return tab

    yield open_page
    for context in contexts:
        context.close()
    assert not problems, problems


@pytest.fixture
def held_paintings(monkeypatch):
    """A clip's job waits after its first frames, heeding Stop, until the given event is set."""
    release = threading.Event()

    class HeldPainter(jobs.Painter):
        def paint_file(self, source, target, *, report, **settings):
            def report_and_wait(share, note=""):
                report(share, note)
                while source.suffix == ".mp4" and share > 0.3 and not release.wait(0.02):
                    report(share, note)

            super().paint_file(source, target, report=report_and_wait, **settings)

    monkeypatch.setattr(jobs, "Painter", HeldPainter)
    return release


@pytest.fixture
def searches(monkeypatch):
    """The subject is the left half of any picture, with no download. Gives the sizes searched."""
    sizes = []

    def find_left_half(self, picture):
        sizes.append(picture.size)
        return np.tile(np.float32(np.arange(64) < 32), (64, 1))

    monkeypatch.setattr(SubjectFinder, "__init__", lambda self, options: None)
    monkeypatch.setattr(SubjectFinder, "__call__", find_left_half)
    monkeypatch.setattr("impasto.studio.request.poll_download", lambda *_: None)
    return sizes
