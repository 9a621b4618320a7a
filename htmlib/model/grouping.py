"""Choosing how a node's coincidences fall into temporal groups: by a rule's name, or by a function of your own."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from htmlib.model.growing import flows, grow_groups, numbered
from htmlib.model.merging import cut, merge_order

Rule = Callable[[csr_array], np.ndarray]  # from the transition counts to each coincidence's group


def _merge(transitions: csr_array, shares: np.ndarray, size: int) -> np.ndarray:
    """Groups by NuPIC's merging, cut where they hold about `size` coincidences on average."""
    n_groups = math.ceil(len(shares) / size)
    return cut(merge_order(transitions), n_groups)


def _grow(method: str, transitions: csr_array, shares: np.ndarray, size: int) -> np.ndarray:
    """Groups grown from seeds along the flow of the transitions, by "george" or "maxstab"."""
    return grow_groups(flows(transitions, shares), shares, method, size)


GROUPINGS: dict[str, Callable] = {
    "nupic": _merge,
    "maxstab": partial(_grow, "maxstab"),
    "george": partial(_grow, "george"),
}


def win_shares(winners: np.ndarray, count: int) -> np.ndarray:
    """P(c): the share of the frames that each coincidence wins, and at least one frame's."""
    wins = np.bincount(winners, minlength=count)
    return np.maximum(wins, 1) / len(winners)


def with_count(groups: np.ndarray, transitions: csr_array, count: int) -> np.ndarray:
    """Exactly `count` groups: the smallest joins the one that it meets most often, or the largest is halved."""
    groups = groups.copy()
    while groups.max() + 1 > count:
        smallest = np.bincount(groups).argmin()
        meetings = np.bincount(groups, transitions @ (groups == smallest))
        meetings[smallest] = -1
        groups = numbered(np.where(groups == smallest, meetings.argmax(), groups))
    while groups.max() + 1 < count:
        members = np.flatnonzero(groups == np.bincount(groups).argmax())
        groups[members[1::2]] = groups.max() + 1
    return groups


def find_groups(rule: str | Rule, transitions: csr_array, shares: np.ndarray, size: int) -> np.ndarray:
    """The group of each coincidence, numbered from 0. A named rule aims at groups of `size`."""
    if isinstance(rule, str):
        return GROUPINGS[rule](transitions, shares, size)
    groups = np.asarray(rule(transitions.copy()))
    if groups.shape != shares.shape:
        raise ValueError(
            f"A grouping rule must give one group for each of the {len(shares)} coincidences; got shape {groups.shape}."
        )
    are_numbers = groups.dtype.kind in "biuf"  # booleans, integers or floats
    if not are_numbers or np.any(groups % 1 != 0) or groups.min() < 0:
        raise ValueError("A grouping rule must give whole numbers from 0 up, so that every coincidence has a group.")
    return numbered(groups)
