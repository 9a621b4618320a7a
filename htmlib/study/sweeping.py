"""The sweep over architectures, setups, transition memories and group counts, with its work shared."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from htmlib.data.dataset import Dataset
from htmlib.model.geometry import Architecture
from htmlib.model.grouping import Rule
from htmlib.model.kernels import group_max
from htmlib.model.merging import cut, merge_order
from htmlib.model.movies import Order, make_movie
from htmlib.model.single import inference
from htmlib.model.single.estimator import BLOCK, SingleLevelHTM
from htmlib.model.spatial import probe, quantise
from htmlib.model.transitions import count_transitions
from htmlib.runtime.threads import blocks, thread_map
from htmlib.study.cluster import run_jobs
from htmlib.study.keys import shown
from htmlib.study.setups import SETUPS, setups
from htmlib.study.store import Store
from htmlib.study.trials import trial

MEMORIES = (1, 4, 16, 64)
GROUP_COUNTS = (2, 5, 10, 22, 46, 100, 215, 464, 1000, 2154, 4642, 10000)


class _Cut:
    """All nodes cut at one group count: how the next finer cut's rows pool into it, and its top node."""

    def __init__(
        self, groups: list[np.ndarray], finer: np.ndarray, winners: list[np.ndarray], classes: np.ndarray
    ) -> None:
        first = np.cumsum([0] + [group.max() + 1 for group in groups])
        self.count = int(first[-1])
        self.rows = np.concatenate([start + group for start, group in zip(first, groups, strict=False)])
        self.pooling = np.empty(finer.max() + 1, np.int32)
        self.pooling[finer] = self.rows
        top = inference.learn_top(np.stack([g[won] for g, won in zip(groups, winners, strict=True)], axis=1), classes)
        self.taps, self.counts = (top.coincidences + first[:-1]).astype(np.uint32), top.table


def sweep_setup(
    data: Dataset,
    architecture: str,
    max_dist: float,
    sigma: float,
    memories: Sequence[int],
    group_counts: Sequence[int],
    n_jobs: int | None = -1,
    **labels: Any,
) -> list[dict]:
    """Every memory and group count of one setup.

    The setup fixes the coincidences and their beliefs, the memory fixes the merges, and the cuts nest:
    each is pooled from the one before it.
    """
    train = data.train.without_defects()
    names, classes = np.unique(train.labels, return_inverse=True)
    movie = make_movie(train.images, classes, n_jobs=n_jobs)
    seen, unseen = (images.reshape(len(images), -1) for images in (movie.frames, data.test.images))
    fields = Architecture.parse(architecture).fields(train.images.shape[1:])

    def learn(field: np.ndarray) -> tuple:
        stored, won = quantise(seen.take(field, axis=1), max_dist)
        return probe(stored), won, [merge_order(count_transitions(won, len(stored), m)) for m in memories]

    probes, winners, merges = zip(*thread_map(learn, fields, n_jobs), strict=True)
    total, largest = sum(map(len, probes)), max(map(len, probes))

    def cuts(index: int) -> dict[int, _Cut]:
        made, finer = {}, np.arange(total)
        for count in sorted({min(count, largest) for count in group_counts}, reverse=True):
            made[count] = _Cut([cut(m[index], count) for m in merges], finer, list(winners), classes[movie.sources])
            finer = made[count].rows
        return made

    ladders = thread_map(cuts, range(len(memories)), n_jobs)

    def count_right(block: slice) -> list[int]:
        close = (
            inference.closeness(unseen[block], field, probed) for field, probed in zip(fields, probes, strict=True)
        )
        beliefs = np.concatenate([inference.gaussian(c, sigma) for c in close])
        right: dict[tuple[int, int], int] = {}
        for index, ladder in enumerate(ladders):
            message = beliefs
            for count, step in ladder.items():
                if count == largest and index:  # no merge at all: every memory gives the same network
                    right[index, count] = right[0, count]
                    continue
                message = message if count == largest else group_max(message, step.pooling, step.count)
                guesses = names[inference.class_scores(message, step.taps, step.counts).argmax(1)]
                right[index, count] = int(np.sum(guesses == data.test.labels[block]))
        return [right[index, min(count, largest)] for index in range(len(memories)) for count in group_counts]

    correct = iter(np.sum(thread_map(count_right, blocks(len(unseen), BLOCK), n_jobs), axis=0))
    return [
        {
            "transition_memory": memory,
            "n_groups": count,
            "coincidences": round(total / len(fields), 2),
            "groups": round(ladder[min(count, largest)].count / len(fields), 2),
            "accuracy": next(correct) / len(unseen),
        }
        for memory, ladder in zip(memories, ladders, strict=True)
        for count in group_counts
    ]


