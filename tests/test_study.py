import io
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import DATA, daub, sample, save, served
from PIL import Image
from playwright.sync_api import expect

import impasto
from impasto.evaluation.flicker import sharpness
from impasto.evaluation.results import PAINTINGS
from impasto.study.options import StudyOptions
from impasto.study.pictures import shown_picture
from impasto.study.questions import QuestionPool
from impasto.study.server import study_app

METHODS = ["secret-red", "secret-blue"]

expect.set_options(timeout=90_000)


@pytest.fixture
def results(collection):
    for index in range(6):
        save(daub("red", index), f"secret-red/covert{index}.red.png")
        save(daub("blue", index, (192, 160)), f"secret-blue/covert{index}.jpg")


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
    pool = QuestionPool("real", METHODS, StudyOptions(paintings=Path("art/red")))
    (question,) = pool.draw(1)
    assert sorted(name for name, _ in question.choices) == ["(real paintings)", *sorted(METHODS)]
    assert len({path.partition(".")[0] for _, path in question.choices}) == 3
    assert {shown_picture(pool, question, index).shape for index in range(3)} == {(256, 256, 3)}


@pytest.mark.parametrize("shrunk", ["results", "paintings"])
def test_the_sharper_patch_does_not_give_the_real_painting_away(folder, shrunk):
    """One folder holds shrunk copies of the other's pictures, so only resolution could tell."""
    for index in range(12):
        noise = np.random.default_rng(index).normal(128, 30 + index, (400, 500, 3))
        large = Image.fromarray(noise.clip(0, 255).astype(np.uint8))
        for name in ("results", "paintings"):
            copy = large.resize((250, 200), Image.Resampling.LANCZOS) if name == shrunk else large
            save(copy, f"{name}/{index}.png")
    random.seed(0)
    pool = QuestionPool("real", "results", StudyOptions(paintings=Path("paintings")))
    wins = []
    for question in [question for _ in range(8) for question in pool.draw(12)]:
        scores = [sharpness(shown_picture(pool, question, index)) for index in range(2)]
        wins.append(question.choices[np.argmax(scores)].method == PAINTINGS)
    assert 0.35 < np.mean(wins) < 0.65


def test_a_labelled_result_meets_its_namesake_or_else_the_unlabelled_one(folder):
    for name in ("a.monet.jpg", "a.munch.jpg", "b.monet.jpg", "c.1.jpg", "c.2.jpg"):
        save(sample(), f"ours/{name}")
    for name in ("a.jpg", "b.jpg", "b.monet.png", "c.1.jpg", "c.3.jpg"):
        save(sample(), f"theirs/{name}")
    pool = QuestionPool("preference", ["ours", "theirs"], StudyOptions())
    assert [[entry.path for entry in contest.entries] for contest in pool.contests] == [
        ["a.monet.jpg", "a.jpg"],
        ["a.munch.jpg", "a.jpg"],
        ["b.monet.jpg", "b.monet.png"],
        ["c.1.jpg", "c.1.jpg"],
    ]


def test_votes_of_format_1_open_and_carry_on(folder):
    shutil.copy(DATA / "votes_1.sqlite", "votes.sqlite")
    score = impasto.study_summary("votes.sqlite").rows["a"]["experts"]
    assert (score.value, score.count) == (0.75, 4)
    for method in "ab":
        save(sample(), f"{method}/x.png")
    client = study_app("preference", ["a", "b"], StudyOptions()).test_client()
    viewer = "/viewer/ff6b174fae47757e8391beed"
    assert "5 of 5" in client.get(viewer).text
    assert client.get(f"{viewer}/5/1.jpg").status_code == 200
    sqlite3.connect("votes.sqlite").execute("PRAGMA user_version = 2")
    with pytest.raises(impasto.ImpastoError, match="newer Impasto"):
        impasto.study_summary("votes.sqlite")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("preference secret-red", "two or more folders"),
        ("preference secret-red photos", "no picture's name in common"),
        ("preference secret-red/covert0.red.png secret-blue/covert0.jpg", "a folder of results"),
        ("likeness secret-red secret-blue --paintings photo.jpg", "not as a file"),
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
            expect(page.get_by_role("button").first).to_be_enabled()
            assert all(page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)"))
            assert page.get_by_role("button").count() == choices
            seen.append(page.content())
            page.get_by_role("button").first.click()
        page.get_by_text("Thank you").wait_for()
    assert not any(word in text for text in seen for word in ("secret", "covert"))
    assert impasto.study_summary("votes.sqlite").rows["secret-red"]["experts"].count == 2


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(90_000)
    yield page
    page.close()


