"""Putting the studio's web app together, and serving it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

import impasto
from impasto.errors import ImpastoError
from impasto.studio.api import api
from impasto.studio.options import StudioOptions
from impasto.studio.routes import page, session_routes
from impasto.studio.sessions import Studio
from impasto.studio.tasks import message_of
from impasto.web import guarded_app, loopback_server

THREADS = 16
"""A browser makes up to six requests at once, and each call of /api/paint holds a thread."""


def studio_app(studio: Studio) -> flask.Flask:
    app = guarded_app("impasto.studio", studio.options.upload_megabytes * 1_000_000)
    app.extensions["studio"] = studio
    for blueprint in (page, session_routes, api):
        app.register_blueprint(blueprint)
    app.register_error_handler(Exception, _error_response)
    return app


def studio_server(studio: Studio) -> Any:
    """A `loopback_server` for the studio's app."""
    return loopback_server(studio_app(studio), studio.options.port, THREADS)


@contextmanager
def open_studio(options: StudioOptions) -> Iterator[Studio]:
    """Make a studio in a private folder. When the block ends, its jobs stop and its files go."""
    # A bad model or device is refused now, and the first preview finds the model loaded.
    impasto.Painter(model=options.model, **options.for_networks())
    with (
        TemporaryDirectory(prefix="impasto-studio-", ignore_cleanup_errors=True) as root,
        closing(Studio(options, Path(root))) as studio,
    ):
        yield studio


def _error_response(error: Exception) -> tuple[dict[str, str | None], int]:
    """Every failure is answered with one line of text, as JSON."""
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    if isinstance(error, ImpastoError):
        return {"error": message_of(error)}, 400
    flask.current_app.logger.error("%s failed", flask.request.endpoint, exc_info=error)
    return {"error": message_of(error)}, 500
