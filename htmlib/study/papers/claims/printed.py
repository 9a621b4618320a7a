"""The claims of the second paper, Rehn & Maltoni (2014), about SDIGIT's printed digits."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from htmlib.study.papers import incremental, recipes
from htmlib.study.papers.probes import probe, toy_losses
from htmlib.study.papers.verdicts import Check, Claim, Score, accuracy, cost, gain, lead, scores
from htmlib.study.published import TEST_IMAGES, published
from htmlib.study.store import Store
from htmlib.study.trials import over_seeds

IMAGES = TEST_IMAGES["sdigit"]
REBUILT = "Ours: our SDIGIT movies have 1.8 times the paper's frames."
RATES = "A lost constant: the paper's rates are gone, so we chose our own."


def _claim(section: str, words: str, *checks: Check, table: Sequence[Check] = (), cause: str = "") -> Claim:
    return Claim(f"second paper, {section}", words, "SDIGIT", checks, table, cause)


def after(rows: pd.DataFrame, epochs: int = incremental.EPOCHS) -> dict[str, Score]:
    """Each arm's score once it has learned for so many epochs."""
    return scores(rows[rows.learned == epochs], IMAGES, "arm")


def _costs(rows: pd.DataFrame) -> pd.DataFrame:
    return over_seeds(incremental.finals(rows), "arm")


def pretraining_claims(store: Store) -> Iterator[Claim]:
    ours = after(incremental.after_pretraining(store, [50], recipes.GROUPINGS), 0)
    yield _claim(
        "§2.2",
        "MaxStab and fuzzy groups improve on George's crisp ones",
        lead("Fuzzy MaxStab over crisp George", ours["MaxStab, fuzzy"], ours["George, crisp"]),
        lead("Fuzzy over crisp, with MaxStab", ours["MaxStab, fuzzy"], ours["MaxStab, crisp"]),
        lead("MaxStab over George, both fuzzy", ours["MaxStab, fuzzy"], ours["George, fuzzy"]),
        cause="Ours: MaxStab is rebuilt without the report that defines it.",
    )
    yield _against_others(store)
    paper = published("rehn-table4").set_index("patterns")
    rows = incremental.after_pretraining(store, list(paper.index))
    top, size = scores(rows, IMAGES, "patterns"), over_seeds(rows, "patterns").coincidences
    early, late = top[250].mean - top[50].mean, top[1000].mean - top[250].mean
    yield _claim(
        "§4.3",
        "More patterns swell the network long after accuracy levels off",
        cost(
            "Coincidences on 1000 patterns over those on 50",
            paper.coincidences[1000] / paper.coincidences[50],
            size[1000] / size[50],
        ),
        Check("Gain from 250 to 1000 patterns over that from 50 to 250", "<", 1, late / early),
        table=[accuracy(f"Table 4: {count} patterns", theirs, top[count]) for count, theirs in paper.accuracy.items()],
        cause=REBUILT,
    )


def _against_others(store: Store) -> Claim:
    """Nearest neighbour has no table row: our glyphs were calibrated to give the paper's figures for it."""
    paper = published("rehn-table1").set_index(["method", "patterns"]).accuracy
    rows = incremental.table_1(store)
    ours, counts = scores(rows, IMAGES, ["method", "patterns"]), rows.patterns.unique()

    def best_other(count: int) -> Score:
        return max((ours[name, count] for name in set(rows.method) - {"HTM"}), key=lambda score: score.mean)

    return _claim(
        "Table 1",
        "From a few patterns the HTM beats nearest neighbour, an MLP and LeNet-5",
        *(
            lead(f"Over the best of them, on {count} patterns", ours["HTM", count], best_other(count))
            for count in counts
        ),
        table=[
            accuracy(f"Table 1: {name} on {count} patterns", paper[name, count], ours[name, count])
            for name in ("MLP", "LeNet-5")
            for count in counts
        ],
        cause=REBUILT,
    )


def refinement_claims(store: Store) -> Iterator[Claim]:
    yield _claim(
        "§3",
        "The feedback pass computes the gradient",
        Check("Gap from finite differences (parts in a million)", "<", 1, probe(store, "gradient error").max()),
    )
    for claims in (_strategies, _groups, _parts, _rates):
        yield from claims(store)