@pytest.fixture
def address(results):
    with served("study", "preference", *METHODS, "--questions", 3) as address:
        yield address


def count_rows(where):
    with closing(sqlite3.connect("votes.sqlite")) as database:
        return database.execute(f"SELECT count() FROM {where}").fetchone()[0]


def count_votes():
    return count_rows("trials WHERE choice IS NOT NULL")


def begin(page, address):
    page.goto(address)
    page.get_by_role("button", name="Yes").click()
    expect(page.get_by_role("button", name="Picture 1")).to_be_enabled()


def test_a_double_click_does_not_answer_the_next_question(page, address):
    page.clock.install()
    begin(page, address)
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 100)
    choice = page.get_by_role("button", name="Picture 1")
    choice.click()
    expect(page.get_by_text("2 of 3")).to_be_visible()
    page.wait_for_load_state()

    # The second click comes at once, or late and counted as the second by the system.
    page.mouse.down()
    page.mouse.up()
    page.clock.resume()
    expect(choice).to_be_enabled()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    page.get_by_role("button", name="Picture 2").click()
    expect(page.get_by_text("3 of 3")).to_be_visible()
    assert count_rows("trials WHERE number = 2 AND choice = 1") == 1
    assert count_votes() == 2


def test_going_back_to_the_welcome_page_enrols_nobody(page, address):
    begin(page, address)
    page.go_back()
    page.get_by_role("link", name="Carry on").click()
    expect(page.get_by_text("1 of 3")).to_be_visible()
    page.request.post(address, form={"expert": "no"})
    assert count_rows("viewers") == 1

    page.goto(address)
    page.get_by_role("button", name="I am another viewer").click()
    page.get_by_role("button", name="No", exact=True).click()
    expect(page.get_by_text("1 of 3")).to_be_visible()
    assert count_rows("viewers") == 2


def test_a_picture_that_fails_to_load_cannot_be_voted_for(page, address):
    begin(page, address)
    page.route("**/2/1.jpg", lambda route: route.abort())
    page.get_by_role("button", name="Picture 1").click()
    expect(page.get_by_role("alert")).to_contain_text("did not load")
    assert page.locator("button:enabled").count() == 0
    page.get_by_role("link", name="skip this one").click()
    expect(page.get_by_text("3 of 3")).to_be_visible()
    page.get_by_role("button", name="Picture 1").click()
    expect(page.get_by_text("Thank you")).to_be_visible()
    assert count_votes() == 2


@pytest.mark.parametrize("method_count", [3, 5])
def test_all_choices_are_shown_at_one_size(collection, page, method_count):
    methods = [f"method{number}" for number in range(method_count)]
    for number, method in enumerate(methods):
        save(daub("red", number, (1000 + 50 * number, 700)), f"{method}/a.png")
    with served("study", "likeness", *methods, "--paintings", "art/red") as address:
        begin(page, address)
        for width in (360, 700, 1000, 1600):
            page.set_viewport_size({"width": width, "height": 800})
            boxes = [image.bounding_box() for image in page.locator("button img").all()]
            assert len(boxes) == method_count
            assert len({(round(box["width"]), round(box["height"])) for box in boxes}) == 1
            assert page.evaluate("document.documentElement.scrollWidth") == width
