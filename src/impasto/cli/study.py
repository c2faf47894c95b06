"""`impasto study`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App

import impasto
from impasto.cli.console import say
from impasto.cli.evaluate import FLAT, Folders, Reports
from impasto.study.options import Kind, StudyOptions

study = App(name="study", help="Ask viewers to judge results, on a local web page.")
HELP_BY_KIND: dict[Kind, str] = {
    "preference": "Ask which of two results they prefer.",
    "real": "Ask which patch is from a real painting.",
    "likeness": "Ask which result is most like the artist.",
}


def _add_command(kind: Kind) -> None:
    @study.command(name=kind, help=HELP_BY_KIND[kind])
    def serve(
        results: Folders, /, *, options: Annotated[StudyOptions, FLAT] = StudyOptions()
    ) -> None:
        from impasto.study.server import study_server
        from impasto.web import address_of

        server = study_server(kind, results, options)
        say(address_of(server))
        say(f"Votes go to {options.votes}. Ctrl-C stops; impasto study summary counts them.")
        server.run()


for study_kind in HELP_BY_KIND:
    _add_command(study_kind)


@study.command
def summary(votes: Path = StudyOptions.votes, /, *, reports: Reports = Reports()) -> None:
    """Give each method's share of the votes.

    Args:
        votes: The study's file.
    """
    reports.make(lambda report: impasto.study_summary(votes))
