"""The studio in a browser: pictures coming in, settings, previews, and the shown command."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from clips import pan, read_clip, write_clip
from conftest import ARTISTS, DATA, difference, sample, save
from PIL import Image
from playwright.sync_api import expect
from studio_page import assert_command_makes, running_studio

import impasto

pytest_plugins = ["studio_page"]


def test_the_download_is_what_the_shown_command_makes(visit, cli):
    tab = visit()
    tab.open("photo.jpg")
    tab.radio("monet").check()
    tab.slider("Keep").fill("0.6")
    tab.page.get_by_label("Keep the colours").check()
    tab.page.get_by_label("Keep faces").uncheck()
    command = tab.command()
    assert command == (
        "impasto paint photo.jpg --artist monet --keep 0.6 --keep-colors --no-faces "
        "-o photo.monet.jpg"
    )
    assert_command_makes(cli, command, tab.download(tab.paint()))


def test_a_blended_print_is_what_its_command_makes(visit, cli):
    tab = visit()
    tab.open("photo.jpg")
    tab.box("Strength").fill("0.5")
    tab.unfold("Blend and vary")
    tab.page.get_by_label("Blend with").select_option("munch")
    tab.slider("Their share").fill("0.3")
    tab.box("Seed").fill("7")
    tab.unfold("Size and quality")
    tab.box("Dots an inch").fill("50")
    tab.box("Quality").fill("60")
    tab.page.get_by_label("Or a print's size").press_sequentially("2x2in")
    command = tab.command()
    assert "van-gogh:0.7 --artist munch:0.3 --strength 0.5 --seed 7" in command
    assert "--dpi 50 --quality 60 --size 2x2in" in command
    assert tab.image("#before").size == tab.image("#after").size == (100, 100)
    assert_command_makes(cli, command, tab.download(tab.paint()))


def test_a_samples_command_runs_from_any_folder(visit, cli):
    tab = visit()
    tab.button("Sample: rocket").click()
    tab.wait_for_source("rocket.jpg")
    assert_command_makes(cli, tab.command(), tab.download(tab.paint()))


def test_a_clips_controls_reach_its_command_and_its_file_but_not_a_photos(visit, cli):
    tab = visit()
    tab.open(write_clip(Path("clip.mp4"), pan(8)))
    tab.unfold("Clip")
    tab.box("Begin at second").fill("0.08")
    tab.box("Seconds to paint").fill("0.16")
    tab.box("Fully painted at second").fill("0.1")
    tab.box("Frames a second").fill("50")
    tab.page.get_by_label("Codec").select_option("ffv1")
    command = tab.command()
    download = tab.download(tab.paint())
    assert cli(*shlex.split(command)[1:])[1] == [download.name] == ["clip.van-gogh.mkv"]
    frames, _ = read_clip(download)
    assert len(frames) == 8
    assert np.array_equal(frames, read_clip(download.name)[0])
    tab.open("photo.jpg")
    assert tab.command() == "impasto paint photo.jpg --artist van-gogh -o photo.van-gogh.jpg"


@pytest.mark.parametrize("name", ["-a; b.png", "<img src=x onerror=alert(1)> 'é' %04d.png"])
def test_a_files_name_stays_text_in_the_page_and_the_command(visit, cli, name):
    save(sample(), name)
    tab = visit()
    tab.open(Path(name).absolute())
    assert_command_makes(cli, tab.command(), tab.download(tab.paint()))
    assert tab.page.locator("img[src=x]").count() == 0


def test_a_heic_can_be_downloaded_as_jpeg(visit, cli):
    impasto.Painter(strength=0).paint_file("photo.jpg", "phone.heic")
    tab = visit()
    tab.open("phone.heic")
    tab.page.get_by_role("combobox", name="Format").select_option("JPEG")
    download = tab.download(tab.paint())
    assert Image.open(download).format == "JPEG"
    assert_command_makes(cli, tab.command(), download)


def test_a_webcam_photo_comes_with_the_download(visit, cli):
    tab = visit()
    tab.button("Webcam").click()
    tab.button("Take the photo").click()
    tab.wait_for_source("webcam.png")
    download = tab.download(tab.paint())
    shutil.copy("got/webcam.png", ".")
    assert_command_makes(cli, tab.command(), download)


def test_a_picture_can_be_dropped_on_the_page(visit):
    tab = visit()
    transfer = tab.page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "dropped.jpg"));
            return transfer;
        }""",
        list(Path("photo.jpg").read_bytes()),
    )
    tab.page.dispatch_event("#stage", "drop", {"dataTransfer": transfer})
    assert tab.download(tab.paint()).name == "dropped.van-gogh.jpg"


@pytest.mark.parametrize(
    ("size", "message"),
    [(10, "notes.jpg: not a picture"), (3_000_001, "notes.jpg: larger than the limit of 3 MB")],
)
def test_a_bad_upload_gives_one_message_and_changes_nothing(visit, studio, size, message):
    Path("notes.jpg").write_text("x" * size)
    tab = visit()
    card = tab.paint()
    tab.choose_file("notes.jpg")
    expect(tab.alert).to_contain_text(message)
    assert not list(studio.root.rglob("notes.jpg"))
    assert tab.download(card).name == "chelsea.van-gogh.png"
    expect(card.get_by_text("Old")).to_be_hidden()
    tab.open("photo.jpg")
    expect(tab.alert).to_be_hidden()


