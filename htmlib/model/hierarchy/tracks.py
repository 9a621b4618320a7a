"""Linking clips, by their constancy: a shot shows one thing throughout.

A film is cut into shots where it jumps. Shots that run into one another join into a track, and a track that runs
through a labelled image takes its label.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from sklearn.metrics.pairwise import euclidean_distances

from htmlib.imaging import some
from htmlib.model.hsr import SHARD
from htmlib.model.messages import feed_forward
from htmlib.model.network import Network, Purpose, stacked
from htmlib.runtime.threads import blocks, thread_map

NONE = -1  # the class of a track that reaches no label
REACH = 1.5  # steps of its own film: a frame that is so near the end of another shot runs into it
THROUGH = 0.8  # the same, for a labelled image
ANCHORS = 4000  # the most pictures that a frame is compared with, so that time grows in line with the frames
JUMP = 1.4  # times the longer of the steps beside it: such a step is a cut
SLIGHT = 0.4  # of the usual distance between any two frames: a shorter step never is
UNRELATED = 0.9  # of the same: a clip whose usual step is longer is a heap of stills
COMPARED = 500  # frames that show that distance
LINKS = 3  # the most other clips that one frame may run into


def _views(network: Network, images: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Level 1's messages as logarithms, a row for each image. Half precision is enough to compare them."""
    first = replace(network, levels=network.levels[:1])

    def logs(block: slice) -> np.ndarray:
        logs = [np.log(message) for message in feed_forward(first, images[block], Purpose.READING).traces[0].messages]
        return stacked([each - each.mean(0) for each in logs]).T.astype(np.float16, order="C")

    return np.concatenate(thread_map(logs, blocks(len(images), SHARD), n_jobs, "watching"))


def _links(views: np.ndarray, owners: np.ndarray, anchors: np.ndarray, reach: float) -> np.ndarray:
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
            own, other = strides[block], strides[nearest]  # a lone image has none
            is_near = gap <= reach * np.where(own * other > 0, np.minimum(own, other), own + other)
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
    kinds = (labelled, THROUGH), (ends, REACH)
    links = np.concatenate([_links(views, owners, some(anchors, ANCHORS), reach) for anchors, reach in kinds])
    pairs, ranks = np.unique(links[links[:, 2].argsort(kind="stable"), :2].astype(int), axis=0, return_index=True)
    # One more node ties the images together, so that no other path of the spanning tree runs between two of them.
    ties = np.c_[labelled, np.full(len(images), count)]
    graph = coo_array((np.r_[ranks + 2.0, np.ones(len(ties))], np.r_[pairs, ties].T), (count + 1, count + 1))
    _, tracks = connected_components(minimum_spanning_tree(graph.tocsr())[:count, :count], directed=False)
    return tracks[: len(images)], tracks[len(images) :]


def named_frames(
    network: Network, images: np.ndarray, classes: np.ndarray, shots: Sequence[np.ndarray], n_jobs: int | None = -1
) -> tuple[np.ndarray, np.ndarray]:
    """The frames of the tracks that run through a labelled image, and their classes."""
    if not shots or not len(images):
        return images[:0], classes[:0]
    of_images, of_shots = find_tracks(network, images, shots, n_jobs)
    names = np.full(max(of_images.max(), of_shots.max()) + 1, NONE)
    names[of_images] = classes
    of_frames = names[of_shots].repeat([len(shot) for shot in shots])
    return np.concatenate(shots)[of_frames != NONE], of_frames[of_frames != NONE]


def _gaps(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """The distance of each image from its partner, by their pixels."""
    pairs = zip(these, those, strict=True)
    return np.array([np.linalg.norm(np.subtract(*pair, dtype=np.float32)) for pair in pairs])


def cut_into_shots(clips: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Cut where a step is far longer than those beside it."""
    if not clips:
        return []
    frames = some(np.concatenate(clips), COMPARED)
    unrelated = np.median(_gaps(frames, np.random.default_rng(0).permutation(frames)))
    shots = []
    for clip in clips:
        steps = _gaps(clip[:-1], clip[1:])
        beside = np.maximum(np.r_[0, steps[:-1]], np.r_[steps[1:], 0])
        is_jump = (steps > JUMP * beside) & (beside > 0) & (steps > SLIGHT * unrelated)
        is_cut = is_jump | (len(steps) > 1 and np.median(steps) > UNRELATED * unrelated)
        shots += np.split(clip, np.flatnonzero(is_cut) + 1)
    return shots
