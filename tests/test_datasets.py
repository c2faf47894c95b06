import json
from pathlib import Path

import numpy as np
import pytest
from conftest import sample, save

from impasto import ImpastoError
from impasto.datasets.cache import cached
from impasto.datasets.folders import Sources, artists_in
from impasto.datasets.labels import read_boxes
from impasto.datasets.photos import read_photos
from impasto.progress import ignore

COCO = {
    "images": [{"id": n, "file_name": f"{n}.jpg", "width": 96, "height": 64} for n in (1, 2)],
    "categories": [{"id": 1, "name": "person"}, {"id": 2, "name": "bicycle"}],
    "annotations": [
        {"image_id": 1, "category_id": 1, "bbox": [24, 16, 48, 48]},
        {"image_id": 2, "category_id": 2, "bbox": [0, 0, 9, 9]},
    ],
}


def test_a_folder_is_one_artist_or_a_folder_of_artists(collection):
    assert list(artists_in("art")) == ["blue", "red"]
    assert {name: len(paths) for name, paths in artists_in("art/red/").items()} == {"red": 6}
    save(sample(), "art/cover.jpg")
    with pytest.raises(ImpastoError, match=r"both pictures, such as cover\.jpg, and folders"):
        artists_in("art")


def test_results_find_their_sources():
    sources = Sources(map(Path, ["in/a/1.jpg", "in/b/1.jpg", "in/x.y.jpg", "in/x.jpg"]), "in")
    assert sources.of(Path("out/b/1.monet.png")) == Path("in/b/1.jpg")
    assert sources.of(Path("out/x.y.png")) == Path("in/x.y.jpg")
    assert sources.of(Path("out/x.monet.png")) == Path("in/x.jpg")
    with pytest.raises(ImpastoError, match="fits both"):
        sources.of(Path("out/1.png"))
    with pytest.raises(ImpastoError, match="nothing in in has this name"):
        sources.of(Path("out/2.png"))


@pytest.mark.parametrize("given", ["coco", "coco/annotations/instances_val.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_coco_gives_photos_and_people(folder, given, encoding):
    for name in ("1", "2"):
        save(sample(), f"coco/val/{name}.jpg")
    Path("coco/annotations").mkdir()
    Path("coco/annotations/instances_val.json").write_text(json.dumps(COCO), encoding)
    photos = read_photos(given)
    assert photos.paths == [Path("coco/val/1.jpg"), Path("coco/val/2.jpg")]
    assert [boxes.tolist() for boxes in photos.people.values()] == [[[0.25, 0.25, 0.75, 1]], []]


def test_places_gives_scenes_from_a_list_or_a_tree(folder):
    names = ["a/airfield/1.jpg", "a/arena/hockey/1.jpg", "a/arena/rodeo/1.jpg"]
    for name in names:
        save(sample(), f"scenes/data_256/{name}")
    lines = [f"/{name} {number}" for number, name in enumerate(names)]
    Path("scenes/list.txt").write_text("\r\n".join([*lines, "", ""]), "utf-8-sig")
    assert list(read_photos("scenes/list.txt").scenes.values()) == ["0", "1", "2"]
    assert list(read_photos("scenes/data_256").scenes.values()) == [name[:-6] for name in names]
    assert not read_photos("scenes").scenes


def test_the_training_and_validation_lists_of_places_share_their_scenes(folder):
    for split in ("train", "val"):
        names = [f"{split}/{scene}/1.jpg" for scene in ("airfield", "arena-hockey")]
        for name in names:
            save(sample(), f"easy/{name}")
        Path(f"easy/{split}.txt").write_text("\n".join(names))
    scenes = read_photos(["easy/train.txt", "easy/val.txt"]).scenes
    assert list(scenes.values()) == ["airfield", "arena-hockey"] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1", "expected COCO"),
        ("[1]", "expected COCO"),
        ('{"a.jpg": [[3, 4, 50, 60]]}', "fractions"),
    ],
)
def test_bad_labels_are_named(folder, text, cause):
    Path("people.json").write_text(text)
    with pytest.raises(ImpastoError, match=f"people.json: .*{cause}"):
        read_boxes(Path("people.json"))


def test_the_cache_follows_contents_and_question(folder):
    asked = []

    def sizes(paths, question="size"):
        def answer(new):
            asked.extend(new)
            return (np.array(path.stat().st_size) for path in new)

        return [int(size) for size in cached(paths, question, answer, ignore, "")]

    a, b = Path("a"), Path("b")
    a.write_text("one")
    b.write_text("one")
    assert (sizes([a, b]), sizes([b]), len(asked)) == ([3, 3], [3], 1)
    a.write_text("other")
    assert (sizes([a, b]), sizes([b], "again"), len(asked)) == ([5, 3], [3], 3)
