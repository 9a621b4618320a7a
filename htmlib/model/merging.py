"""NuPIC's temporal grouping: merge clusters of coincidences pair by pair, then cut the list of merges."""

import heapq

import numpy as np
from scipy.sparse import csr_array

from htmlib.runtime.compiling import kernel


@kernel
def _best_partner(
    me: int, others: np.ndarray, links: np.ndarray, owner: np.ndarray, clusters: np.ndarray, penalty: int
) -> tuple[int, float, int, float]:
    """Add up a cluster's links by their present owners, in place; give their count and the best one.

    Plain twin: `plain.groups.nupic`.
    """
    total, size, summed = clusters[0], clusters[1], clusters[2]
    count = 0
    for k in range(len(others)):
        other = np.uintp(owner[np.uintp(others[k])])
        others[np.uintp(count)] = other
        count += (summed[other] == 0) & (other != np.uintp(me))
        summed[other] += links[k]
    summed[me] = 0
    best, partner, link = 0.0, -1, 0.0
    for k in range(count):
        other = np.uintp(others[k])
        links[k], summed[other] = summed[other], 0
        members = size[me] + size[other]
        score = links[k] / ((total[me] + total[other]) * (members if penalty == 1 else members**penalty))
        if score > best or (score == best and others[k] < partner):
            best, partner, link = score, others[k], links[k]
    return count, best, partner, link


@kernel
def _merge_linked(starts: np.ndarray, columns: np.ndarray, values: np.ndarray, penalty: int) -> tuple:
    """Plain twin: `plain.groups.nupic`."""
    # Each cluster keeps its best pair on a heap. An entry whose partner has since changed still bounds
    # its owner's other pairs, so it is looked at again only when it comes to the top.
    n = len(starts) - 1
    others = [columns[starts[i] : starts[i + 1]] for i in range(n)]
    links = [values[starts[i] : starts[i + 1]] for i in range(n)]
    clusters = np.zeros((3, n))
    total, size = clusters[0], clusters[1]
    for i in range(n):
        total[i], size[i] = links[i].sum(), 1
    owner, changed = np.arange(n, dtype=np.int32), np.zeros(n, np.int64)
    merges, done = np.empty((n, 2), np.int32), 0
    heap = [(-np.inf, i, i, i, -1, 0.0) for i in range(n)]
    while heap:
        _, a, b, me, when, link = heapq.heappop(heap)
        if when >= 0 and changed[me] > when:
            continue
        if changed[a] <= when and changed[b] <= when:
            merges[done, 0], merges[done, 1] = a, b
            done += 1
            changed[a] = changed[b] = done
            total[a] += total[b] - link
            size[a], size[b] = size[a] + size[b], 0
            for i in range(n):
                owner[i] = a if owner[i] == b else owner[i]
            others[a], links[a] = np.concatenate((others[a], others[b])), np.concatenate((links[a], links[b]))
            me = a
        count, score, partner, link = _best_partner(me, others[me], links[me], owner, clusters, penalty)
        others[me], links[me] = others[me][:count], links[me][:count]
        if partner >= 0:
            heapq.heappush(heap, (-score, min(me, partner), max(me, partner), me, done, link))
    return merges[:done], size


def merge_order(transitions: csr_array, equalize: bool = False) -> np.ndarray:
    """All merges, first to last, as pairs (a, b): cluster b joins cluster a, named by their lowest members.

    The next pair has the largest `link / ((r_a + r_b) * (n_a + n_b) ** penalty)`, for row sums r and
    sizes n; `equalize` raises the penalty from 1 to 10. With no link left, the two smallest merge.
    """
    starts, columns = transitions.indptr.astype(np.int64), transitions.indices.astype(np.int32)
    linked, sizes = _merge_linked(starts, columns, transitions.data.astype(float), 10 if equalize else 1)
    left = sorted((sizes[cluster], cluster) for cluster in np.flatnonzero(sizes))
    unlinked = []
    while len(left) > 1:
        (size_a, a), (size_b, b) = heapq.heappop(left), heapq.heappop(left)
        unlinked.append(sorted((a, b)))
        heapq.heappush(left, (size_a + size_b, min(a, b)))
    return np.concatenate([linked, np.array(unlinked, np.int32).reshape(-1, 2)])


@kernel
def cut(merges: np.ndarray, n_groups: int) -> np.ndarray:
    """Each coincidence's group once the merges have left at most `n_groups`. Plain twin: `plain.groups.nupic`."""
    count = len(merges) + 1
    joined = np.arange(count)
    for k in range(count - n_groups):
        joined[merges[k, 1]] = merges[k, 0]
    groups, found = np.empty(count, np.int32), 0
    for i in range(count):
        groups[i] = found if joined[i] == i else groups[joined[i]]
        found += joined[i] == i
    return groups


@kernel
def safe_count(merges: np.ndarray, fewest: int) -> int:
    """`fewest` groups, or more if a merge on the way there would put a third of the coincidences in one.

    Rare coincidences merge last. Where they outnumber the groups asked for, all the others end up in one.
    Plain twin: `np.bincount(cut(merges, count)).max()` for each count.
    """
    sizes = np.ones(len(merges) + 1, np.int64)
    for k in range(len(sizes) - fewest):
        sizes[merges[k, 0]] += sizes[merges[k, 1]]
        if 3 * sizes[merges[k, 0]] > len(sizes):
            return len(sizes) - k
    return fewest
