"""`impasto studio`."""

import threading
import webbrowser
from typing import Annotated

from cyclopts import Parameter

from impasto.cli.console import say
from impasto.studio.options import StudioOptions


def studio(*, options: Annotated[StudioOptions, Parameter(name="*")] = StudioOptions()) -> None:
    """Paint in the browser."""
    from impasto.studio.server import open_studio, studio_server
    from impasto.web import address_of

    with open_studio(options) as state:
        server = studio_server(state)
        address = address_of(server)
        say(address)
        say("Ctrl-C stops the studio.")
        if options.browser:
            # With some browsers the call returns only when they close.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run()