def _strategies(store: Store) -> Iterator[Claim]:
    paper, rows = published("rehn-table2").set_index("arm"), incremental.curves(store, recipes.STRATEGIES, 6200)
    start, early, end, seconds = after(rows, 0), after(rows, 2), after(rows), _costs(rows).seconds
    yield _claim(
        "§4.2.1",
        "HSR goes on learning from new patterns, to 97% and more",
        lead("Gain of batch, all in 20 epochs", end["batch, all"], start["batch, all"]),
        accuracy("Batch, all after 5 epochs", 93, after(rows, 5)["batch, all"], ">"),
        accuracy("Batch, all after 20 epochs", 97, end["batch, all"], ">"),
        table=[accuracy(f"Table 2: {arm}", theirs, end[arm]) for arm, theirs in paper.accuracy.items()],
        cause=RATES,
    )
    small = after(incremental.curves(store, recipes.GROUPS))

    yield _claim(
        "§4.2.1, §5",
        "Errors alone are cheaper and nearly as good; online or batch hardly matters",
        gain(
            "All over errors",
            paper.accuracy["batch, all"] - paper.accuracy["batch, errors"],
            end["batch, all"],
            end["batch, errors"],
        ),
        Check("Time of errors over all", "<", 1, seconds["batch, errors"] / seconds["batch, all"]),
        lead("Online over batch, after 2 epochs", early["online, all"], early["batch, all"]),
        lead("Online level with batch, after 20", end["online, all"], end["batch, all"], "="),
        lead("All over boosting", small["variable, all"], small["variable, boosting"]),
        lead("Boosting over errors", small["variable, boosting"], small["variable, errors"]),
        cause="A lost constant: we chose the rates of online steps and of boosting ourselves.",
    )


def _groups(store: Store) -> Iterator[Claim]:
    paper, rows = published("rehn-table3").set_index("arm"), incremental.curves(store, recipes.SPARSITY)
    end, costs, arms = after(rows), _costs(rows), after(incremental.curves(store, recipes.GROUPS))
    fixed, variable, sparse = "fixed groups", "variable groups", "tpg 50, spcg 97"
    large = after(incremental.curves(store, recipes.STRATEGIES, 6200))["batch, errors"]
    papers_large = published("rehn-table2").set_index("arm").accuracy["batch, errors"]

    def density(arm: str, level: int) -> Check:
        return cost(
            f"Density of level {level}, {arm.replace('tpg 50', 'strongest 50%')} (%)",
            *(of[f"density_{level}"][arm] for of in (paper, costs)),
        )

    yield _claim(
        "§4.2.2",
        "On small sets variable groups far outdo fixed ones, at a price in time and density",
        lead("Variable over fixed", end[variable], end[fixed]),
        gain("The size of that gain", paper.accuracy[variable] - paper.accuracy[fixed], end[variable], end[fixed]),
        gain("What fixed groups lose on sets of a tenth", papers_large - paper.accuracy[fixed], large, end[fixed]),
        gain(
            "Variable on small sets over fixed on large ones",
            paper.accuracy[variable] - papers_large,
            end[variable],
            large,
        ),
        gain("All over errors, with fixed groups", 5, arms["fixed, all"], arms["fixed, errors"]),
        Check("Time of variable over fixed", ">", 1, costs.seconds[variable] / costs.seconds[fixed]),
        *(density(variable, level) for level in (1, 2)),
        table=[accuracy(f"Table 3: {arm}", paper.accuracy[arm], end[arm]) for arm in paper.index[:2]],
        cause="Ours: our fixed groups have rates of their own, and do far better for it.",
    )
    yield _claim(
        "§4.2.2",
        "Top percent groups and sparse PCG keep the accuracy and thin the tables",
        gain("What both together lose", paper.accuracy[variable] - paper.accuracy[sparse], end[variable], end[sparse]),
        Check("With both, the denser level (%)", "<", 5, costs.loc[sparse, ["density_1", "density_2"]].max()),
        *(density("tpg 50", level) for level in (1, 2)),
        table=[accuracy(f"Table 3: {arm}", paper.accuracy[arm], end[arm]) for arm in paper.index[2:]],
        cause="A lost constant: how many activations are strong turns on sigma, which we chose ourselves.",
    )


