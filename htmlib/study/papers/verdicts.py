"""How a claim is judged: by checks, each of which sets a figure of ours against a paper's figure or bound."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from htmlib.study.significance import standard_error

COST_TOLERANCE = 0.25  # sizes, densities and ratios of times agree within this share of the paper's
PASSED, UNTESTED = ("agrees", "holds"), "not tested"
VERDICTS = "reproduced", "partly reproduced", "not reproduced"
OWN_VERDICTS = "shown", "partly shown", "not shown"  # for what we claim ourselves


@dataclass(frozen=True)
class Score:
    """A mean accuracy in percent on so many test images, and its standard deviation over so many runs."""

    mean: float
    images: int
    spread: float = 0.0
    runs: int = 1

    def quoted(self, figure: float) -> "Score":
        """A paper's figure for the same network: one run, which we take to vary as ours do."""
        return replace(self, mean=figure, runs=1)


def scores(rows: pd.DataFrame, images: int, by: Any = "method", of: str = "accuracy") -> dict[Any, Score]:
    """A `Score` for each value of `by`, over its seeds."""
    groups = rows.groupby(by, sort=False)[of]
    return {name: Score(100 * runs.mean(), images, 100 * np.nan_to_num(runs.std()), len(runs)) for name, runs in groups}


def tolerance(a: Score, b: Score) -> float:
    """The gap in points that chance leaves between two accuracies, 19 times in 20.

    Chance picks the test images and the seeds, and the larger of the two effects counts.

    >>> round(float(tolerance(Score(96, 2007), Score(96, 2007))), 2)
    0.86
    """
    from_images = 100 * standard_error((a.mean + b.mean) / 200, min(a.images, b.images))
    from_seeds = np.sqrt(a.spread**2 / a.runs + b.spread**2 / b.runs)
    return 1.96 * max(from_images, from_seeds)


@dataclass(frozen=True)
class Check:
    """Our figure should equal the paper's within `tolerance`, or pass the bound in its words by more than that."""

    name: str
    relation: Literal["=", ">", "<"]
    paper: float
    ours: float
    tolerance: float = 0.0

    @property
    def gap(self) -> float:
        return self.ours - self.paper

    @property
    def verdict(self) -> str:
        if np.isnan(self.ours):
            return UNTESTED
        within = abs(self.gap) <= self.tolerance + 1e-9
        if self.relation == "=":
            return "agrees" if within else "higher" if self.gap > 0 else "lower"
        if within:
            return "too close to call" if self.tolerance else "fails"
        return "holds" if (self.gap > 0) == (self.relation == ">") else "fails"


def accuracy(name: str, paper: float, ours: Score, relation: Literal["=", ">", "<"] = "=") -> Check:
    """A trained network against a paper's figure."""
    return Check(f"{name} (%)", relation, paper, ours.mean, tolerance(ours, ours.quoted(paper)))


def lead(name: str, a: Score, b: Score, relation: Literal["=", ">"] = ">") -> Check:
    """One of our networks is ahead of another, or with "=" level with it."""
    return Check(f"{name} (points)", relation, 0, a.mean - b.mean, tolerance(a, b))


def gain(name: str, paper: float, a: Score, b: Score) -> Check:
    """One of our networks is as far ahead of another as in the paper, whose two figures are single runs."""
    chance = np.hypot(tolerance(a, a.quoted(a.mean)), tolerance(b, b.quoted(b.mean)))
    return Check(f"{name} (points)", "=", paper, a.mean - b.mean, chance)


def cost(name: str, paper: float, ours: float) -> Check:
    """A size, a density or a ratio of times, against the paper's."""
    return Check(name, "=", paper, ours, COST_TOLERANCE * paper)


def untested(name: str) -> Check:
    """A part of a claim that no run of ours settles."""
    return Check(name, "=", np.nan, np.nan)


@dataclass(frozen=True)
class Claim:
    """What a paper says in words. Its `checks` decide the verdict; single `table` rows only stand under it.

    `cause` is our best guess at why something differs.
    """

    source: str
    words: str
    data: str
    checks: Sequence[Check]
    table: Sequence[Check] = ()
    cause: str = ""

    @property
    def verdict(self) -> str:
        found = [check.verdict for check in self.checks if check.verdict != UNTESTED]
        passed = sum(verdict in PASSED for verdict in found)
        whole, part, none = OWN_VERDICTS if self.source == "ours" else VERDICTS
        return none if not passed else whole if passed == len(found) else part
