import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import PALETTES, daub, sample, save
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import impasto
from impasto.evaluation import deception, detection, retention
from impasto.evaluation.results import PAINTINGS, PHOTOS
from impasto.evaluation.rsscd import relative_distances
from impasto.evaluation.scores import Score, Table, bootstrap, mean_over_artists


@pytest.fixture
def results(collection):
    """`good` paints as asked, and `wrong` as the other artist."""
    for index in range(6):
        for artist, other in zip(PALETTES, reversed(PALETTES), strict=True):
            save(daub(artist, 10 + index), f"good/{artist}/{index}.png")
            save(daub(other, 10 + index), f"wrong/{index}.{artist}.png")
    people = {
        f"{folder}/{index}.{suffix}": [[0, 0, 1, 1]] * (index < 2)
        for folder, suffix in (("photos", "jpg"), ("art/red", "png"), ("art/blue", "png"))
        for index in range(6)
    }
    Path("people.json").write_text(json.dumps(people))


@pytest.fixture
def judged(weights):
    return (
        "--paintings",
        "art",
        "--photos",
        "photos",
        "--network",
        "classifier",
        "--weights",
        weights,
    )


def values(table, column):
    return {name: row[column].value for name, row in table.rows.items()}


def test_deception_tells_a_good_method_from_a_wrong_one(results, weights):
    options = {"network": "classifier", "weights": weights, "people": "people.json"}
    table = impasto.deception_rate(["good", "wrong"], "art", "photos", by_person=True, **options)
    expected = {"good": 1, "wrong": 0, PAINTINGS: 1, PHOTOS: 0}
    assert values(table, "(all)") == pytest.approx(expected, abs=0.1)
    counts = {column: score.count for column, score in table.rows["good"].items()}
    assert counts == {"(all)": 12, "(person)": 4, "(non-person)": 8, "blue": 6, "red": 6}
    assert "do not compare" in " ".join(table.notes)
    assert list(table.gallery[0]) == ["(photo)", "good", "wrong"]


def test_reference_rows_are_held_out():
    random = np.random.default_rng(0)
    classes = {name: [Path(f"{name}{n}") for n in range(30)] for name in "abc"}
    features = {path: random.normal(size=500) for paths in classes.values() for path in paths}
    predictions = deception.cross_validated_predictions(classes, {}, features)
    assert np.mean([path.name[0] == name for path, name in predictions.items()]) < 0.5


def test_rsscd_by_hand():
    # Nearest: 3 and 4. People to others: 8, 10, 10 and 8.
    z, y_p, y_n = np.array([[[0, 3], [6, -4]], [[0, 0], [6, 0]], [[0, 8], [6, 8]]])
    assert relative_distances(z, y_p, y_n).mean() == pytest.approx(3.5 / 9)


def test_rsscd_is_zero_for_the_paintings_themselves(results, weights):
    options = {"network": ("classifier",), "weights": weights, "people": "people.json"}
    table = impasto.rsscd({"copy": "art", "wrong": "wrong"}, "art", "photos", **options)
    assert values(table, "classifier")["copy"] == 0
    assert values(table, "classifier")["wrong"] > 1
    assert table.rows["copy"]["classifier"].count == 4


def test_retention_takes_classes_from_the_photos_folders(folder, monkeypatch):
    for name in ("in/n01440764/a.jpg", "in/n01443537/b.jpg", "out/a.png", "out/b.png"):
        save(sample(), name)
    answers = {"a.jpg": 0, "b.jpg": 1, "a.png": 0, "b.png": 7}
    monkeypatch.setattr(
        retention,
        "features_of",
        lambda paths, *_: {p: np.eye(1000)[answers[p.name]] for p in paths},
    )
    table = impasto.content_retention("out", "in", network=("x",))
    assert values(table, "x") == {"out": 0.5, PHOTOS: 1}
    with pytest.raises(impasto.ImpastoError, match="no folder with an ImageNet class"):
        impasto.content_retention("out", "out")


def test_detection_rates_by_hand(results, monkeypatch):
    # Photos 0 and 1 show people. The detector says 1, 2 and 3.
    monkeypatch.setattr(
        detection, "detected", lambda paths, *_: {p: [0] * (p.stem in "123") for p in paths}
    )
    labels = {f"photos/{index}.jpg": [[0, 0, 1, 1]] * (index < 2) for index in range(6)}
    Path("labels.json").write_text(json.dumps(labels))
    row = impasto.person_detection("good/red", "labels.json").rows["red"]
    assert [score.value for score in row.values()] == pytest.approx([3 / 6, 1 / 3, 1 / 2, 2 / 5])


@pytest.mark.download
def test_real_networks_see_a_cat_and_a_person(folder):
    save(sample(451, 300, 0), "in/n02124075/cat.png")
    save(sample(512, 512, 1), "astronaut.png")
    save(daub("red", 0), "out/cat.png")
    save(daub("red", 0), "out/astronaut.png")
    Path("labels.json").write_text('{"astronaut.png": [[0, 0, 1, 1]], "in/n02124075/cat.png": []}')
    table = impasto.person_detection("out", "labels.json")
    assert values(table, "accuracy") == {"out": 0.5, PHOTOS: 1}