def _parts(store: Store) -> Iterator[Claim]:
    ours, both = after(incremental.curves(store, recipes.PARTS | recipes.FIXED_PARTS)), "PCW, both levels"
    yield _claim(
        "§4.2.3, §5",
        "Level 2's groups matter most; learned coincidences help only when groups are fixed",
        lead("Learning level 2 over learning level 1", ours["PCW, level 2"], ours["PCW, level 1"]),
        lead("Gain from coincidences, with fixed groups", ours["fixed groups, coincidences"], ours["fixed groups"]),
        lead("No gain from them, with variable groups", ours[f"{both}, coincidences"], ours[both], "="),
        Check("A pixel's move in 5 epochs (% of its range)", "<", 10, probe(store, "coincidence move").mean() / 2.55),
        cause=RATES,
    )
    rows = pd.concat(incremental.curves(store, {str(n): recipes.SPARSE}, patterns=n) for n in (50, 250))
    start, end = (found["250"].mean - found["50"].mean for found in (after(rows, 0), after(rows)))
    [large] = after(incremental.after_pretraining(store, [1000]), 0).values()
    yield _claim(
        "§4.3",
        "HSR lets a small network catch up with one ten times its size",
        lead("50 patterns and HSR, level with 1000 and none", after(rows)["50"], large, "="),
        Check("The lead of 250 patterns over 50 that HSR leaves (%)", "<", 50, 100 * end / start),
        cause=RATES,
    )


def _rates(store: Store) -> Iterator[Claim]:
    ours = after(incremental.curves(store, recipes.RATES))
    yield _claim(
        "§4.1",
        "The top node needs a far lower rate, but the exact rates are not critical",
        lead(
            "As chosen, over the top node at level 2's rate", ours["as chosen"], ours["the top node at level 2's rate"]
        ),
        *(
            lead(f"Rates {how}, level with ours", ours[f"all {how}"], ours["as chosen"], "=")
            for how in ("halved", "doubled")
        ),
        cause=RATES,
    )

    def toy(name: str, rescaled: bool) -> Check:
        with_term, without = (np.argmax(toy_losses(corrected, rescaled) < 0.01) for corrected in (True, False))
        return Check(f"Steps that it saves {name}", ">", 0, float(without - with_term))

    ours = after(incremental.curves(store, recipes.CORRECTION))
    best_without = max((score for arm, score in ours.items() if "without" in arm), key=lambda score: score.mean)
    yield _claim(
        "§5, Appendix E",
        "The correction term speeds up a toy, and the network needs it",
        toy("the toy, to a loss of 0.01", rescaled=False),
        toy("if the toy is rescaled after each step", rescaled=True),
        lead("The network with it, over the best without", ours["with the term"], best_without),
        cause="A lost constant: the toy's equations and rate are gone, and its outcome turns on them.",
    )


def walk_claims(store: Store) -> Iterator[Claim]:
    """Fine-tuning on SDIGIT, which notebook 09 has beside handwriting."""
    rows = incremental.walks(store, recipes.WALKS)
    start, end = after(rows, 0), after(rows)
    [zigzag] = after(incremental.after_pretraining(store, [50]), 0).values()
    starts = {step: incremental.walks(store, {"walk": recipes.SPARSE}, step, epochs=0) for step in recipes.WALK_STEPS}
    yield _claim(
        "§4.4.1",
        "A random walk is a better start than the zigzag",
        *(
            lead(f"A walk in steps of {step}, over the zigzag", after(found, 0)["walk"], zigzag)
            for step, found in starts.items()
        ),
        cause="A lost constant: the outcome turns on the length of the walk's steps, which the paper does not give.",
    )
    on_the_walk = scores(rows[rows.learned == 0], IMAGES, "arm", "training_accuracy")["batch, all"]
    swept = incremental.table_1(store).query("method == 'HTM' and patterns == 50").training_accuracy
    yield _claim(
        "§4.4.1",
        "A random walk leaves HSR something to learn, even with no new pattern",
        Check("Training accuracy on the zigzag (%)", ">", 99, 100 * swept.mean()),
        accuracy("Training accuracy on the walk", 75, on_the_walk),
        *(lead(f"Gain of {arm}", end[arm], start[arm]) for arm in end),
        cause="Ours: our top node stores nearly every frame of its walk, so it reads them before HSR begins.",
    )
