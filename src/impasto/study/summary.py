"""A study's outcome: each method's share of the votes."""

from pathlib import Path

from scipy.stats import binomtest

from impasto.errors import ImpastoError
from impasto.evaluation.scores import Score, Table
from impasto.paths import AnyPath
from impasto.study.votes import Vote, Votes

TITLES = {
    "preference": "Share preferred",
    "real": "Share taken for the real painting",
    "likeness": "Share found most like the artist",
}


def study_summary(votes: AnyPath) -> Table:
    """Each method's share of the votes in a study's file, among experts, among others and in all.

    A share comes with its Wilson interval and a two-sided binomial test against chance.
    """
    votes_file = Votes(Path(votes))
    all_votes = votes_file.all()
    if not all_votes:
        raise ImpastoError("no votes have been cast yet", votes)

    lineups = sorted({vote.shown for vote in all_votes})
    rows = {}
    for lineup in lineups:
        lineup_votes = [vote for vote in all_votes if vote.shown == lineup]
        for method in lineup:
            rivals = ", ".join(other for other in lineup if other != method)
            name = method if len(lineups) == 1 else f"{method} against {rivals}"
            rows[name] = _shares_by_group(method, lineup_votes)

    viewer_count = len({vote.viewer for vote in all_votes})
    note = (
        f"Viewers: {viewer_count}. The Wilson intervals, and the test "
        f"against a share of 1/{len(lineups[0])}, treat votes as independent."
    )
    return Table(TITLES[votes_file.kind], rows, [note])


def _shares_by_group(method: str, votes: list[Vote]) -> dict[str, Score]:
    groups = {
        "all": votes,
        "experts": [vote for vote in votes if vote.expert],
        "non-experts": [vote for vote in votes if not vote.expert],
    }
    return {name: _share(method, group) for name, group in groups.items() if group}


def _share(method: str, votes: list[Vote]) -> Score:
    """`votes` are one or more, and all among the same methods."""
    wins = sum(vote.chosen == method for vote in votes)
    test = binomtest(wins, len(votes), p=1 / len(votes[0].shown))
    low, high = test.proportion_ci(method="wilson")
    return Score(wins / len(votes), float(low), float(high), len(votes), float(test.pvalue))
