"""How long work tells its caller how far it has come."""

from typing import Protocol


class Report(Protocol):
    def __call__(self, share: float, note: str = "", /) -> object:
        """Takes the share of the work that is done, 0..1, and for video a note of its speed."""


def ignore(share: float, note: str = "", /) -> None:
    """The report for callers who do not ask."""
