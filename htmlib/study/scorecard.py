"""The scorecard: a verdict on each claim, and under it the checks and table rows with their gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from htmlib.study.papers.claims import SUBJECTS
from htmlib.study.papers.verdicts import PASSED, UNTESTED, Check, Claim
from htmlib.study.store import MissingRows, Store

COLUMNS = ["subject", "source", "claim", "data", "verdict", "checks", "table rows", "what differs", "likely cause"]
CHECK_COLUMNS = ["subject", "source", "claim", "data", "check", "kind", "paper", "ours", "gap", "tolerance", "verdict"]


def _claims(store: Store, subjects: Sequence[str]) -> Iterator[tuple[str, Claim]]:
    """Claims judged on stored rows alone. One with no checks stands for those whose rows are missing."""
    for subject in subjects or SUBJECTS:
        try:
            for claim in SUBJECTS[subject](replace(store, read_only=True)):
                yield subject, claim
        except MissingRows as missing:
            yield subject, Claim("", f"Needs rows of {missing}", "", [])


def _number(value: float, sign: str = "") -> str:
    """Two decimals at most, or three for what is as small as a p-value."""
    return f"{round(value, 2 if abs(value) >= 0.1 else 3) + 0:{sign}g}"


def _figures(check: Check) -> list[str]:
    """The paper's figure or bound, ours, the gap and the tolerance."""
    if check.verdict == UNTESTED:
        return [""] * 4
    paper = f"{check.relation} {_number(check.paper)}".removeprefix("= ")
    return [paper, _number(check.ours), _number(check.gap, "+"), f"±{_number(check.tolerance)}"]


def _tally(group: Sequence[Check]) -> str:
    return f"{sum(check.verdict in PASSED for check in group)} of {len(group)}" if group else ""


def _difference(check: Check) -> str:
    """A sentence on a check that did not pass."""
    if check.verdict == UNTESTED:
        return f"{check.name}: we did not test this."
    ours, paper, chance = (_number(figure) for figure in (check.ours, check.paper, check.tolerance))
    if check.relation == "=":
        return f"{check.name}: our {ours} is {check.verdict} than the {paper} claimed."
    side = "above" if check.relation == ">" else "below"
    if check.verdict == "fails":
        return f"{check.name}: it should be {side} {paper}, but is {ours}."
    return f"{check.name}: it should be clearly {side} {paper}, but is {ours}, and chance alone allows ±{chance}."


def _row(subject: str, claim: Claim) -> list[str]:
    differing = [_difference(check) for check in claim.checks if check.verdict not in PASSED]
    cause = claim.cause if any(check.verdict not in PASSED for check in [*claim.checks, *claim.table]) else ""
    found = [claim.verdict if claim.checks else "not run", _tally(claim.checks), _tally(claim.table)]
    return [subject, claim.source, claim.words, claim.data, *found, " ".join(differing), cause]


def scorecard(store: Store, subjects: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each claim on some subjects or on all, with how many of its checks and table rows pass."""
    return pd.DataFrame([_row(subject, claim) for subject, claim in _claims(store, subjects)], columns=COLUMNS)


def checks(store: Store, subjects: Sequence[str] = ()) -> pd.DataFrame:
    """The scorecard unfolded: a row for each check and table row, with both figures and their gap."""
    rows = [
        [subject, claim.source, claim.words, claim.data, check.name, kind, *_figures(check), check.verdict]
        for subject, claim in _claims(store, subjects)
        for kind, group in [("check", claim.checks), ("table row", claim.table)]
        for check in group
    ]
    return pd.DataFrame(rows, columns=CHECK_COLUMNS)


def counts(card: pd.DataFrame) -> list[str]:
    """A line for each paper, and one for our own claims, with a count of each verdict."""
    whose = card.source.str.split(",").str[0].replace("", "without rows")
    return [
        f"{name.capitalize()}: {', '.join(f'{count} {verdict}' for verdict, count in found.value_counts().items())}"
        for name, found in card.verdict.groupby(whose, sort=False)
    ]


def summary(card: pd.DataFrame) -> str:
    """The scorecard as text, with a count of each verdict."""
    columns = card[COLUMNS[1:-2]].T.reset_index().to_numpy()
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    lines = ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
    return "\n".join(["Scorecard (each row names the data set behind it)", *lines, *counts(card)])
