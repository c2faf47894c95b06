"""The votes file: SQLite, written as each vote is cast."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from impasto.errors import ImpastoError, naming
from impasto.study.questions import Question

APPLICATION_ID = int.from_bytes(b"Imps")
FORMAT_VERSION = 1
SCHEMA = (
    "CREATE TABLE study (kind TEXT NOT NULL, methods TEXT NOT NULL)",
    "CREATE TABLE viewers (id TEXT PRIMARY KEY, expert INTEGER NOT NULL)",
    """CREATE TABLE trials (
        viewer TEXT NOT NULL REFERENCES viewers, number INTEGER NOT NULL, question TEXT NOT NULL,
        choice INTEGER, cast_at TEXT, PRIMARY KEY (viewer, number))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Vote(NamedTuple):
    viewer: str
    expert: bool
    shown: tuple[str, ...]
    """The methods, sorted."""
    chosen: str


class Votes:
    """Each call is one transaction on a connection of its own, so threads may share this."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise ImpastoError("no such votes file", path)
        self.path = path
        with _transaction(path) as store:
            if store.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise ImpastoError("not the votes of an Impasto study", path)
            if store.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise ImpastoError("made by a newer Impasto: upgrade Impasto", path)
            kind, methods = store.execute("SELECT kind, methods FROM study").fetchone()
        self.kind: str = kind
        self.methods: list[str] = json.loads(methods)

    @classmethod
    def for_study(cls, path: Path, kind: str, methods: list[str]) -> "Votes":
        """Begin a file, or carry on with one of the same study."""
        with naming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        with _transaction(path) as store:
            if not store.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in SCHEMA:
                    store.execute(statement)
                store.execute("INSERT INTO study VALUES (?, ?)", (kind, json.dumps(methods)))
        votes = cls(path)
        if (votes.kind, votes.methods) != (kind, methods):
            other = f"a {votes.kind} study of {', '.join(votes.methods)}"
            raise ImpastoError(f"holds {other}; give another --votes", path)
        return votes

    def enrol(self, expert: bool, questions: Sequence[Question]) -> str:
        """Gives the new viewer's id, which cannot be guessed."""
        viewer = secrets.token_hex(12)
        rows = [(viewer, n, json.dumps(asdict(asked))) for n, asked in enumerate(questions, 1)]
        with _transaction(self.path) as store:
            store.execute("INSERT INTO viewers VALUES (?, ?)", (viewer, expert))
            store.executemany("INSERT INTO trials VALUES (?, ?, ?, NULL, NULL)", rows)
        return viewer

    def standing(self, viewer: str) -> tuple[int | None, int]:
        """The number of the viewer's first open question, and how many they have in all."""
        query = (
            "SELECT min(iif(choice IS NULL, number, NULL)), count() FROM trials WHERE viewer = ?"
        )
        with _transaction(self.path) as store:
            return store.execute(query, (viewer,)).fetchone()

    def question(self, viewer: str, number: int) -> Question | None:
        query = "SELECT question FROM trials WHERE viewer = ? AND number = ?"
        with _transaction(self.path) as store:
            row = store.execute(query, (viewer, number)).fetchone()
        return Question(**json.loads(row[0])) if row else None

    def cast(self, viewer: str, number: int, choice: int) -> None:
        """The first answer stands, so a double click or the back button counts nothing twice."""
        with _transaction(self.path) as store:
            store.execute(
                "UPDATE trials SET choice = ?, cast_at = datetime() "
                "WHERE viewer = ? AND number = ? AND choice IS NULL",
                (choice, viewer, number),
            )

    def all(self) -> list[Vote]:
        with _transaction(self.path) as store:
            rows = store.execute(
                "SELECT viewer, expert, question, choice FROM trials "
                "JOIN viewers ON viewer = id WHERE choice IS NOT NULL"
            ).fetchall()
        votes = []
        for viewer, expert, question, choice in rows:
            shown = [method for method, _ in json.loads(question)["choices"]]
            votes.append(Vote(viewer, bool(expert), tuple(sorted(shown)), shown[choice]))
        return votes


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=30)) as store, store:
            store.execute("BEGIN")
            yield store
    except sqlite3.Error as error:
        raise ImpastoError(f"cannot use it for votes ({error})", path) from error
