"""What the two papers claim, each beside our figure, and the targets of the recipe that goes beyond them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd

from htmlib.data.benchmarks import Unopened
from htmlib.model.geometry import Architecture, architectures
from htmlib.study import incremental, recipes, single
from htmlib.study.audit import audit
from htmlib.study.published import published
from htmlib.study.setups import estimated_max_dists, measure, study_architectures
from htmlib.study.store import Store
from htmlib.study.sweeping import sweep
from htmlib.study.trials import htm_trials, over_seeds

USPS, MNIST = Unopened("usps"), Unopened("mnist")
POINTS = 0.5  # an accuracy further above the second paper's counts as higher
REBUILT = "SDIGIT and pretraining are reconstructions"
RATES = "the rates are our own, on a reconstructed SDIGIT"


@dataclass(frozen=True)
class Claim:
    """A figure of a paper and ours. `cause` is our best guess at why they differ, shown only if they do."""

    claim: str
    data: str
    paper: float
    ours: float
    tolerance: float
    cause: str = ""
    at_least: bool = False  # any shortfall counts, however small


def _holds(claim: str, data: str, ours: bool, cause: str = "") -> Claim:
    """A conclusion, which the paper answers with yes."""
    return Claim(claim, data, True, bool(ours), 0, cause)


def _worst_gap(claim: str, ours: pd.Series, paper: pd.Series, tolerance: float) -> Claim:
    return Claim(f"{claim} (%)", "USPS", 0, 100 * (ours / paper - 1).abs().max(), tolerance)


def audit_claims(store: Store) -> Iterator[Claim]:
    ours, paper = audit(store, USPS), published("stolc-table1")
    cause = "the statistic hangs on the last PCA axes, which the paper does not pin down"
    for label, p, theirs in zip(paper.label, ours.p, paper.p, strict=True):
        yield Claim(f"Table 1: p-value of digit {label}", "USPS", theirs, p, 0.03, cause)
    cause = "digit 4 is just under 0.05 in the paper and above it here"
    yield Claim("Classes that differ, of 10", "USPS", (paper.p <= 0.05).sum(), (ours.p <= 0.05).sum(), 0, cause)


def architecture_claims(store: Store) -> Iterator[Claim]:
    paper, ours = len(published("stolc-table4")), len(architectures(16))
    yield Claim("Architectures that suit 16×16", "none", paper, ours, 0, "30_8_6_12 also meets the criteria")


def scale_claims(store: Store) -> Iterator[Claim]:
    paper = published("stolc-table2")
    ours, own = measure(USPS, paper, store), estimated_max_dists(USPS, study_architectures(16), store)
    yield _worst_gap("Table 2: worst gap in coincidences, of 57", ours.coincidences, paper.coincidences, 0.5)
    yield _worst_gap("Table 2: worst gap in sigma, of 57", ours.sigma, paper.sigma, 2)
    both = paper.merge(own, on=["architecture", "setup"]).query("setup == 'medium'")
    near = abs(both.max_dist_y / both.max_dist_x - 1) <= 0.1
    yield Claim("Table 2: maxDist found again within 10%", "USPS", len(near), near.sum(), 3)
    ours, paper = (table.groupby("architecture").first() for table in (ours, published("stolc-table4")))
    yield _worst_gap("Table 4: worst gap in distinct patterns", ours.patterns, paper.patterns, 0.5)


def network_claims(store: Store) -> Iterator[Claim]:
    ours = single.single_trials(store, USPS, {"best": single.BEST}).iloc[0]
    paper = published("stolc-table6").set_index("method").accuracy
    yield Claim("The best network (%)", "USPS", paper["Single-level HTM"], 100 * ours.accuracy, 0.15)
    sound = paper["Single-level HTM without defects"]
    yield Claim("The same without 14 defects (%)", "USPS", sound, 100 * ours.sound_accuracy, 0.15)


def sweep_claims(store: Store) -> Iterator[Claim]:
    paper = published("stolc-table4").set_index("architecture")
    best = single.best_rows(sweep(USPS, list(paper.index), store=store))
    for code, accuracy in paper.accuracy.items():
        yield Claim(f"Table 4: best of {code} (%)", "USPS", accuracy, 100 * best.accuracy[code], 0.4)
    above, low, reducing = single.conclusions(best)
    overlapped = sum(Architecture.parse(code).overlap > 0 for code in paper.index)
    cause = "which configuration is best turns on one or two test digits"
    yield _holds("Overlap always wins", "USPS", above == overlapped, cause)
    yield _holds("The low setup mostly wins", "USPS", low > len(best) / 2, cause)
    yield _holds("The 3 best networks reduce most", "USPS", reducing == 3, cause)


def _accuracies(
    item: str, data: str, paper: pd.Series, ours: pd.Series, cause: str, tolerance: float = POINTS
) -> Iterator[Claim]:
    for name in paper.index.intersection(ours.index):
        yield Claim(f"{item.format(name)} (%)", data, paper[name], ours[name], tolerance, cause, tolerance <= POINTS)


def pretraining_claims(store: Store) -> Iterator[Claim]:
    table = published("rehn-table4").set_index("patterns")
    ours = over_seeds(incremental.after_pretraining(store, list(table.index)), "patterns")
    yield from _accuracies("Tables 1 and 4: HTM on {} patterns", "SDIGIT", table.accuracy, ours.accuracy, REBUILT)
    table = published("rehn-table1").set_index("patterns")
    others = over_seeds(incremental.sdigit_baselines(store), ["method", "patterns"]).accuracy
    for method in others.index.unique("method"):
        item = f"Table 1: {method} on {{}} patterns"
        yield from _accuracies(item, "SDIGIT", table[method], others[method], "other glyphs and training", 3)
    groups = over_seeds(incremental.after_pretraining(store, [50], recipes.GROUPINGS), "arm").accuracy
    beaten = groups < groups["MaxStab, fuzzy"]
    yield _holds("MaxStab beats George's grouping", "SDIGIT", beaten["George, fuzzy"], "MaxStab is a reconstruction")
    yield _holds("Fuzzy groups beat crisp ones", "SDIGIT", beaten["MaxStab, crisp"], REBUILT)


def refinement_claims(store: Store) -> Iterator[Claim]:
    def final(arms: recipes.Recipes, size: int = 620) -> pd.DataFrame:
        return over_seeds(incremental.finals(incremental.curves(store, arms, size)), "arm")

    table = published("rehn-table2").set_index("arm")
    yield from _accuracies("Table 2: {}", "SDIGIT", table.accuracy, final(recipes.STRATEGIES, 6200).accuracy, RATES)
    table, ours = published("rehn-table3").set_index("arm"), final(recipes.SPARSITY)
    yield from _accuracies("Table 3: {}", "SDIGIT", table.accuracy, ours.accuracy, RATES)
    sparse, dense = ours.loc["tpg 50, spcg 97"], ours.loc["variable groups"]
    yield _holds("Sparse PCG stays under 5% dense", "SDIGIT", max(sparse.density_1, sparse.density_2) < 5, RATES)
    yield _holds("The sparse options are faster", "SDIGIT", sparse.seconds < dense.seconds)
    parts, term = final(recipes.PARTS).accuracy, final(recipes.CORRECTION).accuracy
    yield _holds("Fig. 8: level 2 matters most", "SDIGIT", parts["PCW, level 2"] > parts["PCW, level 1"], RATES)
    yield _holds("The correction term helps the network", "SDIGIT", term.idxmax() == "with the term", RATES)


def fine_tuning_claims(store: Store) -> Iterator[Claim]:
    for number, data, arms in [(5, USPS, recipes.TABLE_5), (6, MNIST, recipes.TABLE_6)]:
        paper, ours = published(f"rehn-table{number}").set_index("method"), over_seeds(htm_trials(store, data, arms))
        cause = "pretraining, sizes and rates are reconstructions"
        yield from _accuracies(f"Table {number}: {{}}", data.title, paper.accuracy, ours.accuracy, cause, 0.3)


def beyond_claims(store: Store) -> Iterator[Claim]:
    cause = "overlapped HSR with distortions and saccades, which the papers did not run"
    for number, data in [(5, USPS), (6, MNIST)]:
        paper = published(f"rehn-table{number}").query("method.str.contains('HTM')").accuracy.max()
        ours = htm_trials(store, data, {"HTM": {}}, final=True).accuracy.mean()
        yield Claim("Our default against the papers' best HTM (%)", data.title, paper, 100 * ours, 0.3, cause)
    ours = incremental.finals(incremental.curves(store, {"HTM": {}}, 6200)).accuracy.mean()
    paper = published("rehn-table2").accuracy.max()
    yield Claim("Our default, learning incrementally (%)", "SDIGIT", paper, 100 * ours, POINTS, cause)


SUBJECTS: dict[str, Callable[[Store], Iterator[Claim]]] = {
    "audit": audit_claims,
    "architectures": architecture_claims,
    "scales": scale_claims,
    "single level": network_claims,
    "sweep": sweep_claims,
    "pretraining": pretraining_claims,
    "refinement": refinement_claims,
    "fine-tuning": fine_tuning_claims,
    "beyond": beyond_claims,
}
