"""The studio in a browser: the subject, and corrections to its mask."""

import shutil

import numpy as np
import pytest
from conftest import sample, save
from PIL import Image
from playwright.sync_api import expect
from studio_page import assert_command_makes

import impasto

pytest_plugins = ["studio_page"]

SUBJECT, BACKGROUND = (0.25, 0.5), (0.75, 0.5)
"""A point in each half of the mask that `searches` finds, as shares of the picture."""


def show_mask(tab):
    tab.page.get_by_label("Protect the subject").check()
    expect(tab.page.locator("#editor")).to_be_visible()


@pytest.fixture
def tab(visit, searches):
    save(sample(300, 200), "photo.png")
    tab = visit()
    tab.open("photo.png")
    show_mask(tab)
    return tab


def brush(tab, tool, point):
    """Draw a short stroke down through `point`."""
    tab.radio(tool).check()
    canvas = tab.page.locator("#editor canvas")
    canvas.hover()
    box = canvas.bounding_box()
    x, y = box["x"] + point[0] * box["width"], box["y"] + point[1] * box["height"]
    tab.page.mouse.move(x, y - 20)
    tab.page.mouse.down()
    tab.page.mouse.move(x, y + 20, steps=3)
    tab.page.mouse.up()


def looks_protected(tab, point):
    shade = tab.page.locator("#editor canvas").evaluate(
        """(canvas, [across, down]) => canvas.getContext("2d")
            .getImageData(across * canvas.width, down * canvas.height, 1, 1).data[3]""",
        list(point),
    )
    return shade < 128


def is_protected(mask, point):
    return mask.getpixel((point[0] * mask.width, point[1] * mask.height)) > 128


def test_strokes_count_at_once_in_the_page_and_in_the_painting(tab, cli):
    brush(tab, "Protect", BACKGROUND)
    brush(tab, "Release", SUBJECT)
    download = tab.download(tab.paint())
    mask = Image.open(shutil.copy("got/photo.mask.png", "."))
    for point, expected in (
        (BACKGROUND, True),
        (SUBJECT, False),
        ((0.1, 0.1), True),
        ((0.9, 0.1), False),
    ):
        assert is_protected(mask, point) == looks_protected(tab, point) == expected
    assert "--mask photo.mask.png" in tab.command()
    assert_command_makes(cli, tab.command(), download)


def test_a_stroke_just_after_paint_marks_the_download_old_and_counts_in_the_next(tab):
    first = tab.paint()
    brush(tab, "Release", SUBJECT)
    expect(first.get_by_text("Old: other settings")).to_be_visible()
    first_painting = tab.download(first).read_bytes()
    assert first.locator("a[download]").count() == 1
    assert tab.download(tab.paint()).read_bytes() != first_painting
    assert not is_protected(Image.open("got/photo.mask.png"), SUBJECT)


def test_undo_and_reset_return_to_the_found_mask(tab):
    found_command = tab.command()
    brush(tab, "Release", SUBJECT)
    assert not looks_protected(tab, SUBJECT)
    tab.button("Undo").click()
    assert looks_protected(tab, SUBJECT)
    assert not looks_protected(tab, BACKGROUND)
    assert tab.command() == found_command

    brush(tab, "Release", SUBJECT)
    brush(tab, "Protect", BACKGROUND)
    tab.button("Reset").click()
    assert tab.command() == found_command
    tab.button("Undo").click()
    assert looks_protected(tab, BACKGROUND)
    assert not looks_protected(tab, SUBJECT)


def test_strokes_outlast_a_reload_but_not_their_picture(tab):
    brush(tab, "Protect", BACKGROUND)
    tab.page.reload()
    tab.radio("Mask").check()
    assert looks_protected(tab, BACKGROUND)
    tab.open("photo.jpg")
    assert "--subject segment" in tab.command()


def test_the_page_says_when_strokes_do_not_count(tab):
    brush(tab, "Protect", BACKGROUND)
    tab.page.get_by_label("Protect the subject").uncheck()
    expect(tab.caption).to_contain_text("count only while the subject is protected")
    assert "--mask" not in tab.command()


def test_the_keyboard_can_correct_a_mask(tab):
    canvas = tab.page.locator("#editor canvas")
    for key in ["ArrowRight"] * 12 + ["Space"]:
        canvas.press(key)
    assert looks_protected(tab, BACKGROUND)
    canvas.press("Control+z")
    assert not looks_protected(tab, BACKGROUND)


def test_the_subject_is_searched_for_once_for_each_picture(tab, searches, cli):
    tab.unfold("Subject and background")
    tab.page.get_by_label("What is painted").select_option("The background")
    tab.wait_for_thumbnails()
    command = tab.command()
    download = tab.download(tab.paint())
    tab.radio("monet").check()
    tab.download(tab.paint())
    tab.open("photo.jpg")
    tab.download(tab.paint())
    assert searches == [(300, 200), (96, 64)]
    assert "--only background --subject segment --protect 0.7" in command
    assert_command_makes(cli, command, download)


def test_a_failed_search_is_reported_and_tried_again(visit, searches, monkeypatch):
    def fail(self, picture):
        raise impasto.ImpastoError("the networks are missing")

    tab = visit()
    with monkeypatch.context() as patch:
        patch.setattr("impasto.studio.subject.SubjectFinder.__call__", fail)
        tab.page.get_by_label("Protect the subject").check()
        expect(tab.caption).to_have_text("the networks are missing")
    tab.page.get_by_label("Protect the subject").uncheck()
    show_mask(tab)
    assert looks_protected(tab, SUBJECT)


@pytest.mark.download
def test_a_mask_is_found_and_corrected_with_the_brush(visit, cli):
    save(sample(300, 300, 1), "person.png")
    tab = visit()
    tab.open("person.png")
    show_mask(tab)
    assert_command_makes(cli, tab.command(), tab.download(tab.paint()))
    brush(tab, "Protect", (0.9, 0.15))
    brush(tab, "Release", (0.35, 0.6))
    tab.download(tab.paint())
    added = np.array(Image.open("got/person.mask.png"), int) - impasto.importance("person.png")
    assert 0.002 < (added > 128).mean() < 0.02
    assert 0.002 < (added < -128).mean() < 0.02
