"""The page, and the requests that its scripts make. They are not a public interface."""

from pathlib import Path
from typing import Any

import flask
from flask import abort, request

import impasto
from impasto.errors import ImpastoError
from impasto.masks.options import MaskOptions
from impasto.media.formats import PICTURE_FORMATS
from impasto.media.opening import has_heif
from impasto.names import slug
from impasto.painting.blend import DEFAULT_ARTIST
from impasto.studio.cards import JobCard
from impasto.studio.command import command_line
from impasto.studio.display import data_url, image_response
from impasto.studio.preview import PREVIEW_SIDE, paint_preview
from impasto.studio.request import PaintRequest, RequestOptions
from impasto.studio.sessions import Session, current_studio
from impasto.studio.subject import Stroke
from impasto.studio.uploads import Origin, Upload

MAX_JSON_BYTES = 4_000_000
"""Room for about 100,000 points of brush strokes."""
CLIP_FORMATS = ("mp4", "webm", "mov", "mkv", "gif")

Json = dict[str, Any]
page = flask.Blueprint("page", __name__)
session_routes = flask.Blueprint("session", __name__, url_prefix="/sessions/<session_id>")


@page.get("/")
def front_page() -> str:
    options = current_studio().options
    artists = impasto.artists(options.model)
    usual_artists = [name for name in artists if slug(name) == DEFAULT_ARTIST]
    return flask.render_template(
        "studio.html",
        artists=artists,
        default_artist=(usual_artists or artists)[0],
        samples=impasto.sample_photos(),
        defaults=RequestOptions,
        subject_method=MaskOptions.method,
        picture_formats=[kind for kind in PICTURE_FORMATS if kind.name != "HEIF" or has_heif()],
        clip_formats=CLIP_FORMATS,
        upload_megabytes=options.upload_megabytes,
    )


@page.get("/samples/<int:index>")
def sample_picture(index: int) -> flask.Response:
    return flask.send_file(_sample(index))


@page.post("/sessions")
def resume_session() -> Json:
    return {"id": current_studio().resume_session(request.args.get("id", "")).id}


@session_routes.url_value_preprocessor
def find_session(endpoint: str | None, values: Json | None) -> None:
    """Give each route the session in place of its id."""
    assert values is not None
    values["session"] = current_studio().session(values.pop("session_id"))


@session_routes.post("/uploads")
def add_upload(session: Session) -> Json:
    """The request's body is the file."""
    studio = current_studio()
    origin: Origin = "unsaved" if "unsaved" in request.args else "file"
    upload = Upload(request.args["name"], request.stream, studio.root, studio.options, origin)
    session.add_upload(upload)
    return describe_upload(session, upload.id)


@session_routes.post("/samples/<int:index>")
def add_sample(session: Session, index: int) -> Json:
    studio = current_studio()
    path = _sample(index)
    with path.open("rb") as content:
        upload = Upload(path.name, content, studio.root, studio.options, origin=path)
    session.add_upload(upload)
    return describe_upload(session, upload.id)


@session_routes.get("/uploads/<upload_id>")
def describe_upload(session: Session, upload_id: str) -> Json:
    upload = session.upload(upload_id)
    return {"id": upload.id, "name": upload.name, "isClip": upload.is_clip}


@session_routes.delete("/uploads/<upload_id>")
def delete_upload(session: Session, upload_id: str) -> Json:
    session.delete_upload(upload_id)
    return {}


@session_routes.get("/uploads/<upload_id>/picture")
def upload_picture(session: Session, upload_id: str) -> flask.Response:
    picture = session.upload(upload_id).picture
    return image_response(picture.fitted(min(max(picture.size), PREVIEW_SIDE)).to_pil())


@session_routes.get("/uploads/<upload_id>/mask")
def found_mask(session: Session, upload_id: str) -> flask.Response:
    return image_response(session.upload(upload_id).subject.mask())


@session_routes.post("/preview")
def preview(session: Session) -> Json:
    """While a download or the search is under way, this gives its progress. Ask again later."""
    paint_request = _paint_request(session)
    if waiting := paint_request.poll_subject():
        return {"waiting": waiting._asdict()}
    painted = paint_preview(paint_request, zoom="zoom" in request.args)
    options = paint_request.options
    return {
        "after": data_url(painted.after),
        "before": data_url(painted.before) if painted.before else None,
        "note": painted.note,
        "canZoom": painted.can_zoom,
        "brush": options.brush_for(options.result_size(paint_request.source.picture.size)),
        "command": command_line(paint_request),
    }


@session_routes.post("/jobs")
def start_job(session: Session) -> Json:
    card = JobCard(_paint_request(session), current_studio().root, request.get_data(as_text=True))
    session.add_card(card)
    return {"id": card.job.id}


@session_routes.get("/jobs")
def list_jobs(session: Session) -> list[Json]:
    return [card.to_json() for card in session.cards()]


@session_routes.post("/jobs/<job_id>/stop")
def stop_job(session: Session, job_id: str) -> Json:
    session.card(job_id).job.task.stop()
    return {}


@session_routes.delete("/jobs/<job_id>")
def delete_job(session: Session, job_id: str) -> Json:
    session.delete_card(job_id)
    return {}


@session_routes.get("/jobs/<job_id>/downloads/<int:index>")
def download(session: Session, job_id: str, index: int) -> flask.Response:
    downloads = session.card(job_id).downloads
    if index >= len(downloads):
        abort(404)
    return flask.send_file(downloads[index], as_attachment=True)


@session_routes.get("/jobs/<job_id>/picture")
def job_picture(session: Session, job_id: str) -> flask.Response:
    return flask.send_file(session.card(job_id).picture or abort(404))


@session_routes.get("/jobs/<job_id>/player")
def job_player(session: Session, job_id: str) -> flask.Response:
    return flask.send_file(session.card(job_id).player or abort(404))


def _sample(index: int) -> Path:
    samples = impasto.sample_photos()
    return samples[index] if index < len(samples) else abort(404)


def _paint_request(session: Session) -> PaintRequest:
    """Read the JSON body that `paintRequest` in studio.js makes."""
    request.max_content_length = MAX_JSON_BYTES
    match request.get_json():
        case {
            "source": str(source_id),
            "like": str() | None as like_id,
            "options": dict(options),
            "strokes": list(strokes),
        }:
            return PaintRequest(
                studio=current_studio().options,
                options=RequestOptions.from_visitor(options),
                source=session.upload(source_id),
                like=session.upload(like_id) if like_id else None,
                strokes=tuple(map(Stroke.from_json, strokes)),
            )
    raise ImpastoError("a request has a source, like, options and strokes")
