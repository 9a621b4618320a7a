"""The scorecard as the book sets it out: by verdict, the failures first, and each claim with its checks."""

from dataclasses import dataclass
from typing import Any

from htmlib.study.papers.verdicts import OWN_VERDICTS, PASSED, UNTESTED, VERDICTS
from htmlib.study.scorecard import checks, scorecard
from htmlib.study.store import Store

TONES = "passed", "partly", "failed"  # the classes of book.css, in the order of the verdicts


@dataclass(frozen=True)
class Group:
    """The claims that share a verdict."""

    verdict: str
    tone: str
    whose: str
    claims: list[dict[str, Any]]


def claims_by_verdict(store: Store) -> list[Group]:
    """A group for each verdict on the papers' claims and on ours, and one for claims without rows, if any."""
    card, rows = scorecard(store), checks(store)
    rows["tone"] = ["" if verdict in (*PASSED, UNTESTED) else "failed" for verdict in rows.verdict]

    def with_verdict(verdict: str) -> list[dict[str, Any]]:
        return [
            claim | {"rows": rows[(rows.claim == claim["claim"]) & (rows.source == claim["source"])].to_dict("records")}
            for claim in card[card.verdict == verdict].to_dict("records")
        ]

    groups = [
        Group(verdict, tone, whose, with_verdict(verdict))
        for whose, verdicts in {"The papers' claims": VERDICTS, "Our own claims": OWN_VERDICTS}.items()
        for verdict, tone in zip(verdicts[::-1], TONES[::-1], strict=True)
    ]
    unjudged = with_verdict("not run")
    return [*groups, Group("not run", "partly", "Subjects without stored rows", unjudged)] if unjudged else groups