def test_mask_quality_by_hand(folder):
    columns = np.arange(8)[None].repeat(8, 0)
    save(np.uint8(255 * (columns < 4)), "truth/a.png")
    save(np.uint8(255 * (columns < 2)), "half/a.mask.png")
    save(sample(), "half/a.overlay.jpg")
    row = impasto.mask_quality("half", "truth").rows["half"]
    assert (row["IoU"].value, row["max F"].value) == pytest.approx((0.5, 1.3 * 0.5 / 0.8))


def test_flicker_of_files(folder):
    scene = sample(160, 64)
    frames = [scene[:, 2 * index : 96 + 2 * index] for index in range(5)]
    blinking = [frame // 2 + 20 * (index % 2) for index, frame in enumerate(frames)]
    for name, shown in (("clips", frames), ("blinks", blinking), ("short", frames[:3])):
        first, *rest = map(Image.fromarray, shown)
        Path(name).mkdir()
        first.save(f"{name}/a.webp", save_all=True, append_images=rest, lossless=True)
    errors = values(impasto.flicker(["clips", "blinks"], "clips"), "warp error")
    assert errors == pytest.approx({"clips": 0, "blinks": 20}, abs=1)
    with pytest.raises(
        impasto.ImpastoError, match=r"short.a\.webp: .* different numbers of frames"
    ):
        impasto.flicker("short", "clips")


@given(st.integers(40, 200), st.integers(1, 4))
def test_copies_of_a_picture_do_not_narrow_the_interval(count, copies):
    hits = np.arange(count) % 2
    score = bootstrap(hits.repeat(copies), list(np.arange(count).repeat(copies)))
    assert score.high - score.low == pytest.approx(2 * 1.96 * 0.5 / count**0.5, rel=0.2)


def test_each_artist_counts_once():
    assert mean_over_artists(np.array([(0, 1), (0, 1), (0, 1), (2, 0)])) == 0.5


def test_reports_keep_names_as_text(results, cli, judged):
    name = "=1+<img src=x onerror=alert(1)>"
    shutil.move("good", name)
    files = "-o", "r.html", "-o", "r.json", "-o", "r.csv"
    status, out, _ = cli("evaluate", "deception", name, *judged, *files)
    assert status == 0
    assert [line.split("   ")[0] for line in out[2:5]] == [name, PAINTINGS, PHOTOS]
    page = Path("r.html").read_text()
    assert (
        "<img src=x" not in page
        and "&lt;img src=x" in page
        and "http" not in page.split("<title>")[1].split("base64")[0]
    )
    rows = list(csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0]["method"], rows[0]["value"]) == ("'" + name, "1.0")
    assert cli("evaluate", "report", "r.json", "-o", "again.html")[0] == 0
    assert Path("again.html").read_text() == page
    assert "already exists" in cli("evaluate", "report", "r.json", "-o", "r.html")[2][0]


def test_a_reports_numbers_are_on_a_phones_screen(folder, browser):
    row = {f"artist-with-a-long-name-{n}": Score(0.5, 0.25, 0.75, 100, 0.001) for n in range(5)}
    names = ["a/method/with/a/very/long/path/as/its/name/" * 2, "other"]
    pictures = [dict.fromkeys(names, "photo.jpg")]
    impasto.write_report(Table("Test", dict.fromkeys(names, row), gallery=pictures), "report.html")
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((folder / "report.html").as_uri())
    boxes = [number.bounding_box() for number in page.locator("td b, td small").all()]
    assert len(boxes) == 20
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= 360 for box in boxes)
    assert page.locator("td").get_by_text("artist-with-a-long-name-4").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("deception empty --paintings art --photos photos", "empty: this folder holds no pictures"),
        ("deception gone --paintings art --photos photos", "gone: No such file"),
        ("deception good --paintings art/red --photos photos", "one artist only (red)"),
        ("deception photos --paintings art --photos photos", "give --artist"),
        ("deception good --paintings art --photos photos --artist x", "no paintings by 'x'"),
        ("deception good --paintings art --photos photos -o r.pdf", "one of .json"),
        ("retention photo.jpg --photos photos", "nothing in photos has this name"),
        ("report people.json", "not a JSON report"),
    ],
)
def test_bad_input_gets_one_line(results, cli, arguments, cause):
    Path("empty").mkdir()
    status, _, (line,) = cli("evaluate", *arguments.split())
    assert status == 1 and cause in line


def test_detail_kept_shows_up_a_tinted_photo(folder, cli):
    photo, grain = np.random.default_rng(0).normal(0, 20, (2, 80, 96, 1)).repeat(3, 3)
    made = {"tinted": 0.7 * photo + (40, 0, -30), "half": photo + grain, "new": grain, "flat": 0}
    for name, pixels in (made | {"photos": photo}).items():
        save(np.uint8((128 + pixels + 0 * photo).clip(0, 255)), f"{name}/a.png")
    expected = {"tinted": 1, "half": 0.5**0.5, "new": 0, "flat": 0}
    table = impasto.detail_kept(list(made), "photos")
    assert values(table, "detail kept") == pytest.approx(expected, abs=0.03)
    assert "detail kept" in cli("evaluate", "detail", "half", "--photos", "photos")[1][1]
    save(sample(40, 96), "cropped/a.png")
    with pytest.raises(impasto.ImpastoError, match="another shape"):
        impasto.detail_kept("cropped", "photos")
