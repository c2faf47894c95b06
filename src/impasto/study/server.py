"""The study's web page. Nothing that it sends names a method or a file."""

import math
import re
import secrets
from typing import Any

import flask
from flask import abort, redirect, render_template, request, url_for
from werkzeug import Response

from impasto.errors import ImpastoError
from impasto.evaluation.results import Results
from impasto.media.writing import jpeg_bytes
from impasto.study.options import MAX_QUESTIONS, Kind, StudyOptions
from impasto.study.pictures import shown_picture
from impasto.study.questions import Question, QuestionPool
from impasto.study.votes import Votes
from impasto.web import guarded_app, loopback_server

THREADS = 8
MAX_FORM_BYTES = 1024
VIEWER_COOKIE = "impasto-viewer"
"""Holds a viewer's id from the welcome page on, so that enrolling twice makes one viewer."""
VIEWER_ID_BYTES = 12
MAX_COLUMNS = 4


class StudyPages:
    """The view functions of one study."""

    def __init__(self, kind: Kind, results: Results, options: StudyOptions) -> None:
        self._pool = QuestionPool(kind, results, options)
        self._votes = Votes.for_study(options.votes, kind, self._pool.methods)
        self._question_count = min(options.questions, len(self._pool.contests))

    def welcome(self) -> Response:
        viewer = _viewer_from_cookie()
        page = render_template(
            "welcome.html",
            count=self._question_count,
            viewer=viewer if self._votes.question_count(viewer) else None,
        )
        return _with_viewer_cookie(flask.make_response(page), viewer)

    def enrol(self) -> Response:
        viewer = _viewer_from_cookie()
        is_expert = request.form["expert"] == "yes"
        self._votes.enrol(viewer, is_expert, self._pool.draw(self._question_count))
        return _with_viewer_cookie(redirect(url_for("ask", viewer=viewer), 303), viewer)

    def next_viewer(self) -> Response:
        response = redirect(url_for("welcome"), 303)
        response.delete_cookie(VIEWER_COOKIE)
        return response

    def ask(self, viewer: str) -> str:
        """Show the first open question. `?after=N` passes over those that were skipped up to N."""
        count = self._votes.question_count(viewer)
        if not count:
            abort(404)
        after = min(max(request.args.get("after", 0, int), 0), count)
        number = self._votes.next_open_question(viewer, after)
        if number is None:
            return render_template("thanks.html")
        question = self._question(viewer, number)
        rows = math.ceil(len(question.choices) / MAX_COLUMNS)
        return render_template(
            "question.html",
            kind=self._pool.kind,
            viewer=viewer,
            number=number,
            count=count,
            question=question,
            columns=math.ceil(len(question.choices) / rows),
        )

    def vote(self, viewer: str, number: int) -> Response:
        choice = request.form.get("choice", -1, int)
        if not 0 <= choice < len(self._question(viewer, number).choices):
            abort(400)
        self._votes.cast(viewer, number, choice)
        return redirect(url_for("ask", viewer=viewer, after=number), 303)

    def picture(self, viewer: str, number: int, index: int) -> Response:
        question = self._question(viewer, number)
        if index >= len(question.choices) + len(question.examples):
            abort(404)
        rgb = shown_picture(self._pool, question, index)
        return flask.Response(jpeg_bytes(rgb), mimetype="image/jpeg")

    def _question(self, viewer: str, number: int) -> Question:
        return self._votes.question(viewer, number) or abort(404)


def study_app(kind: Kind, results: Results, options: StudyOptions) -> flask.Flask:
    pages = StudyPages(kind, results, options)
    app = guarded_app("impasto.study", MAX_FORM_BYTES)
    question_path = f"/viewer/<viewer>/<int(max={MAX_QUESTIONS}):number>"
    app.get("/")(pages.welcome)
    app.post("/")(pages.enrol)
    app.post("/next-viewer")(pages.next_viewer)
    app.get("/viewer/<viewer>")(pages.ask)
    app.post(question_path)(pages.vote)
    app.get(f"{question_path}/<int:index>.jpg")(pages.picture)
    app.register_error_handler(ImpastoError, _error_response)
    return app


def study_server(kind: Kind, results: Results, options: StudyOptions) -> Any:
    """A `loopback_server` for the study's app."""
    return loopback_server(study_app(kind, results, options), options.port, THREADS)


def _viewer_from_cookie() -> str:
    """The id in the request's cookie, or else a new one, which cannot be guessed."""
    viewer = request.cookies.get(VIEWER_COOKIE, "")
    if re.fullmatch(f"[0-9a-f]{{{2 * VIEWER_ID_BYTES}}}", viewer):
        return viewer
    return secrets.token_hex(VIEWER_ID_BYTES)


def _with_viewer_cookie(response: Response, viewer: str) -> Response:
    response.set_cookie(VIEWER_COOKIE, viewer, httponly=True, samesite="Lax")
    return response


def _error_response(error: ImpastoError) -> tuple[str, int]:
    """The cause names a file, so it goes to the terminal and not to the viewer."""
    flask.current_app.logger.error("%s", error)
    return "Something is wrong with this study's files. Please tell whoever runs it.", 500
