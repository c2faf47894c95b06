"""The studio's server: the HTTP call for apps, its guards, and its start and end."""

import http.client
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from clips import pan, read_clip, write_clip
from conftest import sample, save
from PIL import Image
from studio_page import wait_until
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

import impasto
from impasto.studio.options import StudioOptions
from impasto.studio.server import studio_app
from impasto.studio.sessions import MAX_UPLOADS, Studio

pytest_plugins = ["studio_page"]


@pytest.fixture
def root(folder):
    (folder / "root").mkdir()
    return folder / "root"


@pytest.fixture
def client(root):
    return studio_app(Studio(StudioOptions(), root)).test_client()


def form_file(name):
    return FileStorage(io.BytesIO(Path(name).read_bytes()), name)


def post_paint(client, name="photo.jpg", **fields):
    return client.post("/api/paint", data={"file": form_file(name), **fields}, buffered=True)


def connect(address):
    return http.client.HTTPConnection(urlsplit(address).netloc)


def send_clip(address):
    """Begin a call of /api/paint on a real connection, without waiting for its answer."""
    boundary, body = encode_multipart({"file": form_file("clip.mp4")})
    connection = connect(address)
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    connection.request("POST", "/api/paint", body, headers)
    return connection


def test_one_call_paints_a_file_and_leaves_nothing(client, root):
    save(sample()[..., 0], "mask.png")
    response = post_paint(
        client,
        artist=["monet:0.7", "munch:0.3"],
        keep="0.5",
        faces="false",
        size="48",
        format="png",
        mask=form_file("mask.png"),
    )
    painter = impasto.Painter(
        {"monet": 0.7, "munch": 0.3}, keep=0.5, faces=False, size=48, mask="mask.png"
    )
    painter.paint_file("photo.jpg", "expected.png")
    assert response.data == Path("expected.png").read_bytes()
    assert response.mimetype == "image/png"
    assert "photo.monet+munch.png" in response.headers["Content-Disposition"]
    assert not list(root.iterdir())


def test_the_call_paints_a_clip(client):
    write_clip(Path("clip.mp4"), pan(6))
    response = post_paint(client, "clip.mp4", duration="0.16", fade=["0", "0.1"])
    Path("painted.mp4").write_bytes(response.data)
    assert len(read_clip("painted.mp4")[0]) == 4


def test_the_call_passes_on_notices(client):
    page = Image.fromarray(sample())
    page.save("pages.tif", save_all=True, append_images=[page])
    (notice,) = json.loads(post_paint(client, "pages.tif", format="jpg").headers["Impasto-Notices"])
    assert "only the first page" in notice


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"artist": "nobody"}, "unknown artist 'nobody'"),
        ({"kep": "1"}, "did you mean keep?"),
        ({"keep": "2"}, "keep must lie between 0 and 1"),
        ({"keep": "much"}, "keep is a number"),
        ({"fps": "10"}, "fps is an option for clips"),
        ({"format": "exe"}, "a picture is written as one of"),
        ({"format": "/../x.png"}, "format is a suffix"),
        ({"model": "photo.jpg"}, "model cannot be set"),
        ({"like": "photo.jpg"}, "no option is called like"),
        ({"file": "photo.jpg"}, "send a multipart form"),
        ({"file": (io.BytesIO(b"text"), "notes.jpg")}, "notes.jpg: not a picture"),
        ({"file": (io.BytesIO(b"text"), "../up.jpg")}, "is not a file's name"),
    ],
)
def test_a_bad_call_gets_one_line_and_leaves_nothing(client, root, fields, cause):
    response = post_paint(client, **fields)
    assert response.status_code == 400
    assert cause in response.json["error"]
    assert str(root) not in response.json["error"]
    assert not list(root.iterdir())


def test_a_call_whose_client_leaves_is_stopped(studio, folder, held_paintings):
    write_clip(Path("clip.mp4"), pan(6))
    connection = send_clip(studio.address)
    wait_until(lambda: list(studio.root.glob("*/result/.*")))
    connection.close()
    wait_until(lambda: not list(studio.root.iterdir()))


def test_a_body_over_the_limit_is_refused_before_it_is_sent(studio):
    connection = connect(studio.address)
    connection.request("POST", "/api/paint", headers={"Content-Length": "3000001"})
    assert connection.getresponse().status == 413


def test_other_sites_can_neither_drive_nor_read_it(client):
    for origin in ("http://other.example", "http://localhost:9", "null"):
        assert client.post("/sessions", headers={"Origin": origin}).status_code == 403
        assert client.post("/api/paint", headers={"Origin": origin}).status_code == 403
    assert client.get("/", headers={"Host": "other.example"}).status_code == 400
    headers = client.get("/").headers
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "Access-Control-Allow-Origin" not in headers


def test_an_upload_is_reached_only_through_its_own_session(client):
    own, other = (client.post("/sessions").json["id"] for _ in range(2))
    upload = client.post(f"/sessions/{own}/samples/0").json["id"]
    assert client.get(f"/sessions/{own}/uploads/{upload}/picture").status_code == 200
    assert client.get(f"/sessions/{other}/uploads/{upload}/picture").status_code == 404
    assert client.get("/static/../server.py").status_code == 404


def test_the_uploads_of_closed_tabs_do_not_pile_up(client, root):
    session = client.post("/sessions").json["id"]
    for _ in range(MAX_UPLOADS + 3):
        client.post(f"/sessions/{session}/samples/0")
    assert len(list(root.iterdir())) == MAX_UPLOADS


def test_a_bad_model_is_refused_at_the_start(cli):
    status, _, (line,) = cli("studio", "--no-browser", "--port", "0", "--model", "photo.jpg")
    assert status == 1
    assert "photo.jpg" in line


def test_it_stops_its_work_and_cleans_up_when_its_terminal_closes(folder):
    write_clip(Path("clip.mp4"), pan(2, 640, 480) * 100)
    with subprocess.Popen(
        [sys.executable, "-m", "impasto", "studio", "--no-browser", "--port", "0"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(folder)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as server:
        try:
            connection = send_clip(server.stdout.readline().strip())
            wait_until(lambda: list(folder.glob("impasto-studio-*/*/result/.*")))
        finally:
            server.send_signal(signal.SIGHUP)
    connection.close()
    assert server.returncode == 0
    assert not list(folder.glob("impasto-studio-*"))
