"""What every measure gives: a table of scores, each with its confidence interval."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

RESAMPLES = 1000
INTERVAL_PERCENTILES = (2.5, 97.5)
PADDING = -1


@dataclass(frozen=True)
class Score:
    value: float
    low: float
    high: float
    """With `low`, the 95% confidence interval."""
    count: int
    """Of the pictures, frames or votes behind it."""
    p: float | None = None
    """In a study, the two-sided binomial test against chance."""

    def __str__(self) -> str:
        test = "" if self.p is None else f" p={self.p:.2g}"
        return f"{self.value:.3f} [{self.low:.2f}, {self.high:.2f}] n={self.count}{test}"


@dataclass(frozen=True)
class Table:
    title: str
    rows: dict[str, dict[str, Score]]
    """By method, then by column. A cell that had nothing to measure is left out."""
    notes: list[str] = field(default_factory=list)
    gallery: list[dict[str, str]] = field(default_factory=list)
    """Rows of pictures to set side by side, as caption and path."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))


def bootstrap(
    samples: np.ndarray,
    groups: Sequence[Hashable] | None = None,
    statistic: Callable[[np.ndarray], float] = np.mean,
) -> Score:
    """`statistic` of the rows of `samples`, with its percentile interval.

    This is a cluster bootstrap. Rows that have the same value in `groups`, such as one photo in
    several styles, are not independent, and are drawn together. The draws are the same every time.
    """
    members = _padded_members(range(len(samples)) if groups is None else groups)
    generator = np.random.default_rng(0)
    estimates = []
    for _ in range(RESAMPLES):
        drawn = members[generator.integers(len(members), size=len(members))]
        estimates.append(statistic(samples[drawn[drawn != PADDING]]))
    low, high = np.percentile(estimates, INTERVAL_PERCENTILES)
    return Score(float(statistic(samples)), float(low), float(high), len(samples))


def _padded_members(groups: Sequence[Hashable]) -> np.ndarray:
    """A row for each distinct group: the indices at which it occurs, and then `PADDING`."""
    members: dict[Hashable, list[int]] = {}
    for index, group in enumerate(groups):
        members.setdefault(group, []).append(index)
    largest = max(len(indices) for indices in members.values())
    padded = np.full((len(members), largest), PADDING)
    for row, indices in zip(padded, members.values(), strict=True):
        row[: len(indices)] = indices
    return padded


def mean_over_artists(samples: np.ndarray) -> float:
    """The macro average of rows (artist's number, value), in which each artist counts once."""
    artists = samples[:, 0].astype(int)
    sums = np.bincount(artists, weights=samples[:, 1])
    counts = np.bincount(artists)
    is_present = counts > 0
    return float((sums[is_present] / counts[is_present]).mean())
