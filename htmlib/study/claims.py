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


def _worst(ours: pd.Series, paper: pd.Series) -> float:
    return 100 * (ours / paper - 1).abs().max()


def audit_claims(store: Store) -> Iterator[Claim]:
    ours, paper = audit(store, USPS), published("stolc-table1")
    cause = "the statistic hangs on the last PCA axes, which the paper does not pin down"
    for label, p, theirs in zip(paper.label, ours.p, paper.p, strict=True):
        yield Claim(f"Table 1: p-value of digit {label}", "USPS", theirs, p, 0.03, cause)
    cause = "digit 4 is just under 0.05 in the paper and above it here"
    yield Claim("Classes that differ, of 10", "USPS", (paper.p <= 0.05).sum(), (ours.p <= 0.05).sum(), 0, cause)


def architecture_claims(store: Store) -> Iterator[Claim]:
    cause = "30_8_6_12 also meets the criteria"
    yield Claim(
        "Architectures that suit 16×16", "none", published("stolc-table4").shape[0], len(architectures(16)), 0, cause
    )


def scale_claims(store: Store) -> Iterator[Claim]:
    paper = published("stolc-table2")
    ours, own = measure(USPS, paper, store), estimated_max_dists(USPS, study_architectures(16), store)
    yield Claim(
        "Table 2: worst gap in coincidences, of 57 (%)", "USPS", 0, _worst(ours.coincidences, paper.coincidences), 0.5
    )
    yield Claim("Table 2: worst gap in sigma, of 57 (%)", "USPS", 0, _worst(ours.sigma, paper.sigma), 2)
    both = paper.merge(own, on=["architecture", "setup"]).query("setup == 'medium'")
    yield Claim(
        "Table 2: maxDist found again within 10%",
        "USPS",
        len(both),
        (abs(both.max_dist_y / both.max_dist_x - 1) <= 0.1).sum(),
        3,
    )
    patterns = published("stolc-table4").set_index("architecture").patterns
    yield Claim(
        "Table 4: worst gap in distinct patterns (%)",
        "USPS",
        0,
        _worst(ours.groupby("architecture").patterns.first(), patterns),
        0.5,
    )


def network_claims(store: Store) -> Iterator[Claim]:
    ours, paper = (
        single.single_trials(store, USPS, {"best": single.BEST}).iloc[0],
        published("stolc-table6").set_index("method").accuracy,
    )
    yield Claim("The best network (%)", "USPS", paper["Single-level HTM"], 100 * ours.accuracy, 0.15)
    yield Claim(
        "The same without 14 defects (%)",
        "USPS",
        paper["Single-level HTM without defects"],
        100 * ours.sound_accuracy,
        0.15,
    )


def sweep_claims(store: Store) -> Iterator[Claim]:
    paper = published("stolc-table4").set_index("architecture")
    best = single.best_rows(sweep(USPS, list(paper.index), store=store))
    for code, accuracy in paper.accuracy.items():
        yield Claim(f"Table 4: best of {code} (%)", "USPS", accuracy, 100 * best.accuracy[code], 0.4)
    above, low, reducing = single.conclusions(best)
    overlapped = sum(Architecture.parse(code).overlap > 0 for code in paper.index)
    cause = "which configuration is best turns on one or two test digits"
    yield Claim("Overlap always wins (1 = yes)", "USPS", 1, above == overlapped, 0, cause)
    yield Claim("The low setup mostly wins (1 = yes)", "USPS", 1, low > len(best) / 2, 0, cause)
    yield Claim("The 3 best networks reduce most (1 = yes)", "USPS", 1, reducing == 3, 0, cause)


def _accuracies(
    item: str, data: str, paper: pd.Series, ours: pd.Series, cause: str, tolerance: float = POINTS
) -> Iterator[Claim]:
    for name in paper.index.intersection(ours.index):
        yield Claim(
            f"{item.format(name)} (%)", data, paper[name], ours[name], tolerance, cause, at_least=tolerance <= POINTS
        )


REBUILT = "SDIGIT and pretraining are reconstructions"
RATES = "the rates are our own, on a reconstructed SDIGIT"


