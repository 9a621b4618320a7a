"""Temporal groups grown from seeds: George's method and MaxStab, crisp or fuzzy.

The report that specifies MaxStab and fuzzy grouping was not to be had; these are reconstructions.
"""

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, vstack

from htmlib.model.tables import group_table, keep_strongest, normalise
from htmlib.runtime.compiling import kernel
from htmlib.runtime.threads import blocks

NEIGHBOURS = 3  # that each member brings into one of George's groups
SMALLEST = 3  # smaller groups join their best-linked group
LOYALTY = 0.3  # what a fuzzy coincidence adds for its own group
FUZZY_SHARE = 0.9


def flows(transitions: csr_array, shares: np.ndarray) -> csr_array:
    """P(c_i) T[i, j], where T is the transition counts without their diagonal and with rows that sum to 1."""
    between = transitions - diags_array(transitions.diagonal())
    return csr_array(diags_array(shares / np.maximum(between.sum(1), 1)) @ between).sorted_indices()


@kernel
def _george(
    seeds: np.ndarray, starts: np.ndarray, others: np.ndarray, flow: np.ndarray, size: int, neighbours: int
) -> np.ndarray:
    """Plain twin: `plain.groups.george`."""
    groups, members = np.full(len(seeds), -1, np.int32), np.empty(size, np.int64)
    for seed in seeds:
        if groups[seed] >= 0:
            continue
        groups[seed], members[0], count, turn = seed, seed, 1, 0
        while turn < count:
            for _ in range(min(neighbours, size - count)):
                best = -1
                for k in range(starts[members[turn]], starts[members[turn] + 1]):
                    if groups[others[k]] < 0 and (best < 0 or flow[k] > flow[best]):
                        best = k
                if best >= 0:
                    groups[others[best]], members[count] = seed, others[best]
                    count += 1
            turn += 1
    return groups


@kernel
def _maxstab(
    seeds: np.ndarray, starts: np.ndarray, others: np.ndarray, both_ways: np.ndarray, shares: np.ndarray, size: int
) -> np.ndarray:
    """Plain twin: `plain.groups.maxstab`."""
    groups = np.full(len(seeds), -1, np.int32)
    pull, linked = np.zeros(len(seeds)), np.empty(len(seeds), np.int64)
    for seed in seeds:
        new, inside, mass, count = (seed if groups[seed] < 0 else -1), 0.0, 0.0, 0
        for _ in range(size):
            if new < 0:
                break
            groups[new], inside, mass = seed, inside + float(pull[new]), mass + float(shares[new])
            for k in range(starts[new], starts[new + 1]):
                if groups[others[k]] < 0:
                    if pull[others[k]] == 0:
                        linked[count] = others[k]
                        count += 1
                    pull[others[k]] += both_ways[k]
            new, best = -1, inside / mass
            for other in linked[:count]:
                stability = float((inside + pull[other]) / (mass + shares[other]))
                if groups[other] < 0 and stability > best:
                    new, best = other, stability
        for other in linked[:count]:
            pull[other] = 0
    return groups


def _membership(groups: np.ndarray) -> csr_array:
    return csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))


def _join_small(groups: np.ndarray, links: csr_array, smallest: int) -> np.ndarray:
    """Each group of under `smallest` members joins the large group that it is best linked with, if there is one."""
    is_large = np.bincount(groups) >= smallest
    between = _membership(groups).T @ links @ _membership(groups)
    to_large = csr_array(between @ diags_array(is_large * 1.0))
    joins = ~is_large & (to_large.sum(1) > 0)
    target = np.where(joins, to_large.argmax(axis=1), np.arange(len(is_large)))
    return target[groups]


def numbered(groups: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 with no gaps."""
    return np.unique(groups, return_inverse=True)[1].astype(np.int32)


def grow_groups(flow: csr_array, shares: np.ndarray, method: str, size: int) -> np.ndarray:
    """Each coincidence's group, grown to at most `size` by "george" or "maxstab" before small ones join."""
    seeds = np.argsort(-flow.sum(0), kind="stable")
    links = csr_array(flow + flow.T).sorted_indices()
    if method == "george":
        grown = _george(seeds, flow.indptr, flow.indices, flow.data, size, NEIGHBOURS)
    elif method == "maxstab":
        grown = _maxstab(seeds, links.indptr, links.indices, links.data, shares, size)
    else:
        raise ValueError(f"There is no grouping method {method!r}; choose from george, maxstab.")
    return numbered(_join_small(numbered(grown), links, min(SMALLEST, size)))


def fuzzy_table(flow: csr_array, shares: np.ndarray, groups: np.ndarray) -> coo_array:
    """P(c | g) when a coincidence also belongs to the groups that it often follows."""
    own = LOYALTY * diags_array(shares) @ _membership(groups)
    affinity = csr_array(flow.T @ _membership(groups) + own, dtype=np.float32)
    kept = vstack([keep_strongest(affinity[rows].toarray(), FUZZY_SHARE) for rows in blocks(len(groups), 512)])
    deserted = diags_array((kept.sum(0) == 0) * 1.0)
    return normalise(coo_array(kept + group_table(groups, shares) @ deserted, dtype=np.float32))
