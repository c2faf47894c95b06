"""How long work tells its caller how far it has come."""

from typing import Protocol


class Report(Protocol):
    def __call__(self, share: float, note: str = "", /) -> object:
        """A progress callback. `share` is how much of the work is done, from 0 to 1.

        `note` is a few words to show, such as a video's speed. To stop the work as Ctrl-C would,
        the callback raises `KeyboardInterrupt`.
        """


def ignore(share: float, note: str = "", /) -> None:
    """The default `Report`, which does nothing."""