def test_a_number_can_be_typed_key_by_key(visit, caplog):
    tab = visit()
    tab.open("photo.jpg")
    brush = tab.box("Brush")
    for key in "0.5":
        brush.press(key)
        tab.wait_for_preview()
        assert tab.page.locator(".problem:visible").all_text_contents() in ([], [""])
    assert "--brush 0.5" in tab.command()

    brush.fill("")
    tab.box("Keep").fill("")
    assert tab.command() == "impasto paint photo.jpg --artist van-gogh -o photo.van-gogh.jpg"
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_number_out_of_range_is_pointed_out_and_stops_paint(visit):
    tab = visit()
    tab.unfold("Size and quality")
    tab.box("Quality").fill("400")
    tab.unfold("Size and quality")
    tab.button("Paint").click()
    expect(tab.box("Quality")).to_be_focused()
    expect(tab.page.locator("#quality-problem")).to_contain_text("100")
    assert tab.cards.count() == 0


def test_thumbnails_show_the_whole_result_and_the_chosen_one_is_lit(visit):
    save(sample(200, 80), "wide.png")
    tab = visit()
    tab.open("wide.png")
    tab.box("Keep").fill("0.8")
    tab.radio("munch").check()
    tab.wait_for_thumbnails()
    for artist in ("munch", "signac"):
        thumbnail = f"#artists label:has([value={artist}]) img"
        result = impasto.paint("wide.png", artist, keep=0.8)
        assert difference(tab.image(thumbnail), result).mean() < 4
        expect(tab.page.locator(thumbnail)).to_have_css("object-fit", "contain")
    tab.page.mouse.move(0, 0)
    backgrounds = tab.page.locator("#artists label").evaluate_all(
        "labels => labels.map(label => getComputedStyle(label).backgroundColor)"
    )
    lit = [index for index, colour in enumerate(backgrounds) if colour != "rgba(0, 0, 0, 0)"]
    assert lit == [impasto.artists().index("munch")]


def test_an_added_artist_is_in_the_page_without_a_restart(visit, monkeypatch, tmp_path):
    monkeypatch.setenv("IMPASTO_DATA", str(tmp_path / "data"))
    added = impasto.add_artists(DATA / "format_2.safetensors")
    tab = visit()
    expect(tab.page.locator("#artists label")).to_have_count(ARTISTS + len(added))
    tab.open("photo.jpg")
    tab.radio(added[0]).check()
    assert tab.download(tab.paint()).name == f"photo.{added[0]}.jpg"


def test_a_reload_copes_with_an_artist_who_has_gone(visit, monkeypatch, tmp_path):
    monkeypatch.setenv("IMPASTO_DATA", str(tmp_path / "data"))
    first, second = impasto.add_artists(DATA / "format_2.safetensors")
    tab = visit()
    tab.open("photo.jpg")
    tab.radio(first).check()
    tab.unfold("Blend and vary")
    tab.page.get_by_label("Blend with").select_option(second)
    impasto.remove_artist(first)
    impasto.remove_artist(second)
    tab.page.reload()
    assert tab.command() == "impasto paint photo.jpg --artist van-gogh -o photo.van-gogh.jpg"
    for name in ("second", "photo-format"):
        expect(tab.page.locator(f"#{name}")).to_have_js_property("selectedIndex", 0)


def test_another_models_artists_and_precision_reach_the_command(visit, cli):
    model = DATA / "format_2.safetensors"
    with running_studio(model=model, precision="full") as studio:
        tab = visit(studio.address)
        tab.open("photo.jpg")
        assert tab.page.locator("#artists span").all_text_contents() == [*impasto.artists(model)]
        assert "--precision full" in tab.command()
        assert_command_makes(cli, tab.command(), tab.download(tab.paint()))


def test_previews_and_replaced_pictures_leave_no_files(visit, studio):
    tab = visit()
    tab.open("photo.jpg")
    for keep in ("0.1", "0.5", "0.9"):
        tab.slider("Keep").fill(keep)
        tab.wait_for_preview()
    tab.wait_for_thumbnails()
    assert [path.name for path in studio.root.rglob("*") if path.is_file()] == ["photo.jpg"]


def test_a_large_photos_preview_is_its_result_from_afar(visit):
    save(sample(2400, 1600), "large.jpg")
    tab = visit()
    tab.open("large.jpg")
    tab.wait_for_preview()
    pictures = tab.image("#after"), impasto.paint("large.jpg"), Image.open("large.jpg")
    preview, result, photo = (picture.resize((480, 320)) for picture in pictures)
    assert difference(preview, result).mean() < 0.35 * difference(photo, result).mean()


def test_a_brush_too_fine_for_the_preview_is_shown_by_zooming(visit):
    photo = sample(3000, 1200)
    save(photo, "wide.jpg")
    tab = visit()
    tab.open("wide.jpg")
    tab.box("Brush").fill("1")
    expect(tab.caption).to_contain_text("the strokes will be finer")
    tab.page.get_by_role("checkbox", name="Zoom").check()
    expect(tab.caption).to_contain_text("The middle")
    before = tab.image("#before")
    middle = Image.fromarray(photo[300:900, 750:2250]).resize(before.size)
    assert difference(before, middle).mean() < 3
