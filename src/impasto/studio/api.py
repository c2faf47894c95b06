"""The documented HTTP call: POST a file and options to /api/paint, and get the painted file."""

import json
from contextlib import ExitStack
from typing import Any

import flask
from flask import request

from impasto.errors import ImpastoError
from impasto.studio.jobs import POLL_SECONDS, Job
from impasto.studio.request import PaintRequest, RequestOptions
from impasto.studio.sessions import current_studio
from impasto.studio.uploads import Upload

FILE_FIELDS = ("file", "like", "mask")
LIST_FIELDS = ("artist", "fade")
"""The options that are given by repeating their field."""

api = flask.Blueprint("api", __name__, url_prefix="/api")


@api.post("/paint")
def paint() -> flask.Response:
    studio = current_studio()
    if "file" not in request.files or not set(request.files) <= set(FILE_FIELDS):
        raise ImpastoError(
            "send a multipart form whose files are file and, if wanted, like or mask"
        )
    options = RequestOptions.from_visitor(_form_options())

    with ExitStack() as cleanup:
        uploads = {}
        for field, file in request.files.items():
            uploads[field] = Upload(file.filename or "", file.stream, studio.root, studio.options)
            cleanup.callback(uploads[field].delete)
        paint_request = PaintRequest(
            studio=studio.options,
            options=options,
            source=uploads["file"],
            like=uploads.get("like"),
            mask=uploads.get("mask"),
        )
        job = Job(paint_request, studio.root)
        cleanup.callback(job.delete)
        _wait_for(job)
        if job.error or job.task.interrupted or job.result is None:
            raise ImpastoError(job.error or "the painting was stopped")

        response = flask.send_file(job.result, as_attachment=True, conditional=False)
        response.headers["Impasto-Notices"] = json.dumps(job.task.notices)
        # The files go once the response is sent. Flask skips that step for a file passed through.
        response.direct_passthrough = False
        response.call_on_close(cleanup.pop_all().close)
        return response


def _wait_for(job: Job) -> None:
    """Wait until the job ends. Stop it if the client goes away or the studio closes."""
    has_disconnected = request.environ.get("waitress.client_disconnected", lambda: False)
    while job.task.running:
        if has_disconnected() or current_studio().closed:
            job.task.stop()
        job.task.wait(POLL_SECONDS)


def _form_options() -> dict[str, Any]:
    """The form's text fields, with numbers and truth values as such."""
    options: dict[str, Any] = {}
    for name, texts in request.form.lists():
        # An artist may be called 1984.
        values = texts if name == "artist" else [_typed(text) for text in texts]
        options[name] = values if name in LIST_FIELDS else values[-1]
    return options


def _typed(text: str) -> object:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return float(text)
    except ValueError:
        return text
