"""The scorecard: each claim, the paper's value, ours, the tolerance and the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from htmlib.study.claims import SUBJECTS, Claim
from htmlib.study.store import MissingRows, Store

COLUMNS = ["subject", "claim", "data", "paper", "ours", "tolerance", "verdict", "likely cause"]


def verdict(claim: Claim) -> str:
    """Within the tolerance a claim is reproduced. Outside it an accuracy is higher or lower; others differ."""
    gap = float(claim.ours) - claim.paper
    if abs(gap) <= claim.tolerance + 1e-9 and not (claim.at_least and gap < 0):
        return "reproduced"
    if claim.claim.endswith("(%)") and claim.paper:
        return "higher than the paper" if gap > 0 else "lower than the paper"
    return "not reproduced"


def _figures(claim: Claim) -> list[str]:
    if claim.paper is True:
        return ["yes", "yes" if claim.ours else "no", ""]
    return [f"{claim.paper:.4g}", f"{claim.ours:.4g}", f"{'+' if claim.at_least else '±'}{claim.tolerance:g}"]


def _rows(store: Store, subject: str) -> Iterator[list]:
    try:
        for claim in SUBJECTS[subject](store):
            found = verdict(claim)
            yield [subject, claim.claim, claim.data, *_figures(claim), found, claim.cause * (found != "reproduced")]
    except MissingRows as missing:
        yield [subject, f"Needs rows of {missing}", "", "", "", "", "not run", ""]


def scorecard(store: Store, subjects: Sequence[str] = ()) -> pd.DataFrame:
    """The claims on some subjects or on all, judged on stored rows alone."""
    reader = replace(store, read_only=True)
    return pd.DataFrame([row for subject in subjects or SUBJECTS for row in _rows(reader, subject)], columns=COLUMNS)


def summary(card: pd.DataFrame) -> str:
    """The scorecard as text, with a count of each verdict."""
    columns = card[COLUMNS[1:-1]].T.reset_index().to_numpy()
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    counts = ", ".join(f"{count} {name}" for name, count in card.verdict.value_counts().items())
    lines = ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
    return "\n".join(["Scorecard (each row names the data set behind it)", *lines, counts])
