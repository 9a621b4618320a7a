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
FUZZY_SHARE = 0.9  # of a coincidence's affinity, which the groups that it belongs to must hold
BLOCK = 512  # coincidences whose affinities are held as a dense array at a time


def flows(transitions: csr_array, shares: np.ndarray) -> csr_array:
    """P(c_i) T[i, j], where T is the transition counts without their diagonal and with rows that sum to 1."""
    between = transitions - diags_array(transitions.diagonal())
    departures = np.maximum(between.sum(1), 1)
    return csr_array(diags_array(shares / departures) @ between).sorted_indices()


@kernel
def _george(
    seeds: np.ndarray, starts: np.ndarray, targets: np.ndarray, flow: np.ndarray, size: int, neighbours: int
) -> np.ndarray:
    """Grow a group from each free seed: each member in turn brings in the free `neighbours` that it flows to most.

    `starts`, `targets` and `flow` are a CSR matrix. A group is named by its seed. Plain twin: `plain.groups.george`.
    """
    free = -1
    groups = np.full(len(seeds), free, np.int32)
    members = np.empty(size, np.int64)
    for seed in seeds:
        if groups[seed] != free:
            continue
        groups[seed] = seed
        members[0] = seed
        n_members = 1
        turn = 0
        while turn < n_members:
            member = members[turn]
            for _ in range(min(neighbours, size - n_members)):
                strongest = -1
                for link in range(starts[member], starts[member + 1]):
                    if groups[targets[link]] == free and (strongest < 0 or flow[link] > flow[strongest]):
                        strongest = link
                if strongest >= 0:
                    groups[targets[strongest]] = seed
                    members[n_members] = targets[strongest]
                    n_members += 1
            turn += 1
    return groups


@kernel
def _maxstab(
    seeds: np.ndarray, starts: np.ndarray, targets: np.ndarray, both_ways: np.ndarray, shares: np.ndarray, size: int
) -> np.ndarray:
    """Grow a group from each free seed, by the free coincidence that raises its stability most, while one does.

    Stability is the flow inside a group over its share of the frames. `starts`, `targets` and `both_ways` are the
    CSR matrix of the flow plus its transpose. A group is named by its seed. Plain twin: `plain.groups.maxstab`.
    """
    free = -1
    groups = np.full(len(seeds), free, np.int32)
    pull = np.zeros(len(seeds))  # the flow between each free coincidence and the growing group
    candidates = np.empty(len(seeds), np.int64)  # those with any pull
    for seed in seeds:
        if groups[seed] != free:
            continue
        newcomer = seed
        inner_flow = 0.0
        group_share = 0.0
        n_candidates = 0
        for _ in range(size):
            groups[newcomer] = seed
            inner_flow += float(pull[newcomer])
            group_share += float(shares[newcomer])
            for link in range(starts[newcomer], starts[newcomer + 1]):
                target = targets[link]
                if groups[target] == free:
                    if pull[target] == 0:
                        candidates[n_candidates] = target
                        n_candidates += 1
                    pull[target] += both_ways[link]

            newcomer = -1
            best_stability = inner_flow / group_share
            for candidate in candidates[:n_candidates]:
                stability = float(inner_flow + pull[candidate]) / (group_share + float(shares[candidate]))
                if groups[candidate] == free and stability > best_stability:
                    newcomer = candidate
                    best_stability = stability
            if newcomer < 0:
                break
        for candidate in candidates[:n_candidates]:
            pull[candidate] = 0
    return groups


def _membership(groups: np.ndarray) -> csr_array:
    """A row for each coincidence, with a 1 in its group's column."""
    coincidences = np.arange(len(groups))
    return csr_array((np.ones(len(groups)), (coincidences, groups)))


def _join_small(groups: np.ndarray, links: csr_array, smallest: int) -> np.ndarray:
    """Each group of under `smallest` members joins the large group that it is best linked with, if there is one."""
    is_large = np.bincount(groups) >= smallest
    membership = _membership(groups)
    between = membership.T @ links @ membership
    to_large = csr_array(between @ diags_array(is_large.astype(float)))
    joins = ~is_large & (to_large.sum(1) > 0)
    destination = np.where(joins, to_large.argmax(axis=1), np.arange(len(is_large)))
    return destination[groups]


def numbered(groups: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 with no gaps."""
    return np.unique(groups, return_inverse=True)[1].astype(np.int32)


def grow_groups(flow: csr_array, shares: np.ndarray, method: str, size: int) -> np.ndarray:
    """Each coincidence's group, grown to at most `size` by "george" or "maxstab" before small ones join."""
    inflow = flow.sum(0)
    seeds = np.argsort(-inflow, kind="stable")
    links = csr_array(flow + flow.T).sorted_indices()
    if method == "george":
        grown = _george(seeds, flow.indptr, flow.indices, flow.data, size, NEIGHBOURS)
    elif method == "maxstab":
        grown = _maxstab(seeds, links.indptr, links.indices, links.data, shares, size)
    else:
        raise ValueError(f"There is no grouping method {method!r}; choose from george, maxstab.")
    joined = _join_small(numbered(grown), links, min(SMALLEST, size))
    return numbered(joined)


def fuzzy_table(flow: csr_array, shares: np.ndarray, groups: np.ndarray) -> coo_array:
    """P(c | g) when a coincidence also belongs to the groups that it often follows.

    A group that every coincidence deserts keeps its crisp members.
    """
    membership = _membership(groups)
    loyalty = LOYALTY * diags_array(shares) @ membership
    affinity = csr_array(flow.T @ membership + loyalty, dtype=np.float32)
    kept = vstack([keep_strongest(affinity[rows].toarray(), FUZZY_SHARE) for rows in blocks(len(groups), BLOCK)])
    is_deserted = kept.sum(0) == 0
    crisp = group_table(groups, shares) @ diags_array(is_deserted.astype(float))
    return normalise(coo_array(kept + crisp, dtype=np.float32))
