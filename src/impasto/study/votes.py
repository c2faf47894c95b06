"""The votes file: SQLite, written as each vote is cast."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from impasto.errors import ImpastoError, errors_about
from impasto.study.matching import Entry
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
        with _transaction(path) as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise ImpastoError("not the votes of an Impasto study", path)
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise ImpastoError("made by a newer Impasto: upgrade Impasto", path)
            kind, methods = database.execute("SELECT kind, methods FROM study").fetchone()
        self.kind: str = kind
        self.methods: list[str] = json.loads(methods)

    @classmethod
    def for_study(cls, path: Path, kind: str, methods: list[str]) -> Votes:
        """Begin a file, or carry on with one of the same study."""
        with errors_about(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        with _transaction(path) as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in SCHEMA:
                    database.execute(statement)
                database.execute("INSERT INTO study VALUES (?, ?)", (kind, json.dumps(methods)))
        votes = cls(path)
        if (votes.kind, votes.methods) != (kind, methods):
            other = f"a {votes.kind} study of {', '.join(votes.methods)}"
            raise ImpastoError(f"holds {other}; give another --votes", path)
        return votes

    def enrol(self, viewer: str, expert: bool, questions: Sequence[Question]) -> None:
        """Add a viewer with their questions. One who is enrolled already is left as they are."""
        trials = [
            (viewer, number, json.dumps(asdict(question)))
            for number, question in enumerate(questions, 1)
        ]
        with _transaction(self.path) as database:
            added = database.execute(
                "INSERT OR IGNORE INTO viewers VALUES (?, ?)", (viewer, expert)
            )
            if added.rowcount:
                database.executemany("INSERT INTO trials VALUES (?, ?, ?, NULL, NULL)", trials)

    def question_count(self, viewer: str) -> int:
        """How many questions a viewer has in all. It is 0 for one who is not enrolled."""
        query = "SELECT count() FROM trials WHERE viewer = ?"
        with _transaction(self.path) as database:
            return database.execute(query, (viewer,)).fetchone()[0]

    def next_open_question(self, viewer: str, after: int) -> int | None:
        """The lowest number above `after` that the viewer has not answered. Numbers start at 1."""
        query = "SELECT min(number) FROM trials WHERE viewer = ? AND number > ? AND choice IS NULL"
        with _transaction(self.path) as database:
            return database.execute(query, (viewer, after)).fetchone()[0]

    def question(self, viewer: str, number: int) -> Question | None:
        query = "SELECT question FROM trials WHERE viewer = ? AND number = ?"
        with _transaction(self.path) as database:
            row = database.execute(query, (viewer, number)).fetchone()
        return _parse_question(row[0]) if row else None

    def cast(self, viewer: str, number: int, choice: int) -> None:
        """Record the index of a viewer's choice. Their first answer to a question stands."""
        with _transaction(self.path) as database:
            database.execute(
                "UPDATE trials SET choice = ?, cast_at = datetime() "
                "WHERE viewer = ? AND number = ? AND choice IS NULL",
                (choice, viewer, number),
            )

    def all(self) -> list[Vote]:
        """Every vote that has been cast."""
        with _transaction(self.path) as database:
            rows = database.execute(
                "SELECT viewer, expert, question, choice FROM trials "
                "JOIN viewers ON viewer = id WHERE choice IS NOT NULL"
            ).fetchall()
        votes = []
        for viewer, expert, question, choice in rows:
            shown = [entry.method for entry in _parse_question(question).choices]
            votes.append(Vote(viewer, bool(expert), tuple(sorted(shown)), shown[choice]))
        return votes


def _parse_question(text: str) -> Question:
    stored = json.loads(text)
    return Question(
        choices=[Entry(*pair) for pair in stored["choices"]],
        examples=[Entry(*pair) for pair in stored["examples"]],
        artist=stored["artist"],
        place=tuple(stored["place"]),
    )


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database, database:
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise ImpastoError(f"cannot use it for votes ({error})", path) from error
