"""Plain versions of the method, written to read like the papers and not to be fast."""

from itertools import combinations

import numpy as np


def distance(a, b):
    return np.sqrt(np.sum((np.asarray(a, float) - b) ** 2))


def greedy_order(images):
    left, order, last = list(range(len(images))), [], images.mean(0)
    while left:
        order.append(min(left, key=lambda i: ((images[i].astype(float) - last) ** 2).sum()))
        left.remove(order[-1])
        last = images[order[-1]]
    return order


def pool(patches, max_dist):
    kept = []
    for patch in patches:
        if all(np.sum((patch.astype(float) - other) ** 2) > max_dist**2 for other in kept):
            kept.append(patch)
    return np.array(kept)


def winners(patches, coincidences):
    return [int(np.argmin([distance(patch, c) for c in coincidences])) for patch in patches]


def transitions(winners, count, memory, sweeps=None):
    counts = np.zeros((count, count))
    for now in range(len(winners)):
        for gap in range(1, min(memory, now) + 1):
            if sweeps is None or sweeps[now] == sweeps[now - gap]:
                counts[winners[now - gap], winners[now]] += memory - gap + 1
    return counts


def nupic_groups(links, n_groups, penalty=1):
    members, totals = {i: [i] for i in range(len(links))}, dict(enumerate(links.sum(1)))

    def link(pair):
        return links[np.ix_(members[pair[0]], members[pair[1]])].sum()

    def score(pair):
        a, b = pair
        return link(pair) / ((totals[a] + totals[b]) * float(len(members[a]) + len(members[b])) ** penalty)

    while len(members) > n_groups:
        linked = [pair for pair in combinations(members, 2) if link(pair)]
        a, b = max(linked, key=score) if linked else sorted(sorted(members, key=lambda c: len(members[c]))[:2])
        totals[a] += totals[b] - link((a, b))
        members[a] += members.pop(b)
    groups = np.empty(len(links), int)
    for number, group in enumerate(members.values()):
        groups[group] = number
    return groups


def node_sigma(patches, coincidences):
    return np.median([np.median([distance(c, x) for x in patches]) for c in coincidences]) / np.sqrt(np.log(2))


def single_level_scores(train, labels, test, architecture, max_dist, sigma, memory, n_groups, pooling, top_score):
    retina, patch, overlap, grid = map(int, architecture.split("_"))
    order = np.concatenate([np.flatnonzero(labels == c)[greedy_order(train[labels == c])] for c in np.unique(labels)])
    pad = (retina - train.shape[1]) // 2
    images = np.pad(np.concatenate([train[order], test]), [(0, 0), (pad, pad), (pad, pad)])
    beliefs, tuples = [], []
    for row, column in np.ndindex(grid, grid):
        top, left = row * (patch - overlap), column * (patch - overlap)
        patches = images[:, top : top + patch, left : left + patch]
        stored = pool(patches[: len(train)], max_dist)
        won = winners(patches[: len(train)], stored)
        counts = transitions(won, len(stored), memory)
        groups = nupic_groups(counts + counts.T, n_groups)
        each = np.exp(-((np.array([[distance(x, c) for c in stored] for x in patches]) / sigma) ** 2))
        members = [groups == group for group in range(groups.max() + 1)]
        if pooling == "max":
            pooled = np.transpose([each[:, m].max(1) for m in members])
            tuples.append(groups[won])
        else:
            weights = counts.sum(0)
            pooled = np.transpose(
                [np.average(each[:, m], 1, weights[m] if weights[m].any() else None) for m in members]
            )
            tuples.append(pooled[: len(train)].argmax(1))
        beliefs.append(pooled[len(train) :])
    selected = np.array([belief[:, chosen] for belief, chosen in zip(beliefs, tuples, strict=True)])
    scores = selected.sum(0) if top_score == "dot" else np.log(selected).sum(0)
    return np.transpose([scores[:, labels[order] == c].max(1) for c in np.unique(labels)])


def posterior(network, image):
    sent = None
    for depth, level in enumerate(network.levels):
        messages = []
        for node in level:
            for children in node.children:
                if depth == 0:
                    patch = image.ravel()[children]
                    y = np.exp([-(distance(patch, c) ** 2) / network.sigma**2 for c in node.coincidences])
                else:
                    y = np.array(
                        [np.prod([sent[h][g] for h, g in zip(children, c, strict=True)]) for c in node.coincidences]
                    )
                    y = y ** network.powers[depth - 1]
                messages.append(y @ node.dense_table() / y.max())
        sent = messages
    return network.priors * sent[0] / (network.priors @ sent[0])


def maxstab(flow, shares, size):
    def stability(group):
        return flow[np.ix_(group, group)].sum() / shares[group].sum()

    groups = np.full(len(flow), -1)
    for seed in np.argsort(-flow.sum(0), kind="stable"):
        if groups[seed] < 0:
            group, groups[seed] = [seed], seed
            while len(group) < size:
                linked = [k for k in np.flatnonzero(groups < 0) if flow[group, k].any() or flow[k, group].any()]
                best = max(linked, key=lambda k: stability([*group, k]), default=None)
                if best is None or stability([*group, best]) <= stability(group):
                    break
                group.append(best)
                groups[best] = seed
    return groups


def george(flow, size):
    groups = np.full(len(flow), -1)
    for seed in np.argsort(-flow.sum(0), kind="stable"):
        if groups[seed] < 0:
            group, groups[seed] = [seed], seed
            for member in group:
                free = [k for k in np.argsort(-flow[member]) if flow[member, k] and groups[k] < 0]
                joining = free[: min(3, size - len(group))]
                groups[joining] = seed
                group += joining
    return groups


def strongest(matrix, share):
    kept = np.zeros_like(matrix)
    for row, values in zip(kept, matrix.clip(0), strict=True):
        for column in np.argsort(-values):
            if row.sum() < share * values.sum():
                row[column] = values[column]
    return kept


def log_overlap(train, test):
    common = np.minimum(train.max(0), test.max(0)) - np.maximum(train.min(0), test.min(0))
    return np.log(common / np.ptp(test, axis=0)).sum()
