import io
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import DATA, daub, save, served
from PIL import Image

import impasto
from impasto.study.options import StudyOptions
from impasto.study.questions import Questions
from impasto.study.server import study_app

METHODS = ["secret-red", "secret-blue"]


@pytest.fixture
def results(collection):
    for index in range(6):
        save(daub("red", index), f"secret-red/hidden{index}.png")
        save(daub("blue", index, (192, 160)), f"secret-blue/hidden{index}.jpg")


def visitor(kind="preference", **options):
    return study_app(kind, METHODS, StudyOptions(**options)).test_client()


def vote_for_red(client, viewer, number):
    pictures = [
        Image.open(io.BytesIO(client.get(f"{viewer}/{number}/{n}.jpg").data)) for n in (0, 1)
    ]
    assert pictures[0].size == pictures[1].size
    choice = int(np.argmax([np.asarray(picture)[..., 0].mean() for picture in pictures]))
    client.post(f"{viewer}/{number}", data={"choice": choice})
    return choice


def test_simultaneous_viewers_are_counted_and_see_random_orders(results):
    app = visitor().application

    def take_part(expert):
        client = app.test_client()
        viewer = client.post("/", data={"expert": expert}).location
        return [vote_for_red(client, viewer, number) for number in range(1, 7)]

    choices = list(ThreadPoolExecutor(8).map(take_part, ["yes"] * 2 + ["no"] * 6))
    assert 0 < np.mean(choices) < 1
    row = impasto.study_summary("votes.sqlite").rows["secret-red"]
    counts = {group: (score.value, score.count) for group, score in row.items()}
    assert counts == {"all": (1, 48), "experts": (1, 12), "non-experts": (1, 36)}
    # Wilson's lower end for n of n is n / (n + z^2).
    assert (row["experts"].low, row["experts"].p) == pytest.approx((12 / 15.8415, 2 / 2**12), 1e-4)


def test_a_restart_loses_nothing_and_a_second_click_adds_nothing(results):
    client = visitor()
    viewer = client.post("/", data={"expert": "no"}).location
    choice = vote_for_red(client, viewer, 1)
    client = visitor()
    client.post(f"{viewer}/1", data={"choice": 1 - choice})
    assert "2 of 6" in client.get(viewer).text
    score = impasto.study_summary("votes.sqlite").rows["secret-red"]["all"]
    assert (score.value, score.count) == (1, 1)


def test_bad_requests_are_refused(results):
    client = visitor()
    viewer = client.post("/", data={"expert": "no"}).location
    assert client.post(f"{viewer}/1", data={"choice": 2}).status_code == 400
    assert client.get(f"{viewer}/1/2.jpg").status_code == 404
    assert client.get("/viewer/nobody").status_code == 404
    assert client.get("/", headers={"Host": "other.example"}).status_code == 400
    foreign = {"Origin": "http://other.example"}
    assert client.post("/", data={"expert": "no"}, headers=foreign).status_code == 403


def test_a_real_patch_stands_among_the_methods(results):
    questions = Questions("real", METHODS, StudyOptions(paintings=Path("art/red")))
    (question,) = questions.draw(1)
    assert sorted(name for name, _ in question.choices) == ["(real paintings)", *sorted(METHODS)]
    assert len({Path(path).stem for _, path in question.choices}) == 3
    assert {questions.picture(question, index).shape for index in range(3)} == {(256, 256, 3)}


def test_votes_of_format_1_open(folder):
    shutil.copy(DATA / "votes_1.sqlite", "votes.sqlite")
    score = impasto.study_summary("votes.sqlite").rows["a"]["experts"]
    assert (score.value, score.count) == (0.75, 4)
    sqlite3.connect("votes.sqlite").execute("PRAGMA user_version = 2")
    with pytest.raises(impasto.ImpastoError, match="newer Impasto"):
        impasto.study_summary("votes.sqlite")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("preference secret-red", "two or more folders"),
        ("preference secret-red photos", "no picture's name in common"),
        ("real secret-red", "needs --paintings"),
        ("real secret-red --paintings art/red", "holds a preference study"),
        ("preference secret-red secret-blue --votes photo.jpg", "not a database"),
        ("summary", "no votes have been cast"),
    ],
)
def test_bad_input_gets_one_line(results, cli, arguments, cause):
    visitor()
    status, _, (line,) = cli("study", *arguments.split())
    assert status == 1 and cause in line


@pytest.mark.parametrize(("kind", "choices"), [("preference", 2), ("real", 3), ("likeness", 2)])
def test_a_viewer_takes_part_in_a_browser(results, browser, kind, choices):
    page, seen = browser.new_page(), []
    page.on("request", lambda request: seen.append(request.url))
    with served("study", kind, *METHODS, "--paintings", "art/red", "--questions", 2) as address:
        page.goto(address)
        page.get_by_role("button", name="Yes").click()
        for number in (1, 2):
            page.get_by_text(f"{number} of 2").wait_for()
            page.wait_for_load_state()
            assert all(page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)"))
            assert page.get_by_role("button").count() == choices
            seen.append(page.content())
            page.get_by_role("button").first.click()
        page.get_by_text("Thank you").wait_for()
    assert not any(word in text for text in seen for word in ("secret", "hidden"))
    assert impasto.study_summary("votes.sqlite").rows["secret-red"]["experts"].count == 2
