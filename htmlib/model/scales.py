"""Estimating maxDist by box counting and sigma by entropy (Štolc & Bajla, §5.3 and §5.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from htmlib.model.spatial import distinct_rows, lift
from htmlib.runtime.compiling import kernel
from htmlib.runtime.threads import blocks, thread_map

N_SCALES = 50  # at most 63, because a patch's scales are the bits of one integer
TANGENT_POINTS = 5  # neighbouring scales that a tangent is fitted to
MAX_FRAMES = 10_000  # both estimates compare all pairs, so longer movies are thinned evenly
BLOCK = 64  # rows of distances that are held at a time


def node_patches(frames: np.ndarray, fields: Sequence[np.ndarray], most: int = MAX_FRAMES) -> list[np.ndarray]:
    """Each node's distinct patches, from up to `most` evenly spaced frames."""
    chosen = np.linspace(0, len(frames) - 1, min(len(frames), most)).round().astype(int)
    pixels = frames[chosen].reshape(len(chosen), -1)
    return [distinct_rows(pixels.take(field, axis=1))[0] for field in fields]


def _distance_range(patches: np.ndarray) -> tuple[float, float]:
    """The smallest and the largest distance between two of the patches."""
    seen = lift(patches)
    stored = lift(patches, stored=True)
    smallest = np.inf
    largest = 0.0
    for block in blocks(len(patches), BLOCK):
        squared = stored[block] @ seen[block.start :].T
        largest = max(largest, float(squared.max()))
        np.fill_diagonal(squared, np.inf)  # a patch's distance to itself does not count
        smallest = min(smallest, float(squared.min()))
    return smallest**0.5, largest**0.5


@kernel
def _cover(distances: np.ndarray, limits: np.ndarray, uncovered: np.ndarray, counts: np.ndarray) -> None:
    """Pool a block of patches at every scale at once, and add those that are stored to each scale's count.

    Bit s of `uncovered[patch]` says that no patch stored at scale s is yet within `limits[s]` of it. A patch is
    stored at just those scales, and then covers later ones. Plain twin: `plain.nodes.count_boxes`.
    """
    for patch in range(len(distances)):
        stored_at = uncovered[patch]
        widest = -1
        for scale in range(len(limits)):
            if (stored_at >> scale) & 1:
                counts[scale] += 1
                widest = scale
        if widest < 0:
            continue
        distance_to = distances[patch]
        reach = limits[widest]
        for later in range(patch + 1, len(uncovered)):
            distance = distance_to[np.uintp(later)]
            if distance <= reach:
                narrowest = widest
                while narrowest > 0 and distance <= limits[narrowest - 1]:
                    narrowest -= 1
                covered_at = (stored_at >> narrowest) << narrowest  # without the bits of narrower scales
                uncovered[later] &= ~covered_at


def count_boxes(patches: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """How many coincidences spatial pooling keeps at each of up to 63 rising scales, in one pass."""
    seen = lift(patches)
    stored = lift(patches, stored=True)
    every_scale = ~0  # all bits set
    uncovered = np.full(len(patches), every_scale, np.int64)
    counts = np.zeros(len(scales), np.int64)
    for block in blocks(len(patches), BLOCK):
        squared = stored[block] @ seen[block.start :].T
        _cover(squared, scales**2, uncovered[block.start :], counts)
    return counts


@dataclass(frozen=True)
class BoxCount:
    """The mean number of coincidences in a node against maxDist."""

    scales: np.ndarray
    counts: np.ndarray

    def steepest(self) -> tuple[float, float]:
        """Slope and intercept of the steepest tangent, in log-log."""
        log_scales = sliding_window_view(np.log(self.scales), TANGENT_POINTS)
        log_counts = sliding_window_view(np.log(self.counts), TANGENT_POINTS)
        tangents = [tuple(np.polyfit(x, y, 1)) for x, y in zip(log_scales, log_counts, strict=True)]
        return min(tangents)  # the curve falls, so the steepest slope is the lowest

    def scale_for(self, count: int) -> float:
        """The maxDist that gives about `count` coincidences."""
        rising = -np.log(self.counts)  # np.interp needs a rising curve
        return float(np.interp(-np.log(count), rising, self.scales))

    def turning_point(self) -> float:
        """Where the steepest tangent meets the flat one at the smallest scale: the estimate of maxDist."""
        if self.counts[0] == self.counts[-1]:
            return float(self.scales[0]) / 2  # too few patches for a curve, so keep them all
        slope, intercept = self.steepest()
        plateau = np.log(self.counts[0])
        return float(np.exp((plateau - intercept) / slope))


def box_count(patches: Sequence[np.ndarray], n_jobs: int | None = -1) -> BoxCount:
    """Count boxes in each node's distinct patches, from the smallest distance to the largest."""
    lows, highs = zip(*thread_map(_distance_range, patches, n_jobs, "distances"), strict=True)
    low = min(lows)
    high = max(highs)
    if high == 0:  # no node saw two patches
        low = high = 1.0
    scales = np.geomspace(low, high, N_SCALES)
    counts = thread_map(lambda seen: count_boxes(seen, scales), patches, n_jobs, "box counting")
    return BoxCount(scales, np.mean(counts, axis=0))


def _median_distances(squared: np.ndarray) -> np.ndarray:
    """The median distance in each row of squared distances. It reorders the rows, and takes only two roots of each."""
    count = squared.shape[1]
    middle = count // 2
    squared.partition(middle, axis=1)
    upper = squared[:, middle]
    lower = upper if count % 2 == 1 else squared[:, :middle].max(1)
    return (np.sqrt(lower, dtype=float) + np.sqrt(upper, dtype=float)) / 2


def node_sigma(patches: np.ndarray, coincidences: np.ndarray) -> float:
    """The sigma that gives the typical coincidence a median belief of one half over the patches."""
    seen = lift(patches)
    stored = lift(coincidences, stored=True)
    medians = [_median_distances(stored[block] @ seen.T) for block in blocks(len(coincidences), BLOCK)]
    typical = np.median(np.concatenate(medians))
    return float(typical / np.sqrt(np.log(2)))  # solves exp(-typical² / sigma²) = 1/2


def estimate_sigma(patches: Sequence[np.ndarray], coincidences: Sequence[np.ndarray], n_jobs: int | None = -1) -> float:
    """The nodes' sigmas, weighted by their numbers of coincidences; 1 if no node saw two patches."""
    pairs = list(zip(patches, coincidences, strict=True))
    sigmas = thread_map(lambda pair: node_sigma(*pair), pairs, n_jobs, "sigma")
    sigma = float(np.average(sigmas, weights=[len(stored) for stored in coincidences]))
    return 1.0 if sigma == 0 else sigma
