"""Our own claims about new classes and about video."""

from collections.abc import Iterator

from htmlib.data.benchmarks import Unopened
from htmlib.study.papers import tasks, turntable
from htmlib.study.papers.verdicts import Claim, lead, scores
from htmlib.study.published import TEST_IMAGES
from htmlib.study.store import Store


def new_class_claims(store: Store) -> Iterator[Claim]:
    rows = tasks.task_trials(store, Unopened("mnist"))
    ends = scores(rows[rows.classes == 10], TEST_IMAGES["mnist"])
    for words, others in {
        "A memory of 1000 images cures forgetting": [tasks.WITHOUT],
        "Growing a network beats its rivals at equal memory": [tasks.FRESH, tasks.CNN],
    }.items():
        yield Claim(
            "ours", words, "MNIST", [lead(f"HTM, over {name}", ends[tasks.WITH], ends[name]) for name in others]
        )


def video_claims(store: Store) -> Iterator[Claim]:
    found = scores(turntable.video_trials(store, "coil20"), TEST_IMAGES["coil20"])
    ours = found.pop(turntable.OURS)
    checks = [lead(f"With clips, over {name}", ours, score) for name, score in found.items()]
    yield Claim(
        "ours", "Unlabelled film teaches an object from one labelled view, through its order", "COIL-20", checks
    )
