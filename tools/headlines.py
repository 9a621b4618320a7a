"""Rewrite the figures under the README's Results from the shipped rows. It needs USPS, and computes nothing."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from htmlib.data.benchmarks import Unopened
from htmlib.study.papers import recipes, tasks, turntable
from htmlib.study.papers.baselines import DISTORTED, baseline_trials
from htmlib.study.papers.race import race
from htmlib.study.papers.single import BEST, single_trials
from htmlib.study.published import TEST_IMAGES, published
from htmlib.study.scorecard import scorecard
from htmlib.study.significance import interval
from htmlib.study.store import Store
from htmlib.study.trials import htm_trials, over_seeds

README = Path(__file__).parent.parent / "README.md"
START, END = "<!-- written by tools/headlines.py -->", "<!-- end -->"
EMPTY = TemporaryDirectory()  # a store with no rows of its own reads the shipped ones
STORE = Store(EMPTY.name, read_only=True)
USPS, MNIST = Unopened("usps"), Unopened("mnist")


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def rebuilt() -> Iterator[str]:
    """The papers' main networks, as published and as rebuilt."""
    yield from [line("The papers' networks", "Data", "Paper", "Ours", "Gap"), "|---" * 5 + "|"]

    def row(name: str, data: str, paper: float, ours: float) -> str:
        return line(name, data, f"{paper:.2f}", f"{ours:.2f}", f"{round(ours - paper, 2) + 0:+.2f}")

    paper = published("stolc-table6").set_index("method").accuracy["Single-level HTM"]
    yield row("Best single level", "USPS", paper, 100 * single_trials(STORE, USPS, {"": BEST}).accuracy.mean())
    table, ours = published("rehn-table5").set_index("method"), over_seeds(htm_trials(STORE, USPS, recipes.TABLE_5))
    for name, method in [
        ("Hierarchy, unsupervised", "HTM unsupervised"),
        ("The same with overlap", "HTM unsupervised and overlapped"),
        ("Hierarchy with HSR", "HTM with HSR"),
    ]:
        yield row(name, "USPS", table.accuracy[method], ours.accuracy[method])
    paper = published("rehn-table6").set_index("method").loc["HTM with HSR"]
    ours = over_seeds(htm_trials(STORE, MNIST, recipes.TABLE_6)).loc["HTM with HSR"]
    sizes = f"{round(ours.parameters, -3):,.0f} parameters against the paper's {paper.parameters:,.0f}"
    yield row(f"Hierarchy with HSR, at {sizes}", "MNIST", paper.accuracy, ours.accuracy)


def beyond() -> Iterator[str]:
    """The default and its strongest rivals, with distortions and without."""
    usps, mnist = (
        over_seeds(pd.concat([htm_trials(STORE, data, arms, final=True), baseline_trials(STORE, data)])).accuracy
        for data, arms in [(USPS, recipes.BEST), (MNIST, recipes.BEST)]
    )
    yield line("With five looks at each image", "USPS", "No distortions", "MNIST", "No distortions")
    yield "|---" * 5 + "|"
    rivals = {name: (name + DISTORTED, name) for name in ("Small CNN", "LeNet-5")}
    for name, arms in ({"**Our default**, soft coincidences": tuple(recipes.BEST)} | rivals).items():
        yield line(name, *(f"{means[arm]:.2f}" for means in (usps, mnist) for arm in arms))


