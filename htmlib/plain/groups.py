"""Temporal groups: merged as NuPIC does, or grown from seeds as George and MaxStab do; then crisp or fuzzy."""

from itertools import combinations

import numpy as np

FREE = -1  # the group of a coincidence that has none yet


def nupic(links: np.ndarray, n_groups: int, penalty: int = 1) -> np.ndarray:
    """Merge the two clusters with the strongest link for their size, until `n_groups` are left."""
    members = {index: [index] for index in range(len(links))}
    row_sums = dict(enumerate(links.sum(1)))

    def link(a: int, b: int) -> float:
        return links[np.ix_(members[a], members[b])].sum()

    def score(pair: tuple[int, int]) -> float:
        a, b = pair
        size = float(len(members[a]) + len(members[b]))
        return link(a, b) / ((row_sums[a] + row_sums[b]) * size**penalty)

    while len(members) > n_groups:
        linked = [pair for pair in combinations(members, 2) if link(*pair) > 0]
        if linked:
            a, b = max(linked, key=score)
        else:  # the two smallest merge
            by_size = sorted(members, key=lambda cluster: len(members[cluster]))
            a, b = sorted(by_size[:2])
        row_sums[a] += row_sums[b] - link(a, b)
        members[a] += members.pop(b)

    groups = np.empty(len(links), int)
    for number, group in enumerate(members.values()):
        groups[group] = number
    return groups


def flows(links: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The chance of being at coincidence i, and of leaving it for j."""
    between = links - np.diag(np.diag(links))
    departures = np.maximum(between.sum(1, keepdims=True), 1)
    return shares[:, None] * (between / departures)


def seeds(flow: np.ndarray) -> np.ndarray:
    """The coincidences in falling order of the flow that arrives at them."""
    inflow = flow.sum(0)
    return np.argsort(-inflow, kind="stable")


def george(flow: np.ndarray, size: int, neighbours: int = 3) -> np.ndarray:
    """Grow a group from each seed: every member brings in its likeliest free successors."""
    groups = np.full(len(flow), FREE)
    for seed in seeds(flow):
        if groups[seed] != FREE:
            continue
        group = [seed]
        groups[seed] = seed
        for member in group:  # which grows, so newcomers get their turn
            successors = [other for other in np.argsort(-flow[member]) if flow[member, other] > 0]
            free = [other for other in successors if groups[other] == FREE]
            room = size - len(group)
            joining = free[: min(neighbours, room)]
            groups[joining] = seed
            group += joining
    return groups


def stability(group: list[int], flow: np.ndarray, shares: np.ndarray) -> float:
    """The chance that a step from inside a group stays inside it."""
    return flow[np.ix_(group, group)].sum() / shares[group].sum()


def maxstab(flow: np.ndarray, shares: np.ndarray, size: int) -> np.ndarray:
    """Grow a group from each seed: add the coincidence that makes it most stable, for as long as one helps."""
    groups = np.full(len(flow), FREE)
    for seed in seeds(flow):
        if groups[seed] != FREE:
            continue
        group = [seed]
        groups[seed] = seed
        while len(group) < size:
            enlarged = [[*group, other] for other in np.flatnonzero(groups == FREE)]
            best = max([group, *enlarged], key=lambda choice: stability(choice, flow, shares))
            if best == group:
                break
            group = best
            groups[group] = seed
    return groups


def join_small(groups: np.ndarray, flow: np.ndarray, smallest: int = 3) -> np.ndarray:
    """A group of under `smallest` joins the large one that it exchanges most flow with. Numbers them from 0."""
    names, sizes = np.unique(groups, return_counts=True)
    large = names[sizes >= smallest]
    both_ways = flow + flow.T
    joined = groups.copy()
    for small in names[sizes < smallest]:
        exchange = both_ways[groups == small].sum(0)
        pulls = [exchange[groups == name].sum() for name in large]
        if any(pulls):
            joined[groups == small] = large[np.argmax(pulls)]
    _, numbered = np.unique(joined, return_inverse=True)
    return numbered


def strongest(matrix: np.ndarray, share: float) -> np.ndarray:
    """Keep, in each row, the largest entries until they hold `share` of its positive mass."""
    kept = np.zeros_like(matrix)
    for row, values in enumerate(matrix.clip(0)):
        for column in np.argsort(-values):
            if kept[row].sum() < share * values.sum():
                kept[row, column] = values[column]
    return kept


def crisp_table(shares: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """P(c | g) when each coincidence is in one group."""
    is_member = groups[:, None] == np.unique(groups)
    table = shares[:, None] * is_member
    return table / table.sum(0)


def fuzzy_table(
    flow: np.ndarray, shares: np.ndarray, groups: np.ndarray, loyalty: float = 0.3, share: float = 0.9
) -> np.ndarray:
    """P(c | g) when a coincidence also belongs to the groups that it often follows."""
    is_member = groups[:, None] == np.unique(groups)
    from_each_group = flow.T @ is_member
    for_own_group = loyalty * shares[:, None] * is_member
    table = strongest(from_each_group + for_own_group, share)
    is_deserted = table.sum(0) == 0  # such a group keeps its crisp members
    table[:, is_deserted] = crisp_table(shares, groups)[:, is_deserted]
    return table / table.sum(0)
