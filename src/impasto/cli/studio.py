"""`impasto studio`."""

import time
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter

from impasto.cli.console import say
from impasto.studio.options import StudioOptions


def studio(*, options: Annotated[StudioOptions, Parameter(name="*")] = StudioOptions()) -> None:
    """Paint in the browser."""
    from impasto.studio.server import serving

    with serving(options) as address, suppress(KeyboardInterrupt):
        say(address)
        say("Ctrl-C stops the studio.")
        while True:
            time.sleep(1)
