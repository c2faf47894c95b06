"""The studio in a browser: with the keyboard alone, on a phone, and in both themes."""

import io
import re

import pytest
from conftest import difference
from PIL import Image
from playwright.sync_api import expect
from studio_page import wait_until

pytest_plugins = ["studio_page"]

PHONE = {"viewport": {"width": 390, "height": 750}, "has_touch": True, "is_mobile": True}
CONTROLS = ":is(button, select, summary, a, canvas, input:not([type=radio]), :checked[type=radio])"


def screenshot(tab):
    return Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB")


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_tab_reaches_every_control_and_nothing_covers_it(visit, searches, device):
    tab = visit(**device)
    tab.open("photo.jpg")
    tab.download(tab.paint())
    tab.page.get_by_label("Protect the subject").check()
    expect(tab.page.locator("#editor")).to_be_visible()
    tab.page.locator("details").evaluate_all("all => all.forEach(panel => panel.open = true)")
    tab.button("Open a photo or clip").focus()

    controls = tab.page.locator(f"{CONTROLS}:visible")
    for _ in range(controls.count()):
        is_covered = tab.page.evaluate(
            """() => {
                const control = document.activeElement;
                control.dataset.reached = "";
                const { x, y, width, height } = control.getBoundingClientRect();
                const top = document.elementFromPoint(x + width / 2, y + height / 2);
                return !control.contains(top) && control.outerHTML;
            }"""
        )
        assert not is_covered
        tab.page.keyboard.press("Tab")
    missed = tab.page.locator(f"{CONTROLS}:visible:not([data-reached])")
    assert missed.evaluate_all("all => all.map(control => control.outerHTML)") == []


def test_the_keyboard_picks_an_artist_moves_the_divider_and_shows_its_focus(visit):
    tab = visit()
    tab.open("photo.jpg")
    tab.wait_for_thumbnails()
    tab.button("Sample: rocket").focus()
    divider = tab.slider("Divider between the photo and the painting")
    for control in (tab.radio("van-gogh"), divider, tab.box("Keep"), tab.slider("Keep")):
        tab.page.keyboard.press("Tab")
        expect(control).to_be_focused()
        focused = screenshot(tab)
        control.blur()
        assert (difference(focused, screenshot(tab)).max(2) > 60).sum() > 200
        control.focus()

    divider.press("End")
    expect(tab.page.locator("#before")).to_have_css("clip-path", "inset(0px 0% 0px 0px)")
    tab.slider("Keep").press("ArrowRight")
    tab.radio("monet").focus()
    tab.page.keyboard.press("ArrowRight")
    assert "--artist morisot --keep 0.35" in tab.command()


def test_on_a_phone_the_preview_stays_beside_every_slider(visit):
    tab = visit(**PHONE)
    tab.wait_for_preview()
    for name in ("Keep", "Strength", "Brush"):
        tab.slider(name).tap()
        expect(tab.slider(name)).to_be_in_viewport(ratio=1)
        expect(tab.page.locator("#after")).to_be_in_viewport(ratio=0.99)
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 390


def test_on_a_phone_a_swipe_over_the_preview_scrolls(visit):
    tab = visit(**PHONE)
    tab.wait_for_preview()
    box = tab.page.locator("#after").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] - 10
    devtools = tab.page.context.new_cdp_session(tab.page)
    for step in range(10):
        kind = "touchMove" if step else "touchStart"
        touch = {"type": kind, "touchPoints": [{"x": x, "y": y - 15 * step}]}
        devtools.send("Input.dispatchTouchEvent", touch)
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    wait_until(lambda: tab.page.evaluate("scrollY") > 50)


def luminance(css_colour):
    """WCAG's relative luminance."""
    levels = [int(level) / 255 for level in re.findall(r"\d+", css_colour)[:3]]
    red, green, blue = (c / 12.92 if c < 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in levels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_all_text_has_enough_contrast(visit, theme):
    tab = visit(color_scheme=theme)
    tab.download(tab.paint())
    colours = tab.page.locator("small, p, label, summary, button, a, code, span").evaluate_all(
        """all => all.map(element => {
            let ground = element;
            const isClear = () => getComputedStyle(ground).backgroundColor.startsWith("rgba");
            while (isClear()) ground = ground.parentElement;
            return [getComputedStyle(element).color, getComputedStyle(ground).backgroundColor];
        })"""
    )
    assert len(colours) > 50
    for pair in colours:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
    ground = tab.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (luminance(ground) < 0.5) == (theme == "dark")
