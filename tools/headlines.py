"""Rewrite the figures under the README's Results from the shipped rows. It needs USPS, and computes nothing."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from htmlib.data.benchmarks import Unopened
from htmlib.study.papers import recipes, unlabelled
from htmlib.study.papers.race import CNN, HTM, PASSES, finish, race
from htmlib.study.papers.scenes import scene_trials
from htmlib.study.papers.single import BEST, single_trials
from htmlib.study.published import megabytes, published
from htmlib.study.scorecard import scorecard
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
    larger = megabytes(ours.parameters)["HTM with HSR"] / table.megabytes["HTM with HSR"]
    for name, method in [
        ("Hierarchy, unsupervised", "HTM unsupervised"),
        ("The same with overlap", "HTM unsupervised and overlapped"),
        (f"Hierarchy with HSR, at {larger:.1f} times their size", "HTM with HSR"),
    ]:
        yield row(name, "USPS", table.accuracy[method], ours.accuracy[method])
    paper = published("rehn-table6").set_index("method").loc["HTM with HSR"]
    ours = over_seeds(htm_trials(STORE, MNIST, recipes.TABLE_6)).loc["HTM with HSR"]
    yield row(
        f"Hierarchy with HSR, at {ours.parameters / paper.parameters:.1f} times their size",
        "MNIST",
        paper.accuracy,
        ours.accuracy,
    )


def against_the_cnn() -> Iterator[str]:
    """The default and the small CNN, at equal passes and with five looks."""
    ends = {data.title: finish(race(STORE, data)) for data in map(Unopened, PASSES)}
    yield from [line("At equal passes", *ends), "|---" * (1 + len(ends)) + "|"]
    for name, method in {"**Our default**": HTM, "A small CNN in plain PyTorch": CNN}.items():
        yield line(name, *(f"{end.accuracy[method]:.2f}" for end in ends.values()))
    yield line("Our share of its time, on one core with AVX2", *(f"{end.time_share[HTM]:.2f}" for end in ends.values()))


def by_time() -> Iterator[str]:
    """MNIST with few labels or none."""
    means = 100 * unlabelled.on_mnist(STORE).query("not is_skewed").groupby(["method", "per_class"]).accuracy.mean()
    yield from [line("MNIST, labels a class", "0", "1", "10"), "|---" * 4 + "|"]
    for name, method in {
        "The labels alone": unlabelled.ALONE,
        "**With the next frame**": unlabelled.NEXT_FRAME,
    }.items():
        yield line(name, *(f"{means[method, count]:.1f}" if (method, count) in means else "" for count in (0, 1, 10)))


def findings() -> Iterator[str]:
    card = scorecard(STORE)
    found = card[card.source != "ours"].verdict.value_counts()
    whole, part, none = (found.get(f"{how}reproduced", 0) for how in ("", "partly ", "not "))
    yield (
        f"Of the {found.sum()} claims that the papers make in words, "
        f"{whole} reproduce, {part} partly and {none} not at all. "
        "The [scorecard](notebooks/11_benchmarks.ipynb) says what differs, and why."
    )
    read = over_seeds(scene_trials(STORE), "measure", "share").share
    yield (
        f"It reads {read['lines read, apart']:.0f}% of five-digit numbers wholly right, and "
        f"{read['lines read, touching']:.0f}% when the digits touch."
    )


if __name__ == "__main__":
    bullets = [textwrap.fill(f"- {finding}", 120, subsequent_indent="  ") for finding in findings()]
    block = "\n".join([START, "", *by_time(), "", *against_the_cnn(), "", *rebuilt(), "", *bullets, "", END])
    text = README.read_text()
    README.write_text(re.sub(f"{START}.*?{END}", lambda _: block, text, flags=re.DOTALL))
