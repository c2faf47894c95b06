"""The command line: parse, call, show. Commands import torch only when they run."""

import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from impasto.cli.console import complain
from impasto.cli.paint import artists, demo, paint
from impasto.errors import ImpastoError

app = App(
    name="impasto",
    help="Turn photos and video into paintings in an artist's style.",
    version=lambda: version("impasto"),
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
    result_action="return_int_as_exit_code_else_zero",
)
for command in (paint, artists, demo):
    app.command(command)


def run(arguments: Sequence[str]) -> int:
    """Carry out one command line, and give its exit status."""
    try:
        with warnings.catch_warnings():
            # Pillow warns of damaged metadata, which does not change the picture.
            warnings.filterwarnings("ignore", module="PIL")
            return app(list(arguments))
    except CycloptsError as error:
        error.verbose = False
        complain(error)
        return 2
    except ImpastoError as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        complain("stopped")
        return 130


def main() -> None:
    sys.exit(run(sys.argv[1:]))
