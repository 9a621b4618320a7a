"""The rule behind the verdicts, and the scorecard of the shipped rows."""

import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmlib import Store
from htmlib.study.papers.claims import SUBJECTS
from htmlib.study.papers.verdicts import Check, Claim, Score, accuracy, cost, gain, lead, scores, tolerance, untested
from htmlib.study.scorecard import checks, counts, scorecard, summary
from htmlib.study.significance import paired

ROOT = Path(__file__).parents[2]
PASSING, FAILING, CLOSE = Check("", ">", 0, 2, 1), Check("", ">", 0, -2, 1), Check("", ">", 0, 0.5, 1)


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    return scorecard(Store(tmp_path_factory.mktemp("empty")))


def test_the_rule_is_the_same_both_ways():
    found = [accuracy("", 96, Score(ours, 2007)).verdict for ours in (95, 95.3, 96.7, 97)]
    assert found == ["lower", "agrees", "agrees", "higher"]
    a, b = Score(90, 500, 3, 3), Score(93, 500, 1, 3)
    assert tolerance(a, b) == tolerance(b, a)


def test_the_tolerance_follows_the_test_set_and_then_the_seeds():
    small, large = Score(90, 900), Score(90, 90_000)
    assert tolerance(small, small) == pytest.approx(1.96) and tolerance(large, large) == pytest.approx(0.196)
    unsteady = scores(pd.DataFrame({"method": "a", "accuracy": [0.87, 0.9, 0.93]}), 900)["a"]
    assert accuracy("", 90, unsteady).tolerance == pytest.approx(1.96 * 3 * (1 + 1 / 3) ** 0.5)


def test_a_lead_must_outgrow_chance():
    found = [lead("", Score(ours, 2007), Score(96, 2007)).verdict for ours in (94, 96.3, 98)]
    assert found == ["fails", "too close to call", "holds"]
    assert [Check("", "<", 5, ours).verdict for ours in (4, 5, 6)] == ["holds", "fails", "fails"]


def misreading(wrong, images=2007):
    return pd.DataFrame(
        [{"method": "", "seed": 0, "accuracy": 1 - len(wrong) / images, "wrong": " ".join(map(str, wrong))}]
    )


@pytest.mark.parametrize(("others", "verdict"), [(range(2, 64), "holds"), (range(100, 168), "too close to call")])
def test_two_networks_of_ours_are_judged_by_the_paired_test(others, verdict):
    [a], [b] = (scores(misreading(wrong), 2007).values() for wrong in (range(50), others))
    assert lead("", a, b).verdict == verdict
    assert (paired(set(range(50)), set(others), 2007).pvalue < 0.05) == (verdict == "holds")
    assert lead("", Score(a.mean, 2007), Score(b.mean, 2007)).verdict != verdict
    assert lead("", a, b, "=").verdict == "higher"


@given(st.lists(st.sampled_from([PASSING, FAILING, CLOSE])), st.sampled_from(["ours", "first paper, §1"]))
def test_a_claim_with_an_untested_check_is_never_called_reproduced(others, source):
    assert Claim(source, "", "USPS", [*others, untested("")]).verdict not in ("reproduced", "shown")


def test_what_differs_is_said_in_words(monkeypatch, tmp_path):
    found = [Check("A", ">", 0, 0.83, 0.84), Check("B", "<", 1, 1.7), Check("C", "=", 7, 6), PASSING, untested("D")]
    monkeypatch.setitem(SUBJECTS, "toy", lambda store: [Claim("ours", "", "", found)])
    assert scorecard(Store(tmp_path), ["toy"])["what differs"][0] == (
        "A: it should be clearly above 0, but is 0.83, and chance alone allows ±0.84. "
        "B: it should be below 1, but is 1.7. C: our 6 is lower than the 7 claimed. D: we did not test this."
    )


def test_gains_and_costs():
    a, b = Score(98, 6200), Score(95.5, 6200)
    assert [gain("", paper, a, b).verdict for paper in (0.5, 2.6, 9)] == ["higher", "agrees", "lower"]
    assert [cost("", 100, ours).verdict for ours in (70, 80, 120, 130)] == ["lower", "agrees", "agrees", "higher"]


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        ([PASSING, PASSING], "reproduced"),
        ([PASSING, untested("")], "partly reproduced"),
        ([PASSING, CLOSE], "partly reproduced"),
        ([FAILING, CLOSE], "not reproduced"),
        ([untested("")], "not reproduced"),
    ],
)
def test_checks_decide_a_claim_and_table_rows_do_not(found, verdict):
    for table in ([PASSING] * 9, [FAILING] * 9):
        assert Claim("first paper, §1", "", "USPS", found, table).verdict == verdict


def test_the_shipped_rows_settle_every_claim_and_no_rows_settle_none(card, tmp_path):
    assert "not run" not in set(card.verdict)
    assert set(scorecard(Store(tmp_path, recompute=True)).query("subject != 'architectures'").verdict) == {"not run"}


def test_every_claim_names_its_paper_and_every_shortfall_is_explained(card):
    assert card.source.str.fullmatch(r"(first|second) paper, .+|ours").all()
    short = card[~card.verdict.isin(["reproduced", "shown"])]
    assert len(short) and (short["what differs"] != "").all()
    assert (short.query("source != 'ours'")["likely cause"] != "").all()


def test_every_check_shows_its_gap_and_only_claims_are_counted(card, tmp_path):
    unfolded = checks(Store(tmp_path), ["sweep"])
    assert (unfolded.kind == "table row").sum() == 19 and unfolded.gap.str.fullmatch(r"[+-][\d.]+").all()
    assert sum(map(int, re.findall(r"\d+", " ".join(counts(card))))) == len(card)
    assert all(claim in summary(card) for claim in card.claim)


def test_a_notebook_shows_the_claims_and_checks_of_every_subject():
    text = "".join(path.read_text() for path in (ROOT / "notebooks").glob("*.ipynb"))
    assert all(f'lab.{table}(\\"{subject}\\")' in text for subject in SUBJECTS for table in ("claims", "checks"))
