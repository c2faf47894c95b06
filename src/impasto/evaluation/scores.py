"""What every measure gives: a table of scores, each with its confidence interval."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

RESAMPLES = 1000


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

    Rows of one group, such as one photo in several styles, are not independent, and are drawn
    together.
    """
    members: dict[Hashable, list[int]] = {}
    for index, group in enumerate(range(len(samples)) if groups is None else groups):
        members.setdefault(group, []).append(index)
    rows = np.full((len(members), max(map(len, members.values()))), -1)
    for row, indices in zip(rows, members.values(), strict=True):
        row[: len(indices)] = indices
    random = np.random.default_rng(0)
    draws = (rows[random.integers(len(rows), size=len(rows))] for _ in range(RESAMPLES))
    low, high = np.percentile([statistic(samples[draw[draw >= 0]]) for draw in draws], (2.5, 97.5))
    return Score(float(statistic(samples)), float(low), float(high), len(samples))


def mean_over_artists(samples: np.ndarray) -> float:
    """Of rows (artist's number, value). Each artist counts once, however many rows they have."""
    artists = samples[:, 0].astype(int)
    sums, counts = np.bincount(artists, samples[:, 1]), np.bincount(artists)
    return float((sums[counts > 0] / counts[counts > 0]).mean())
