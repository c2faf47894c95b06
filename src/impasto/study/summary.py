"""A study's outcome: each method's share of the votes."""

from pathlib import Path

from scipy.stats import binomtest

from impasto.datasets.folders import Place
from impasto.errors import ImpastoError
from impasto.evaluation.scores import Score, Table
from impasto.study.votes import Votes

TITLES = {
    "preference": "Share preferred",
    "real": "Share taken for the real painting",
    "likeness": "Share found most like the artist",
}
GROUPS = {"all": (True, False), "experts": (True,), "non-experts": (False,)}


def study_summary(votes: Place) -> Table:
    """Shares with Wilson intervals and a binomial test, for experts, for others, and for all."""
    file = Votes(Path(votes))
    cast = file.all()
    if not cast:
        raise ImpastoError("no votes have been cast yet", votes)
    contests = sorted({vote.shown for vote in cast})
    rows: dict[str, dict[str, Score]] = {}
    for shown in contests:
        for method in shown:
            rivals = ", ".join(other for other in shown if other != method)
            row = rows[method if len(contests) == 1 else f"{method} against {rivals}"] = {}
            for group, members in GROUPS.items():
                won = [v.chosen == method for v in cast if v.shown == shown and v.expert in members]
                if won:
                    test = binomtest(sum(won), len(won), 1 / len(shown))
                    low, high = map(float, test.proportion_ci(method="wilson"))
                    row[group] = Score(sum(won) / len(won), low, high, len(won), float(test.pvalue))
    note = (
        f"Viewers: {len({vote.viewer for vote in cast})}. The Wilson intervals, and the test "
        f"against a share of 1/{len(contests[0])}, treat votes as independent."
    )
    return Table(TITLES[file.kind], rows, [note])
