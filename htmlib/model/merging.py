"""NuPIC's temporal grouping: merge clusters of coincidences pair by pair, then cut the list of merges."""

import heapq

import numpy as np
from scipy.sparse import csr_array

from htmlib.runtime.compiling import kernel

SIZE_PENALTY = 1  # the power of a pair's size that divides its score
EQUALIZING_PENALTY = 10  # so steep that the smallest clusters merge first


@kernel
def _sum_links(cluster: int, neighbours: np.ndarray, links: np.ndarray, owners: np.ndarray, sums: np.ndarray) -> int:
    """Rewrite a cluster's links in place, one for each other cluster that they now lead to, and give their number.

    `sums` is scratch space, all zero before and after. Plain twin: `np.bincount(owners[neighbours], links)`.
    """
    count = 0
    for entry in range(len(neighbours)):
        owner = np.uintp(owners[np.uintp(neighbours[entry])])
        neighbours[np.uintp(count)] = owner  # kept only if new: always writing is faster than a branch
        is_new = (sums[owner] == 0) & (owner != np.uintp(cluster))
        if is_new:
            count += 1
        sums[owner] += links[entry]
    sums[cluster] = 0
    for entry in range(count):
        owner = np.uintp(neighbours[entry])
        links[entry] = sums[owner]
        sums[owner] = 0
    return count


@kernel
def _best_partner(
    cluster: int, neighbours: np.ndarray, links: np.ndarray, row_sums: np.ndarray, sizes: np.ndarray, penalty: int
) -> tuple[int, float, float]:
    """The neighbour that scores best with a cluster (the lowest in a tie, -1 if none), the score and their link.

    Plain twin: `plain.groups.nupic`.
    """
    partner = -1
    best_score = 0.0
    best_link = 0.0
    for entry in range(len(neighbours)):
        neighbour = np.uintp(neighbours[entry])
        size = sizes[cluster] + sizes[neighbour]
        size_cost = size if penalty == 1 else size**penalty  # a power is slow
        score = links[entry] / ((row_sums[cluster] + row_sums[neighbour]) * size_cost)
        if score > best_score or (score == best_score and neighbours[entry] < partner):
            partner = neighbours[entry]
            best_score = score
            best_link = links[entry]
    return partner, best_score, best_link


@kernel
def _merge_linked(starts: np.ndarray, columns: np.ndarray, values: np.ndarray, penalty: int) -> tuple:
    """Merge the best pair of a CSR matrix's clusters until no link is left. Give the merges and the clusters' sizes.

    Each cluster offers its best pair on a heap. An offer whose partner has since changed still bounds the
    cluster's other pairs, so it is renewed only when it comes to the top. Plain twin: `plain.groups.nupic`.
    """
    count = len(starts) - 1
    neighbours = [columns[starts[row] : starts[row + 1]] for row in range(count)]
    links = [values[starts[row] : starts[row + 1]] for row in range(count)]
    row_sums = np.zeros(count)
    sizes = np.zeros(count)
    for row in range(count):
        row_sums[row] = links[row].sum()
        sizes[row] = 1
    owners = np.arange(count, dtype=np.int32)  # each coincidence's cluster
    scratch = np.zeros(count)
    merges = np.empty((count, 2), np.int32)
    n_merges = 0  # also the clock that dates changes and offers
    changed_at = np.zeros(count, np.int64)
    never = -1
    offers = [(-np.inf, row, row, row, never, 0.0) for row in range(count)]  # blank, so each is renewed first
    while offers:
        _, lower, higher, cluster, offered_at, link = heapq.heappop(offers)
        if offered_at != never and changed_at[cluster] > offered_at:
            continue  # the cluster has a newer offer, or is gone
        if changed_at[lower] <= offered_at and changed_at[higher] <= offered_at:
            merges[n_merges, 0] = lower
            merges[n_merges, 1] = higher
            n_merges += 1
            changed_at[lower] = changed_at[higher] = n_merges
            row_sums[lower] += row_sums[higher] - link
            sizes[lower] += sizes[higher]
            sizes[higher] = 0
            for coincidence in range(count):
                owners[coincidence] = lower if owners[coincidence] == higher else owners[coincidence]
            neighbours[lower] = np.concatenate((neighbours[lower], neighbours[higher]))
            links[lower] = np.concatenate((links[lower], links[higher]))
            cluster = lower

        n_links = _sum_links(cluster, neighbours[cluster], links[cluster], owners, scratch)
        neighbours[cluster] = neighbours[cluster][:n_links]
        links[cluster] = links[cluster][:n_links]
        partner, score, link = _best_partner(cluster, neighbours[cluster], links[cluster], row_sums, sizes, penalty)
        if partner >= 0:
            heapq.heappush(offers, (-score, min(cluster, partner), max(cluster, partner), cluster, n_merges, link))
    return merges[:n_merges], sizes


def _merge_smallest(sizes: np.ndarray) -> np.ndarray:
    """The merges that leave one cluster, always of the two smallest. A size of 0 marks a cluster that is gone."""
    heap = sorted((sizes[cluster], cluster) for cluster in np.flatnonzero(sizes))
    merges = []
    while len(heap) > 1:
        size, cluster = heapq.heappop(heap)
        partner_size, partner = heapq.heappop(heap)
        lower, higher = sorted((cluster, partner))
        merges.append((lower, higher))
        heapq.heappush(heap, (size + partner_size, lower))
    return np.array(merges, np.int32).reshape(-1, 2)


def merge_order(transitions: csr_array, equalize: bool = False) -> np.ndarray:
    """All merges, first to last, as pairs (a, b): cluster b joins cluster a, named by their lowest members.

    The next pair has the largest `link / ((r_a + r_b) * (n_a + n_b) ** penalty)`, for row sums r and
    sizes n; `equalize` raises the penalty from 1 to 10. With no link left, the two smallest merge.
    """
    starts = transitions.indptr.astype(np.int64)
    columns = transitions.indices.astype(np.int32)
    penalty = EQUALIZING_PENALTY if equalize else SIZE_PENALTY
    linked, sizes = _merge_linked(starts, columns, transitions.data.astype(float), penalty)
    return np.concatenate([linked, _merge_smallest(sizes)])


@kernel
def cut(merges: np.ndarray, n_groups: int) -> np.ndarray:
    """Each coincidence's group once the merges have left at most `n_groups`. Plain twin: `plain.groups.nupic`."""
    count = len(merges) + 1
    joined = np.arange(count)  # the lower cluster that each one joined, or else itself
    for step in range(count - n_groups):
        joined[merges[step, 1]] = merges[step, 0]
    groups = np.empty(count, np.int32)
    next_group = 0
    for coincidence in range(count):
        if joined[coincidence] == coincidence:
            groups[coincidence] = next_group
            next_group += 1
        else:
            groups[coincidence] = groups[joined[coincidence]]
    return groups


@kernel
def safe_count(merges: np.ndarray, fewest: int) -> int:
    """`fewest` groups, or more if a merge on the way there would put over a third of the coincidences in one.

    Rare coincidences merge last. Where they outnumber the groups asked for, all the others end up in one.
    Plain twin: `np.bincount(cut(merges, count)).max()` for each count.
    """
    count = len(merges) + 1
    a_third = count // 3
    sizes = np.ones(count, np.int64)
    for step in range(count - fewest):
        lower = merges[step, 0]
        higher = merges[step, 1]
        sizes[lower] += sizes[higher]
        if sizes[lower] > a_third:
            return count - step
    return fewest