def fit_setup(
    data: Dataset, memories: Sequence[int], group_counts: Sequence[int], n_jobs: int | None, setup: str, **settings: Any
) -> list[dict]:
    """`sweep_setup` with other stages, whose cuts need not nest: each network is fitted by itself."""
    train = data.train.without_defects()
    rows = []
    for memory, count in product(memories, group_counts):
        varied: dict[str, Any] = {"transition_memory": memory, "n_groups": count}
        model = SingleLevelHTM(**settings, **varied, pixel_range=(0, 255), random_state=0, n_jobs=n_jobs)
        row = trial(model.fit, train, data.test).row()
        coincidences, groups = np.mean([node.table.shape for node in model.network_.levels[0]], axis=0).round(2)
        rows.append(varied | {"coincidences": coincidences, "groups": groups} | row)
    return rows


def sweep(
    data: Dataset,
    architectures: Sequence[str] | None = None,
    setup_names: Sequence[str] = tuple(SETUPS),
    memories: Sequence[int] = MEMORIES,
    group_counts: Sequence[int] = GROUP_COUNTS,
    *,
    grouping: str | Rule = "nupic",
    ordering: str | Order = "greedy",
    own_estimates: bool = False,
    store: Store | None = None,
    scheduler: str | None = None,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """The test accuracy of `SingleLevelHTM` in every configuration, a row for each.

    The data set's pixels are taken as they are, as with `pixel_range=(0, 255)`.

    Parameters
    ----------
    data : Dataset
        Trained on without its known defects. Give `data.validation()` to choose a configuration.
    architectures : list of str, optional
        By default those of `htmlib.study.setups.study_architectures`: the paper's 19 for 16×16 images.
    setup_names : list of {"low", "medium", "high"}
        maxDist at 80, 100 or 120% of its estimate, each with its sigma.
    memories, group_counts : list of int
        Values of `transition_memory` and `n_groups`.
    grouping, ordering : str or function
        As in `SingleLevelHTM`, with seed 0. Any but the defaults share no work, so give them a small grid.
        A grouping function chooses its own number of groups, and has a row for each memory alone.
    own_estimates : bool
        On USPS, estimate maxDist and sigma as on other data, in place of the paper's Table 2.
    store : Store, optional
        Read finished rows from it and add new ones as they come. Without it, everything is computed.
    scheduler : str, optional
        The address of a Dask scheduler.

    Examples
    --------
    >>> import htmlib
    >>> rows = htmlib.sweep(htmlib.load_dataset("digits"), ["16_4_0_4"], memories=[4], group_counts=[5, 22])
    >>> len(rows)
    6
    """
    if unknown := set(setup_names) - set(SETUPS):
        raise ValueError(f"Unknown setups {sorted(unknown)}; choose from {list(SETUPS)}.")
    if not len(memories) or not len(group_counts) or min(*memories, *group_counts) < 1:
        raise ValueError("memories and group_counts must each hold at least one number, and none below 1.")
    stages = {"grouping": grouping, "ordering": ordering}
    SingleLevelHTM().set_params(**stages)._validate_params()
    store = store or Store(None)
    chosen = setups(data, architectures, store, own_estimates, n_jobs)
    grid = {"memories": list(map(int, memories)), "group_counts": list(map(int, group_counts))}
    jobs = [job | grid for job in chosen[chosen.setup.isin(setup_names)].to_dict("records")]
    if (grouping, ordering) == ("nupic", "greedy"):
        return store.rows("sweep", data.digest(), jobs, partial(run_jobs, sweep_setup, data, scheduler, n_jobs))
    jobs = [job | stages | ({"group_counts": ["auto"]} if callable(grouping) else {}) for job in jobs]
    rows = store.rows("own-sweep", data.digest(), jobs, partial(run_jobs, fit_setup, data, scheduler, n_jobs))
    rows = rows.drop(columns="misread", errors="ignore")
    return rows.assign(grouping=shown(grouping), ordering=shown(ordering))
