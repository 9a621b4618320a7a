"""Spreading a few labels through unlabelled clips, by their constancy: a clip shows one thing throughout.

Clips that run into one another join into a track. A track that runs through a labelled image takes its label, and
the others take what the network reads in them as a whole.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.special import softmax
from sklearn.metrics.pairwise import euclidean_distances

from htmlib.imaging import some
from htmlib.model.hsr import SHARD
from htmlib.model.messages import feed_forward, posterior
from htmlib.model.network import Network, Purpose, stacked
from htmlib.runtime.threads import blocks, thread_map

NONE = -1  # the class of a track that has none yet
REACH = 1.5  # steps of its own film: a frame that is so near another picture runs into it
ANCHORS = 4000  # the most pictures that a frame is compared with, so that time grows in line with the frames
LINKS = 3  # the most other clips that one frame may run into


def _views(network: Network, images: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Level 1's messages as logarithms, a row for each image. Half precision is enough to compare them."""
    first = replace(network, levels=network.levels[:1])

    def logs(block: slice) -> np.ndarray:
        logs = [np.log(message) for message in feed_forward(first, images[block], Purpose.READING).traces[0].messages]
        return stacked([each - each.mean(0) for each in logs]).T.astype(np.float16, order="C")

    return np.concatenate(thread_map(logs, blocks(len(images), SHARD), n_jobs, "watching"))


def _links(views: np.ndarray, owners: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Rows of two owners and their distance, wherever a frame of the one runs into an anchor of the other."""
    steps = np.array([np.linalg.norm(np.subtract(*pair, dtype=np.float32)) for pair in pairwise(views)])
    steps *= np.diff(owners) == 0
    strides = np.maximum(np.r_[0, steps], np.r_[steps, 0])
    found, anchor_views = [], views[anchors].astype(np.float32)
    for block in blocks(len(views), 512):
        gaps = euclidean_distances(views[block].astype(np.float32), anchor_views)
        gaps[owners[block, None] == owners[anchors]] = np.inf
        for _ in range(LINKS):
            nearest, gap = anchors[gaps.argmin(1)], gaps.min(1)
            is_near = gap <= REACH * np.maximum(strides[block], strides[nearest])
            found.append(np.c_[owners[block], owners[nearest], gap][is_near])
            gaps[owners[nearest, None] == owners[anchors]] = np.inf
    return np.concatenate(found)


def find_tracks(
    network: Network, images: np.ndarray, clips: Sequence[np.ndarray], n_jobs: int | None = -1
) -> tuple[np.ndarray, np.ndarray]:
    """The track of each labelled image, and of each clip. Shorter links come first, and no track has two images."""
    lengths = np.r_[np.ones(len(images), int), [len(clip) for clip in clips]]
    count, labelled = len(lengths), np.arange(len(images))
    views, owners = _views(network, np.concatenate([images, *clips]), n_jobs), np.arange(count).repeat(lengths)
    stops = lengths.cumsum()
    ends = np.union1d(stops - lengths, stops - 1)[len(images) :]
    links = np.concatenate([_links(views, owners, some(anchors, ANCHORS)) for anchors in (labelled, ends)])
    pairs, ranks = np.unique(links[links[:, 2].argsort(kind="stable"), :2].astype(int), axis=0, return_index=True)
    # One more node ties the images together, so that no other path of the spanning tree runs between two of them.
    ties = np.c_[labelled, np.full(len(images), count)]
    graph = coo_array((np.r_[ranks + 2.0, np.ones(len(ties))], np.r_[pairs, ties].T), (count + 1, count + 1))
    _, tracks = connected_components(minimum_spanning_tree(graph.tocsr())[:count, :count], directed=False)
    return tracks[: len(images)], tracks[len(images) :]


def read_tracks(network: Network, frames: np.ndarray, tracks: np.ndarray, n_jobs: int | None = -1) -> np.ndarray:
    """The class probabilities of each frame's track: the mean of its frames' posteriors, in logarithms."""
    each = thread_map(lambda block: posterior(network, frames[block]), blocks(len(frames), SHARD), n_jobs)
    sums = np.zeros((tracks.max() + 1, len(network.priors)))
    np.add.at(sums, tracks, np.log(np.concatenate(each)))
    return softmax(sums[tracks] / np.bincount(tracks)[tracks, None], axis=1)


def surest(beliefs: np.ndarray, share: float) -> np.ndarray:
    """Each frame's class if it is likelier than not and among the surest `share` of that class, and else `NONE`."""
    classes, sureness = beliefs.argmax(1), beliefs.max(1)
    for label in np.unique(classes):
        least = max(np.quantile(sureness[classes == label], 1 - share), 0.5)
        classes[(classes == label) & (sureness < least)] = NONE
    return classes
