"""The study's web page. Nothing that it sends names a method or a file."""

from pathlib import Path
from typing import Any

import flask
from flask import abort, redirect, render_template, request, url_for
from waitress.server import create_server
from werkzeug import Response

from impasto.errors import ImpastoError, naming
from impasto.evaluation.results import Results
from impasto.media.writing import jpeg_bytes
from impasto.study.options import Kind, StudyOptions
from impasto.study.questions import Question, Questions
from impasto.study.votes import Votes

POLICY = "default-src 'none'; img-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'"


def study_app(kind: Kind, results: Results, options: StudyOptions) -> flask.Flask:
    questions = Questions(kind, results, options)
    votes = Votes.for_study(Path(options.votes), kind, questions.methods)
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1024)

    def asked(viewer: str, number: int) -> Question:
        return votes.question(viewer, number) or abort(404)

    @app.before_request
    def refuse_other_sites() -> None:
        if request.method == "POST" and request.origin not in (None, request.host_url[:-1]):
            abort(403)

    @app.after_request
    def guard(response: flask.Response) -> flask.Response:
        response.headers.update({"Content-Security-Policy": POLICY, "Cache-Control": "no-store"})
        return response

    @app.errorhandler(ImpastoError)
    def fail(error: ImpastoError) -> tuple[str, int]:
        app.logger.error("%s", error)
        return "Something is wrong with this study's files. Please tell whoever runs it.", 500

    @app.get("/")
    def welcome() -> str:
        return render_template("study.html", count=min(options.questions, len(questions.contests)))

    @app.post("/")
    def enrol() -> Response:
        viewer = votes.enrol(request.form["expert"] == "yes", questions.draw(options.questions))
        return redirect(url_for("ask", viewer=viewer), 303)

    @app.get("/viewer/<viewer>")
    def ask(viewer: str) -> str:
        number, count = votes.standing(viewer)
        if not count:
            abort(404)
        question = asked(viewer, number) if number else None
        return render_template(
            "study.html", kind=kind, viewer=viewer, number=number, count=count, question=question
        )

    @app.post("/viewer/<viewer>/<int(max=10000):number>")
    def vote(viewer: str, number: int) -> Response:
        choice = request.form.get("choice", -1, int)
        if not 0 <= choice < len(asked(viewer, number).choices):
            abort(400)
        votes.cast(viewer, number, choice)
        return redirect(url_for("ask", viewer=viewer), 303)

    @app.get("/viewer/<viewer>/<int(max=10000):number>/<int:index>.jpg")
    def picture(viewer: str, number: int, index: int) -> Response:
        question = asked(viewer, number)
        if index >= len(question.choices) + len(question.examples):
            abort(404)
        return flask.Response(jpeg_bytes(questions.picture(question, index)), mimetype="image/jpeg")

    return app


def study_server(kind: Kind, results: Results, options: StudyOptions) -> Any:
    """A server that is bound to loopback, and serves once its `run` is called."""
    app = study_app(kind, results, options)
    with naming(f"port {options.port}"):
        return create_server(app, host="127.0.0.1", port=options.port, threads=8)
