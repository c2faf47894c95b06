"""The command line: parse, call, show. Commands import torch only when they run."""

import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from impasto.cli.arguments import with_subject_method, with_wildcards_expanded
from impasto.cli.artists import artists
from impasto.cli.console import complain, showing_notices
from impasto.cli.demo import demo
from impasto.cli.evaluate import evaluate
from impasto.cli.export import export
from impasto.cli.live import live
from impasto.cli.mask import mask
from impasto.cli.paint import paint
from impasto.cli.process import take_over_process
from impasto.cli.studio import studio
from impasto.cli.study import study
from impasto.cli.train import train
from impasto.errors import ImpastoError, cause_of

app = App(
    name="impasto",
    help="Turn photos and video into paintings in an artist's style.",
    version=lambda: version("impasto"),
    default_parameter=Parameter(negative_iterable=(), negative_none=(), json_list=False),
    help_format="plaintext",
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
    result_action="return_int_as_exit_code_else_zero",
)
for command in (paint, live, mask, studio, artists, demo, train, evaluate, study, export):
    app.command(command)


def run(arguments: Sequence[str]) -> int:
    """Carry out one command line, and give its exit status."""
    try:
        with warnings.catch_warnings(), showing_notices():
            # Pillow warns of damaged metadata, which does not change the picture.
            warnings.filterwarnings("ignore", module="PIL")
            return app(with_subject_method(with_wildcards_expanded(arguments)))
    except CycloptsError as error:
        error.verbose = False
        complain(error)
        return 2
    except ImpastoError as error:
        complain(error)
        return 1
    except (OSError, MemoryError) as error:
        complain(ImpastoError(cause_of(error), getattr(error, "filename", None)))
        return 1
    except KeyboardInterrupt as stop:
        complain("; ".join(["stopped", *stop.args]))
        return 130


def main() -> None:
    take_over_process()
    sys.exit(run(sys.argv[1:]))