def findings() -> Iterator[str]:
    card = scorecard(STORE)
    found = card[card.source != "ours"].verdict.value_counts()
    whole, part, none = (found.get(f"{how}reproduced", 0) for how in ("", "partly ", "not "))
    yield (
        f"**Claims.** Of the {found.sum()} that the papers make in words, {whole} reproduce, {part} partly and "
        f"{none} not. The [scorecard](notebooks/11_benchmarks.ipynb) says what differs."
    )
    plain = "HTM without distortions"
    usps = 100 * htm_trials(STORE, USPS, {plain: recipes.BEST[plain]}, final=True).one_look.mean()
    mnist = 100 * htm_trials(STORE, MNIST, {plain: recipes.BEST[plain]}, final=True).accuracy.mean()
    best = [published(f"rehn-table{n}").query("method.str.contains('HTM')").accuracy.max() for n in (5, 6)]
    yield (
        "**Like for like.** The papers' networks saw no distortions, and took one look on USPS and five on MNIST. On "
        f"those terms the default has {usps:.2f} against their best {best[0]:.2f} on USPS, and {mnist:.2f} against "
        f"{best[1]:.2f} on MNIST."
    )
    held = USPS.validation(0.7)
    after, before = (
        over_seeds(htm_trials(STORE, held, arms)).accuracy.diff() for arms in (recipes.DEPTHS, recipes.UNREFINED_DEPTHS)
    )
    yield (
        f"**Depth.** With plain tuples at equal size, on a validation split of USPS, a second level is worth "
        f"{after['2 levels']:+.1f} points and a third {after['3 levels']:+.1f}; before HSR, "
        f"{before['2 levels']:+.1f} and {before['3 levels']:+.1f}."
    )
    ours = over_seeds(htm_trials(STORE, held, recipes.ABLATION)).accuracy
    default, undistorted, unrefined = (
        ours[f"temporal groups{note}"] - ours[f"random groups{note}"] for note in ("", ", no distortions", ", no HSR")
    )
    yield (
        f"**Time.** On that split, temporal groups in place of random ones are worth "
        f"{round(default, 1) + 0:+.1f} points to the default, {undistorted:+.1f} without distortions, and "
        f"{unrefined:+.1f} before HSR."
    )
    many, few = (
        -over_seeds(htm_trials(STORE, held, recipes.STARTS, per_class=count)).accuracy.diff().iloc[1]
        for count in (None, 10)
    )
    yield (
        f"**Pretraining.** Against a random start it is worth {many:+.1f} points there, and {few:+.1f} with ten labels "
        "a class."
    )
    ends = {
        data.name: over_seeds(race(STORE, data), ["method", "passes"]).groupby("method").tail(1)
        for data in (USPS, MNIST, Unopened("fashion"))
    }
    shares = [f"{end.fit_seconds.iloc[0] / end.fit_seconds.iloc[1]:.0%}" for end in ends.values()]
    clothes, peer = ends["fashion"].accuracy
    yield (
        f"**Clothes, and time.** On Fashion-MNIST the default has {clothes:.2f} and the small CNN {peer:.2f}. On one "
        f"core it trains in {shares[0]} of the CNN's time on USPS, {shares[1]} on MNIST and {shares[2]} on "
        "Fashion-MNIST."
    )
    split = over_seeds(tasks.task_trials(STORE, MNIST).query("classes == 10")).accuracy
    film = over_seeds(turntable.video_trials(STORE, "coil20")).accuracy
    yield (
        f"**New classes and video.** Learning MNIST two classes at a time, with a memory of 1000 images, it has "
        f"{split[tasks.WITH]:.2f} and the CNN {split[tasks.CNN]:.2f}. From one labelled view of each COIL-20 "
        f"object it has {film['HTM, no video']:.1f}, and {film[turntable.OURS]:.1f} after watching unlabelled "
        "clips."
    )
    usps, mnist = (
        100 * interval(htm_trials(STORE, data, {"": {}}, final=True).accuracy.mean(), TEST_IMAGES[data.name])
        for data in (USPS, MNIST)
    )
    yield f"**Chance.** The test sets leave a 95% interval of ±{usps:.1f} on USPS and ±{mnist:.1f} on MNIST."


if __name__ == "__main__":
    bullets = [textwrap.fill(f"- {finding}", 120, subsequent_indent="  ") for finding in findings()]
    block = "\n".join([START, "", *rebuilt(), "", *beyond(), "", *bullets, "", END])
    text = README.read_text()
    README.write_text(re.sub(f"{START}.*?{END}", lambda _: block, text, flags=re.DOTALL))
