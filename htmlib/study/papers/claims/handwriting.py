"""The second paper's claims about USPS and MNIST, and our own about the default recipe."""

from collections.abc import Iterator

import pandas as pd

from htmlib.data.benchmarks import Unopened
from htmlib.study.papers import incremental, recipes
from htmlib.study.papers.baselines import baseline_trials
from htmlib.study.papers.claims.printed import after, walk_claims
from htmlib.study.papers.race import CNN, HTM, race
from htmlib.study.papers.verdicts import Check, Claim, Score, accuracy, cost, gain, lead, scores, untested
from htmlib.study.published import TEST_IMAGES, megabytes, published
from htmlib.study.store import Store
from htmlib.study.trials import htm_trials, over_seeds

USPS, MNIST = Unopened("usps"), Unopened("mnist")
REBUILT = "Ours: we ran no larger pretraining, and our networks have sizes of their own."
HSR, SMALL, BEFORE = "HTM with HSR", "Small HTM with HSR", "HTM before HSR"


def fine_tuning_claims(store: Store) -> Iterator[Claim]:
    yield from walk_claims(store)
    yield from _usps_claims(store)
    yield _mnist_claim(store)


def _usps_claims(store: Store) -> Iterator[Claim]:
    table, rows = published("rehn-table5").set_index("method"), htm_trials(store, USPS, recipes.TABLE_5)
    paper, ours, size = table.accuracy, scores(rows, TEST_IMAGES["usps"]), over_seeds(rows).parameters
    plain, overlapped = "HTM unsupervised", "HTM unsupervised and overlapped"
    yield Claim(
        "second paper, §4.4.2",
        "Without HSR a hierarchy reads 95 to 97%, the more with overlap",
        "USPS",
        [
            *(accuracy(f"Table 5: {name}", paper[name], ours[name]) for name in (plain, overlapped)),
            lead("Overlapped over plain", ours[overlapped], ours[plain]),
        ],
        cause="A lost constant: the paper does not give the geometry of its overlapped network.",
    )
    yield Claim(
        "second paper, §4.4.2",
        "HSR nearly matches the unsupervised hierarchy with under a tenth of the parameters",
        "USPS",
        [
            gain("HSR over unsupervised", paper[HSR] - paper[plain], ours[HSR], ours[plain]),
            cost(
                "Parameters, unsupervised over HSR",
                table.megabytes[plain] / table.megabytes[HSR],
                size[plain] / size[HSR],
            ),
        ],
        [
            *(accuracy(f"Table 5: {name}", paper[name], ours[name]) for name in (BEFORE, HSR)),
            *(
                cost(f"Table 5: {name}, megabytes", table.megabytes[name], megabytes(size)[name])
                for name in (plain, overlapped, HSR)
            ),
        ],
        "Ours: we do not prune the tables, so they are several times the paper's size.",
    )


def _mnist_claim(store: Store) -> Claim:
    table, rows = published("rehn-table6").set_index("method"), htm_trials(store, MNIST, recipes.TABLE_6)
    paper, ours, size = table.accuracy, scores(rows, TEST_IMAGES["mnist"]), over_seeds(rows).parameters
    less, more = "HTM unsupervised on 500", "HTM unsupervised on 1000"
    return Claim(
        "second paper, §4.4.3",
        "HSR beats the unsupervised hierarchy and most classifiers, with far fewer parameters",
        "MNIST",
        [
            lead("HSR over unsupervised", ours[HSR], ours[more]),
            lead("Small HSR over unsupervised", ours[SMALL], ours[more]),
            accuracy("HSR, above the quoted MLP", paper["MLP"], ours[HSR], ">"),
            cost(
                "Parameters, unsupervised over HSR",
                table.parameters[more] / table.parameters[HSR],
                size[more] / size[HSR],
            ),
            Check("Parameters, unsupervised over small HSR", ">", 10, size[more] / size[SMALL]),
            lead("Groups from 1000 patterns, level with 500", ours[more], ours[less], "="),
            untested("Over 1000 patterns add nothing"),
        ],
        [
            *(accuracy(f"Table 6: {name}", paper[name], score) for name, score in ours.items()),
            *(
                cost(f"Table 6: {name}, parameters", table.parameters[name], size[name])
                for name in (less, more, HSR, SMALL)
            ),
        ],
        REBUILT,
    )


def _best_rival(rows: pd.DataFrame, images: int) -> tuple[str, Score]:
    return max(scores(rows, images).items(), key=lambda item: item[1].mean)


def beyond_claims(store: Store) -> Iterator[Claim]:
    """The paper's HTMs had no distortions, and one look on USPS but five on MNIST."""
    for data, number, arms, looks in [
        (USPS, 5, recipes.BEST, "one_look"),
        (MNIST, 6, recipes.BEST, "accuracy"),
    ]:
        paper = published(f"rehn-table{number}").query("method.str.contains('HTM')").accuracy.max()
        rows, images = htm_trials(store, data, arms, final=True), TEST_IMAGES[data.name]
        ours, alike = scores(rows, images), scores(rows, images, of=looks)["HTM without distortions"]
        yield Claim(
            "ours",
            "With distortions and five looks, the default is above the papers' best HTM",
            data.title,
            [accuracy("The default", paper, ours["HTM"], ">")],
        )
        checks = [accuracy("Without distortions, five looks", paper, ours["HTM without distortions"], ">")]
        checks += [accuracy("Without distortions, one look", paper, alike, ">")] * (looks == "one_look")
        yield Claim(
            "ours", "Like for like, without distortions, the default is above the papers' best HTM", data.title, checks
        )
        rivals, checks = baseline_trials(store, data), []
        for name, altered in {"HTM": True, "HTM without distortions": False}.items():
            rival, score = _best_rival(rivals[rivals.altered == altered], images)
            checks.append(lead(f"{name}, over {rival}", ours[name], score))
        yield Claim("ours", "The default is above every rival that we ran on the same terms", data.title, checks)
    for data in map(Unopened, ("fashion", "cifar10")):
        rows = race(store, data)
        full = scores(rows[rows.passes == rows.passes.max()], TEST_IMAGES[data.name])
        checks = [lead(f"{HTM}, over {CNN}", full[HTM], full[CNN])]
        yield Claim("ours", "At equal passes the default is above the small CNN", data.title, checks)
    paper = published("rehn-table2").accuracy.max()
    learned = after(incremental.curves(store, {"HTM": {}}, 6200))["HTM"]
    yield Claim(
        "ours",
        "With distortions and five looks, the default ends above the paper's best HSR",
        "SDIGIT",
        [accuracy("The default", paper, learned, ">")],
    )
