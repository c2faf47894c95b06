"""The options of a viewer study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from impasto.errors import check_range
from impasto.options import Options

Kind = Literal["preference", "real", "likeness"]
MAX_QUESTIONS = 10_000


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Options):
    votes: Path = Path("votes.sqlite")
    """Where the votes go. The same command carries the study on."""
    paintings: Path | None = None
    """For real and likeness: one artist's folder, or a folder of such folders."""
    artist: str | None = None
    """Whose style the results are in, if neither their folders nor their names say."""
    questions: int = 30
    """The most that one viewer is asked."""
    port: int = 7861
    """0 takes any that is free."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("questions", self.questions, 1, MAX_QUESTIONS)
        check_range("port", self.port, 0, 65_535)
