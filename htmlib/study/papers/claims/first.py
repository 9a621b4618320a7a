"""The claims of the first paper, Štolc & Bajla (2010). All are about USPS."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from htmlib.data.benchmarks import Unopened
from htmlib.model.geometry import architectures
from htmlib.study.papers import single
from htmlib.study.papers.audit import audit
from htmlib.study.papers.verdicts import Check, Claim, Score, accuracy, lead, scores, untested
from htmlib.study.published import TEST_IMAGES, published
from htmlib.study.setups import estimated_max_dists, measure, study_architectures
from htmlib.study.store import Store
from htmlib.study.sweeping import sweep
from htmlib.study.trials import SEEDS

USPS, IMAGES = Unopened("usps"), TEST_IMAGES["usps"]
CLOSE_CALLS = "Chance: which configuration is best turns on one or two test digits."


def _claim(section: str, words: str, *checks: Check, table: Sequence[Check] = (), cause: str = "") -> Claim:
    return Claim(f"first paper, {section}", words, "USPS", checks, table, cause)


def _score(classes: pd.DataFrame) -> Score:
    return Score(100 - 100 * classes.errors.sum() / classes.images.sum(), classes.images.sum())


def _worst_gap(name: str, ours: pd.Series, paper: pd.Series, tolerance: float) -> Check:
    return Check(f"{name} (%)", "=", 0, 100 * (ours / paper - 1).abs().max(), tolerance)


def audit_claims(store: Store) -> Iterator[Claim]:
    ours, paper = audit(store, USPS), published("stolc-table1")
    both = zip(paper.label, paper.p, ours.p, strict=True)
    yield _claim(
        "§4.3",
        "In most classes the test set differs from the training set",
        Check("Share of classes with p ≤ 0.05 (%)", ">", 50, 100 * (ours.p <= 0.05).mean()),
        Check("Classes with p ≤ 0.05", "=", (paper.p <= 0.05).sum(), (ours.p <= 0.05).sum()),
        table=[Check(f"Table 1: p-value of digit {label}", "=", theirs, p, 0.03) for label, theirs, p in both],
        cause="A lost constant: digit 4 sits at the line, and the paper does not pin down the PCA axes that decide it.",
    )


def movie_claims(store: Store) -> Iterator[Claim]:
    lengths = single.order_lengths(store, USPS)
    yield _claim(
        "§3.2, §5.1",
        "Greedy ordering makes a movie that a genetic algorithm barely improves",
        Check("Evolved from random orders, length over greedy's", ">", 1, lengths.from_random.mean()),
        Check("Evolved from the greedy order, length over greedy's", ">", 0.95, lengths.from_greedy.mean()),
        Check("Fig. 4: classes whose steps grow along the movie", "=", len(lengths), (lengths.growth > 1).sum()),
    )
    few = scores(single.single_trials(store, USPS, single.ordering_recipes(16), SEEDS, per_class=10), IMAGES)
    yield _claim(
        "§3.1, §3.2",
        "The exhaustive sweep is the movie for small training sets",
        lead("Exhaustive over greedy, on ten images a class", few["exhaustive"], few["greedy"]),
        untested("On all of USPS, greedy loses nothing to its 2.5 million frames"),
        cause="Ours: a node compares each frame with all its coincidences, and so long a movie is beyond our means.",
    )


def architecture_claims(store: Store) -> Iterator[Claim]:
    paper, ours = set(published("stolc-table4").architecture), set(map(str, architectures(16)))
    yield _claim(
        "§5.2",
        "Even coverage of the image leaves 19 architectures",
        Check("The paper's architectures that we find", "=", len(paper), len(paper & ours)),
        Check("Others that we find", "=", 0, len(ours - paper)),
        cause="The paper's error: 30_8_6_12 also meets its criteria.",
    )


def scale_claims(store: Store) -> Iterator[Claim]:
    paper = published("stolc-table2")
    ours, own = measure(USPS, paper, store), estimated_max_dists(USPS, study_architectures(16), store)
    both = paper.merge(own, on=["architecture", "setup"]).query("setup == 'medium'")
    near = abs(both.max_dist_y / both.max_dist_x - 1) <= 0.1
    patterns = (table.groupby("architecture").patterns.first() for table in (ours, published("stolc-table4")))
    yield _claim(
        "§5.3, §5.4",
        "Box counting gives maxDist, and entropy gives sigma",
        Check("Table 2: maxDist found again within 10%", "=", len(near), near.sum(), 3),
        _worst_gap("Table 2: worst gap in coincidences, of 57", ours.coincidences, paper.coincidences, 0.5),
        _worst_gap("Table 2: worst gap in sigma, of 57", ours.sigma, paper.sigma, 2),
        _worst_gap("Table 4: worst gap in distinct patterns", next(patterns), next(patterns), 0.5),
    )


def network_claims(store: Store) -> Iterator[Claim]:
    paper, classes = (
        published("stolc-table6").set_index("method").accuracy,
        single.class_errors(store, USPS, single.BEST),
    )
    ours = _score(classes)
    sound = _score(
        classes.assign(errors=classes.errors - classes.defect_errors, images=classes.images - classes.defects)
    )
    counts = published("stolc-table5").set_index("predicted").to_numpy()
    by_class = zip(classes.groupby("label"), 100 * np.diag(counts) / counts.sum(0), strict=True)
    yield _claim(
        "§6.5",
        "The best network reads 96.36%, and misses nearly every defective digit",
        accuracy("The best network", paper["Single-level HTM"], ours),
        accuracy("The same without the 14 defects", paper["Single-level HTM without defects"], sound),
        Check("Defects that it misses", "=", 13, classes.defect_errors.sum()),
        table=[accuracy(f"Table 5: digit {label}", theirs, _score(rows)) for (label, rows), theirs in by_class],
    )
    yield _claim(
        "§7",
        "The best network is level with earlier HTMs and SVMs, and behind the leaders",
        accuracy("Ours, level with the best earlier HTM", paper["Two-level HTM in Java"], ours),
        accuracy("Ours, level with the SVM", paper["SVM"], ours),
        accuracy("Ours, above the optimal margin classifier", paper["Optimal margin classifier"], ours, ">"),
        accuracy("Ours, below boosted neural networks", paper["Boosted neural networks"], ours, "<"),
    )


def sweep_claims(store: Store) -> Iterator[Claim]:
    paper = published("stolc-table4").set_index("architecture").accuracy
    rows = sweep(USPS, list(paper.index), store=store)
    best = single.best_rows(rows)
    above, low, short, long, reducing = single.conclusions(best)
    overlaps, top = single.overlapped(best), scores(best, IMAGES, "architecture")
    slack = best.accuracy - rows.groupby("architecture").accuracy.quantile(0.95)
    yield _claim(
        "§6.1",
        "Overlap wins, and the largest patch with the most overlap is best, with a narrow range of top accuracies",
        Check("Overlapped architectures above every plain one", "=", overlaps.sum(), above),
        Check("Place of 28_8_6_11", "=", 1, best.accuracy.rank(ascending=False)["28_8_6_11"]),
        Check("Place of 16_2_0_8 from the end", "<", 3, best.accuracy.rank()["16_2_0_8"]),
        Check(
            "The winner's range from its 95th percentile up, over the median one",
            "<",
            1,
            slack["28_8_6_11"] / slack.median(),
        ),
        table=[accuracy(f"Table 4: best of {code}", theirs, top[code]) for code, theirs in paper.items()],
        cause="Chance: the top of that range is set by the luckiest of 144 networks.",
    )
    yield _claim(
        "§6.2",
        "Most architectures do best in the low setup",
        Check("Architectures that do (%)", ">", 50, 100 * low / len(best)),
    )
    yield _claim(
        "§6.3",
        "Plain architectures prefer a short memory, and overlapped ones a long one",
        Check("Plain ones that do best at 4 or less (%)", ">", 50, 100 * short / (~overlaps).sum()),
        Check("Overlapped ones that do best at 16 or more (%)", ">", 50, 100 * long / overlaps.sum()),
        cause=CLOSE_CALLS,
    )
    ungrouped = rows[rows.n_groups == rows.n_groups.max()].groupby("architecture").accuracy.max()
    gains, groups = 100 * (best.accuracy - ungrouped[best.index]), best.groups
    yield _claim(
        "§6.4",
        "Overlapped networks gain most from few groups, and the best three reduce most",
        Check(
            "Gain from grouping, overlapped less plain (points)",
            ">",
            0,
            gains[overlaps].mean() - gains[~overlaps].mean(),
        ),
        Check("Median groups, overlapped over plain", "<", 1, groups[overlaps].median() / groups[~overlaps].median()),
        Check("Of the 3 best networks, among the 3 that reduce most", "=", 3, reducing),
        cause=CLOSE_CALLS,
    )
