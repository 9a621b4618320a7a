"""Growing a network for classes that it has not met: a column for each, and a few top coincidences."""

from dataclasses import replace

import numpy as np

from htmlib.model.messages import feed_forward, winning_groups
from htmlib.model.movies import choose_patterns
from htmlib.model.network import Network

UNMET = 1e-3  # the prior of a class with no image yet, as a share of an even one
ESTABLISHED = 10  # examples of a class; with fewer it is young
KEPT_WEIGHT = 0.1  # what is left of the old coincidences' weight in a new class's column


def _name(label: object) -> str:
    """One spelling for a class: 3, 3.0 and "3" are the same. The text "3.0" is a name of its own."""
    is_whole = isinstance(label, float) and label.is_integer()
    return str(int(label)) if is_whole else str(label)  # type: ignore[call-overload]


def _names(labels: np.ndarray) -> np.ndarray:
    return np.array([_name(label) for label in labels.tolist()], str)


def all_classes(known: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The known classes and these labels, sorted. If words join numbers, all become text."""
    new = labels[places(known, labels) < 0]
    if not len(new):
        return known
    if not len(known):
        return np.unique(new)
    if isinstance(known[0], str) or isinstance(new[0], str):
        return np.union1d(_names(known), _names(new))
    return np.union1d(known, new)


def places(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each label's place among the classes, or -1."""
    index: dict[object, int] = {_name(name): place for place, name in enumerate(classes.tolist())}
    index |= {name: place for place, name in enumerate(classes.tolist())}
    spellings = [(label, _name(label), str(label)) for label in labels.tolist()]
    return np.array([next((index[name] for name in names if name in index), -1) for names in spellings], int)


def widened(network: Network, columns: np.ndarray, count: int) -> Network:
    """A network for `count` classes, with its present ones in these `columns`. The others have no image yet."""
    old = network.top.dense_table()
    table = np.full((len(old), count), 1 / len(old), old.dtype)
    table[:, columns] = old[:, : len(columns)]
    priors = np.full(count, UNMET / count)
    priors[columns] = network.priors[: len(columns)]
    top = replace(network.levels[-1], nodes=[replace(network.top, table=table)])
    return Network(network.shape, [*network.levels[:-1], top], priors / priors.sum())


def _with_even_share(priors: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Priors in which each `new` class has as much as the average class that has been met."""
    priors = priors.copy()
    priors[new] = 0
    met = priors[priors > 2 * UNMET / len(priors)]
    priors[new] = met.mean() if len(met) else 1
    return priors / priors.sum()


def head_start(classes: np.ndarray, n_classes: int) -> np.ndarray:
    """For each class, a factor on its prior while it learns: for a young one, how much rarer it is than the usual.

    A few drawings would claim all the empty space about them, and with it the unusual forms of older classes. With a
    head start they need less evidence to be learned, and afterwards they keep closer to what was drawn.
    """
    counts = np.bincount(classes, minlength=n_classes)
    usual = np.median(counts[counts > 0])
    is_young = (counts > 0) & (counts < ESTABLISHED) & (usual >= ESTABLISHED)
    return np.where(is_young, usual / counts.clip(1), 1)


def grown(
    network: Network, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator, each: int = 0
) -> Network:
    """Store at least `each` images of a new class as top coincidences, and give it an even share of the priors."""
    *below, top = network.levels
    new, turns = np.unique(classes, return_inverse=True)
    chosen = choose_patterns(turns, max(each, top.each_new_class) * len(new), rng)
    traces = feed_forward(network, images[chosen]).traces
    tuples = winning_groups(traces[-2].messages).T.astype(network.top.coincidences.dtype)

    old = network.top.dense_table()
    table = np.vstack([old, np.tile(old.min(0), (len(chosen), 1))])
    table[:, new] *= KEPT_WEIGHT
    table[len(old) + np.arange(len(chosen)), classes[chosen]] = 1
    top = top.with_coincidences(traces[-1], tuples, table / table.sum(0))
    return Network(network.shape, [*below, top], _with_even_share(network.priors, new))
