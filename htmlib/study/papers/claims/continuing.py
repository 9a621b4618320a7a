"""Our own claims about new classes, video and unlabelled images."""

from collections.abc import Iterator

from htmlib.data.benchmarks import Unopened
from htmlib.study.papers import tasks, turntable, unlabelled
from htmlib.study.papers.verdicts import Check, Claim, lead, scores
from htmlib.study.published import TEST_IMAGES
from htmlib.study.store import Store
from htmlib.study.trials import htm_trials


def new_class_claims(store: Store) -> Iterator[Claim]:
    rows = tasks.task_trials(store, Unopened("mnist"))
    ends = scores(rows[rows.classes == 10], TEST_IMAGES["mnist"])
    ours = ends[tasks.WITH]
    [joint] = scores(htm_trials(store, Unopened("mnist"), {"HTM": {}}, final=True), TEST_IMAGES["mnist"]).values()
    cured = [
        lead(f"HTM, over {tasks.WITHOUT}", ours, ends[tasks.WITHOUT]),
        lead("HTM, level with one that had all the classes at once", ours, joint, "="),
    ]
    yield Claim("ours", "A memory of 1000 images cures forgetting", "MNIST", cured)
    ahead = [lead(f"HTM, over {name}", ours, ends[name]) for name in (tasks.FRESH, tasks.CNN)]
    yield Claim("ours", "Growing a network beats its rivals at equal memory", "MNIST", ahead)


def video_claims(store: Store) -> Iterator[Claim]:
    found = scores(turntable.video_trials(store, "coil20"), TEST_IMAGES["coil20"])
    ours = found.pop(turntable.OURS)
    checks = [lead(f"With clips, over {name}", ours, score) for name, score in found.items()]
    yield Claim(
        "ours", "Unlabelled film teaches an object from one labelled view, better than any control", "COIL-20", checks
    )


def time_claims(store: Store) -> Iterator[Claim]:
    rows = unlabelled.on_mnist(store).query("not is_skewed")
    found = scores(rows, TEST_IMAGES["mnist"], ["per_class", "method"])

    def over(count: int, other: str) -> Check:
        return lead(
            f"With {count} of each class labelled, over {other}",
            found[count, unlabelled.NEXT_FRAME],
            found[count, other],
        )

    controls = unlabelled.NO_MOTION, unlabelled.SHUFFLED
    checks = [over(count, unlabelled.ALONE) for count in (10, 1)] + [over(n, c) for n in (10, 1, 0) for c in controls]
    yield Claim("ours", "The next frame teaches what few labels, or none, cannot", "MNIST", checks)
    checks = [over(count, unlabelled.CNN) for count in (10, 1, 0)]
    yield Claim("ours", "Under that rule the HTM learns more than the small CNN", "MNIST", checks)
