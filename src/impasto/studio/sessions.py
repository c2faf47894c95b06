"""What the server keeps: a session for each browser, with its uploads and its jobs."""

import secrets
import threading
from collections import OrderedDict
from pathlib import Path

import flask
from werkzeug.exceptions import NotFound

from impasto.studio.cards import JobCard
from impasto.studio.options import StudioOptions
from impasto.studio.uploads import Upload

MAX_UPLOADS = 12
"""A tab deletes the upload that it replaces. This bounds those that closed tabs leave in memory."""


class Session:
    """All tabs of one browser share it, so each of them can reach every job. It is thread-safe."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(16)
        self._uploads: OrderedDict[str, Upload] = OrderedDict()
        self._cards: dict[str, JobCard] = {}
        self._lock = threading.Lock()

    def add_upload(self, upload: Upload) -> None:
        """If there are too many, this deletes the least recently used."""
        with self._lock:
            self._uploads[upload.id] = upload
            if len(self._uploads) > MAX_UPLOADS:
                _, oldest = self._uploads.popitem(last=False)
                oldest.delete()

    def upload(self, upload_id: str) -> Upload:
        with self._lock:
            if upload_id not in self._uploads:
                raise NotFound("The studio no longer has this picture. Please open it again.")
            self._uploads.move_to_end(upload_id)
            return self._uploads[upload_id]

    def delete_upload(self, upload_id: str) -> None:
        with self._lock:
            upload = self._uploads.pop(upload_id, None)
        if upload:
            upload.delete()

    def add_card(self, card: JobCard) -> None:
        with self._lock:
            self._cards[card.job.id] = card

    def cards(self) -> list[JobCard]:
        """Oldest first."""
        with self._lock:
            return list(self._cards.values())

    def card(self, job_id: str) -> JobCard:
        with self._lock:
            if job_id not in self._cards:
                raise NotFound("This painting has been removed.")
            return self._cards[job_id]

    def delete_card(self, job_id: str) -> None:
        with self._lock:
            card = self._cards.pop(job_id, None)
        if card:
            card.delete()


class Studio:
    """One server's state. `root` is the private folder that holds all uploads and jobs."""

    def __init__(self, options: StudioOptions, root: Path) -> None:
        self.options = options
        self.root = root
        self.closed = False
        self._sessions: dict[str, Session] = {}

    def resume_session(self, session_id: str) -> Session:
        """The session with this id, or a new one if there is none."""
        session = self._sessions.get(session_id) or Session()
        self._sessions[session.id] = session
        return session

    def session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            raise NotFound("The studio has been restarted. Please reload this page.")
        return self._sessions[session_id]

    def close(self) -> None:
        """Stop and delete every job."""
        self.closed = True
        for session in list(self._sessions.values()):
            for card in session.cards():
                card.delete()


def current_studio() -> Studio:
    """The state of the server that is answering this request."""
    return flask.current_app.extensions["studio"]