def pretraining_claims(store: Store) -> Iterator[Claim]:
    table = published("rehn-table4").set_index("patterns")
    ours = over_seeds(incremental.after_pretraining(store, list(table.index)), "patterns")
    yield from _accuracies("Tables 1 and 4: HTM on {} patterns", "SDIGIT", table.accuracy, ours.accuracy, REBUILT)
    table, others = (
        published("rehn-table1").set_index("patterns"),
        over_seeds(incremental.sdigit_baselines(store), ["method", "patterns"]),
    )
    for method in others.index.unique("method"):
        yield from _accuracies(
            f"Table 1: {method} on {{}} patterns",
            "SDIGIT",
            table[method],
            others.accuracy[method],
            "other glyphs and training",
            3,
        )
    groups = over_seeds(incremental.after_pretraining(store, [50], recipes.GROUPINGS), "arm").accuracy
    yield Claim(
        "MaxStab beats George's grouping (1 = yes)",
        "SDIGIT",
        1,
        groups["MaxStab, fuzzy"] > groups["George, fuzzy"],
        0,
        "MaxStab is a reconstruction",
    )
    yield Claim(
        "Fuzzy groups beat crisp ones (1 = yes)",
        "SDIGIT",
        1,
        groups["MaxStab, fuzzy"] > groups["MaxStab, crisp"],
        0,
        REBUILT,
    )


def refinement_claims(store: Store) -> Iterator[Claim]:
    def final(arms: recipes.Recipes, size: int = 620) -> pd.DataFrame:
        return over_seeds(incremental.finals(incremental.curves(store, arms, size)), "arm")

    table = published("rehn-table2").set_index("arm")
    yield from _accuracies("Table 2: {}", "SDIGIT", table.accuracy, final(recipes.STRATEGIES, 6200).accuracy, RATES)
    table, ours = published("rehn-table3").set_index("arm"), final(recipes.SPARSITY)
    yield from _accuracies("Table 3: {}", "SDIGIT", table.accuracy, ours.accuracy, RATES)
    sparse, dense = ours.loc["tpg 50, spcg 97"], ours.loc["variable groups"]
    yield Claim(
        "Sparse PCG stays under 5% dense (1 = yes)", "SDIGIT", 1, max(sparse.density_1, sparse.density_2) < 5, 0, RATES
    )
    yield Claim("The sparse options are faster (1 = yes)", "SDIGIT", 1, sparse.seconds < dense.seconds, 0)
    parts, term = final(recipes.PARTS).accuracy, final(recipes.CORRECTION).accuracy
    yield Claim(
        "Fig. 8: level 2 matters most (1 = yes)", "SDIGIT", 1, parts["PCW, level 2"] > parts["PCW, level 1"], 0, RATES
    )
    yield Claim(
        "The correction term helps the network (1 = yes)", "SDIGIT", 1, term.idxmax() == "with the term", 0, RATES
    )


def fine_tuning_claims(store: Store) -> Iterator[Claim]:
    for number, data, arms in [(5, USPS, recipes.TABLE_5), (6, MNIST, recipes.TABLE_6)]:
        paper, ours = published(f"rehn-table{number}").set_index("method"), over_seeds(htm_trials(store, data, arms))
        cause = "pretraining and the geometry of overlap are reconstructions"
        yield from _accuracies(f"Table {number}: {{}}", data.name.upper(), paper.accuracy, ours.accuracy, cause, 0.3)


def beyond_claims(store: Store) -> Iterator[Claim]:
    cause = "overlapped HSR with distortions and saccades, which the papers did not run"
    for number, data in [(5, USPS), (6, MNIST)]:
        paper = published(f"rehn-table{number}").query("method.str.contains('HTM')").accuracy.max()
        ours = htm_trials(store, data, {"HTM": {}}, final=True).accuracy.mean()
        yield Claim("Our default against the papers' best HTM (%)", data.name.upper(), paper, 100 * ours, 0.3, cause)
    ours = incremental.finals(incremental.curves(store, {"HTM": {}}, 6200)).accuracy.mean()
    yield Claim(
        "Our default, learning incrementally (%)",
        "SDIGIT",
        published("rehn-table2").accuracy.max(),
        100 * ours,
        POINTS,
        cause,
    )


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
