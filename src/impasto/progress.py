"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Report = Callable[[float], None]
"""Called now and then with the share of the work that is done, 0..1."""


def ignore(share: float) -> None:
    """The report for callers who do not ask."""
