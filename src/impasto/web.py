"""What the studio's and the studies' web servers share: loopback, and cross-site guards."""

import mimetypes
from typing import Any

import flask
from waitress.server import create_server

from impasto.errors import errors_about

HOST = "127.0.0.1"
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guarded_app(package: str, max_request_bytes: int) -> flask.Flask:
    """Make a Flask app that other sites' pages can neither drive nor read.

    It serves the `static` and `templates` folders of `package`. Its GET routes must change nothing.
    """
    # Some Windows registries call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = flask.Flask(package)
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]  # Stops DNS rebinding.
    app.config["MAX_CONTENT_LENGTH"] = max_request_bytes
    app.before_request(_refuse_other_origins)
    app.after_request(_add_security_headers)
    return app


def loopback_server(app: flask.Flask, port: int, threads: int) -> Any:
    """Bind a waitress server to loopback. Its `run` method serves until Ctrl-C."""
    with errors_about(f"port {port}"):
        return create_server(
            app,
            host=HOST,
            port=port,
            threads=threads,
            # waitress reads a whole body before the app sees it, and refuses this size or more.
            max_request_body_size=app.config["MAX_CONTENT_LENGTH"] + 1,
            # Lets a long request find out that its client has gone.
            channel_request_lookahead=1,
        )


def address_of(server: Any) -> str:
    """The URL of a `loopback_server`'s front page."""
    return f"http://{HOST}:{server.effective_port}/"


def _refuse_other_origins() -> None:
    """Browsers name the page behind a request in `Origin`. Programs such as curl send none."""
    own_origin = flask.request.host_url.removesuffix("/")
    if flask.request.origin not in (None, own_origin):
        flask.abort(403)


def _add_security_headers(response: flask.Response) -> flask.Response:
    response.headers.update(SECURITY_HEADERS)
    return response
