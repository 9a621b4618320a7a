"""Growing a network for classes that it has not met: a column for each, and a few top coincidences."""

from dataclasses import replace

import numpy as np

from htmlib.model.messages import by_node, feed_forward
from htmlib.model.movies import choose_patterns
from htmlib.model.network import Network, soft_start

EACH_CLASS = {True: 6, False: 60}  # new coincidences, if they are soft and if not
UNMET = 1e-3  # the prior of a class with no image yet, as a share of an even one
NUDGE = 0.5  # voices by which a soft newcomer departs from the coincidence that it copies


def all_classes(known: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The known classes and these labels, sorted. If words join numbers, all become text."""
    new = labels[places(known, labels) < 0]
    if not len(new) or not len(known):
        return known if len(known) else np.unique(new)
    if any(isinstance(some[0], str) for some in (known, new)):
        known, new = known.astype(str), new.astype(str)
    return np.union1d(known, new)


def places(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each label's place among the classes, or -1. The label 3 and the text "3" are one class."""
    index = {str(name): place for place, name in enumerate(classes.tolist())}
    index |= {name: place for place, name in enumerate(classes.tolist())}
    return np.array([index.get(label, index.get(str(label), -1)) for label in labels.tolist()], int)


def widened(network: Network, columns: np.ndarray, count: int) -> Network:
    """A network for `count` classes, with its present ones in these `columns`. The others have no image yet."""
    old = network.top.dense_table()
    table = np.full((len(old), count), 1 / len(old), old.dtype)
    table[:, columns] = old[:, : len(columns)]
    priors = np.full(count, UNMET / count)
    priors[columns] = network.priors[: len(columns)]
    levels = [*network.levels[:-1], [replace(network.top, table=table)]]
    return replace(network, levels=levels, priors=priors / priors.sum())


def grown(network: Network, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> Network:
    """Store some images of new classes as top coincidences, and give each such class an even share of the priors.

    Learned exponents are on a scale of their own, beside which a plain tuple might never be active and so never
    learn. A soft newcomer therefore starts from the coincidence that its image activates most.
    """
    top, below = network.top, network.levels[-2]
    new, turns = np.unique(classes, return_inverse=True)
    chosen = choose_patterns(turns, EACH_CLASS[top.exponents is not None] * len(new), rng)
    evidence = feed_forward(network, images[chosen])
    winners = [message.argmax(0) for message in by_node(below, evidence.messages[-2])]
    tuples = np.concatenate(winners).reshape(-1, len(chosen)).T.astype(top.coincidences.dtype)

    old = top.dense_table()
    table = np.vstack([old, np.tile(old.min(0), (len(chosen), 1))])
    table[:, new] *= 0.1
    table[len(old) + np.arange(len(chosen)), classes[chosen]] = 1
    top = replace(top, coincidences=np.vstack([top.coincidences, tuples]), table=table / table.sum(0))
    if top.exponents is not None:
        copied = top.exponents[:, evidence.activations[-1][0].argmax(0)]
        nudge = soft_start(top.children, tuples, below, NUDGE / tuples.shape[1])
        top.exponents = np.hstack([top.exponents, copied + nudge])

    priors = network.priors.copy()
    priors[new] = 0
    met = priors[priors > 2 * UNMET / len(priors)]
    priors[new] = met.mean() if len(met) else 1
    return replace(network, levels=[*network.levels[:-1], [top]], priors=priors / priors.sum())
