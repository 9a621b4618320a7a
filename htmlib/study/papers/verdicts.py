"""How a claim is judged: by checks, each of which sets a figure of ours against a paper's figure or bound."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from htmlib.study.significance import standard_error
from htmlib.study.trials import errors

COST_TOLERANCE = 0.25  # sizes and densities agree within this share of the paper's
PASSED, UNTESTED = ("agrees", "holds"), "not tested"
VERDICTS = "reproduced", "partly reproduced", "not reproduced"
OWN_VERDICTS = "shown", "partly shown", "not shown"  # for what we claim ourselves
CAUSES = "The paper's error", "Chance", "A lost constant", "Ours"  # one of these opens the `cause` of a paper's claim


@dataclass(frozen=True)
class Score:
    """A mean accuracy in percent on so many test images, and its standard deviation over so many runs.

    `misread` has each seed's wrong test images, where the rows keep them.
    """

    mean: float
    images: int
    spread: float = 0.0
    runs: int = 1
    misread: Mapping[int, set[int]] = field(default_factory=dict, repr=False)

    def quoted(self, figure: float) -> Score:
        """A paper's figure for the same network: one run, which we take to vary as ours do."""
        return replace(self, mean=figure, runs=1, misread={})


def _misread(runs: pd.DataFrame) -> dict[int, set[int]]:
    """Each seed's wrong test images; nothing unless every run has them."""
    found = {run.get("seed", 0): errors(run) for _, run in runs.iterrows()}
    known = {seed: wrong for seed, wrong in found.items() if wrong is not None}
    return known if len(known) == len(runs) else {}


def scores(rows: pd.DataFrame, images: int, by: Any = "method", of: str = "accuracy") -> dict[Any, Score]:
    """A `Score` for each value of `by`, over its seeds."""

    def score(runs: pd.DataFrame) -> Score:
        percent = 100 * runs[of]
        misread = _misread(runs) if of == "accuracy" else {}
        return Score(percent.mean(), images, np.nan_to_num(percent.std()), len(runs), misread)

    return {name: score(runs) for name, runs in rows.groupby(by, sort=False)}


def _seed_error(a: Score, b: Score) -> float:
    """The standard error that the seeds leave in the gap between two scores."""
    return np.sqrt(a.spread**2 / a.runs + b.spread**2 / b.runs)


def tolerance(a: Score, b: Score) -> float:
    """The gap in points that chance leaves between two accuracies, 19 times in 20.

    Chance picks the test images and the seeds, and the larger of the two effects counts.

    >>> round(float(tolerance(Score(96, 2007), Score(96, 2007))), 2)
    0.86
    """
    from_images = 100 * standard_error((a.mean + b.mean) / 200, min(a.images, b.images))
    return 1.96 * max(from_images, _seed_error(a, b))


def paired_tolerance(a: Score, b: Score) -> float:
    """`tolerance` for two networks whose runs of one seed read the same images.

    As in McNemar's test, only the images that one of them misreads and the other does not leave anything to chance.

    >>> first, second = (Score(99, 1000, misread={0: set(range(start, start + 10))}) for start in (0, 2))
    >>> round(float(paired_tolerance(first, second)), 2)
    0.39
    """
    disputed = [len(a.misread[seed] ^ b.misread[seed]) for seed in a.misread.keys() & b.misread.keys()]
    if not disputed:
        return tolerance(a, b)
    from_images = 100 * np.sqrt(np.mean(disputed)) / a.images
    return 1.96 * max(from_images, _seed_error(a, b))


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
    """One of our networks is ahead of another by the paired test, or with "=" level with it by both tests."""
    chance = paired_tolerance(a, b)
    if relation == "=":
        chance = min(chance, tolerance(a, b))
    return Check(f"{name} (points)", relation, 0, a.mean - b.mean, chance)


def gain(name: str, paper: float, a: Score, b: Score) -> Check:
    """One of our networks is as far ahead of another as in the paper, whose two figures are single runs."""
    chance = np.hypot(tolerance(a, a.quoted(a.mean)), tolerance(b, b.quoted(b.mean)))
    return Check(f"{name} (points)", "=", paper, a.mean - b.mean, chance)


def cost(name: str, paper: float, ours: float) -> Check:
    """A size or a density, against the paper's. Its times are those of another program, and are not judged."""
    return Check(name, "=", paper, ours, COST_TOLERANCE * paper)


def untested(name: str) -> Check:
    """A part of a claim that no run of ours settles."""
    return Check(name, "=", np.nan, np.nan)


@dataclass(frozen=True)
class Claim:
    """What a paper says in words. Its `checks` decide the verdict; single `table` rows only stand under it.

    `cause` is our best guess, in one sentence, at why something differs. An untested check does not pass.
    """

    source: str
    words: str
    data: str
    checks: Sequence[Check]
    table: Sequence[Check] = ()
    cause: str = ""

    @property
    def verdict(self) -> str:
        passed = sum(check.verdict in PASSED for check in self.checks)
        whole, part, none = OWN_VERDICTS if self.source == "ours" else VERDICTS
        return none if not passed else whole if passed == len(self.checks) else part
