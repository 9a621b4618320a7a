"""Estimating maxDist by box counting and sigma by entropy (Štolc & Bajla, §5.3 and §5.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from htmlib.model.spatial import distinct_rows, lift
from htmlib.runtime.compiling import kernel
from htmlib.runtime.threads import blocks, thread_map

N_SCALES = 50  # at most 63: a patch's scales are the bits of one integer
TANGENT_POINTS = 5
MAX_FRAMES = 10_000  # both estimates compare all pairs, so longer movies are thinned evenly
BLOCK = 64


def node_patches(frames: np.ndarray, fields: Sequence[np.ndarray], most: int = MAX_FRAMES) -> list[np.ndarray]:
    """Each node's distinct patches, from at `most` so many evenly spaced frames."""
    chosen = np.linspace(0, len(frames) - 1, min(len(frames), most)).round().astype(int)
    pixels = frames[chosen].reshape(len(chosen), -1)
    return [distinct_rows(pixels.take(field, axis=1))[0] for field in fields]


def _distance_range(patches: np.ndarray) -> tuple[float, float]:
    seen, stored = lift(patches), lift(patches, stored=True)
    low, high = np.inf, 0.0
    for block in blocks(len(patches), BLOCK):
        distances = stored[block] @ seen[block.start :].T
        high = max(high, float(distances.max()))
        np.fill_diagonal(distances, np.inf)
        low = min(low, float(distances.min()))
    return low**0.5, high**0.5


@kernel
def _cover(distances: np.ndarray, limits: np.ndarray, free: np.ndarray, counts: np.ndarray) -> None:
    """Bit s of `free[i]` says that no patch stored at scale s is yet within that scale of patch i.

    Plain twin: `plain.nodes.count_boxes`.
    """
    for i in range(len(distances)):
        stored_at, top = free[i], -1
        for scale in range(len(limits)):
            if stored_at >> scale & 1:
                counts[scale] += 1
                top = scale
        if top < 0:
            continue
        row, reach = distances[i], limits[top]
        for j in range(i + 1, len(free)):
            if row[np.uintp(j)] <= reach:
                scale = top
                while scale > 0 and row[j] <= limits[scale - 1]:
                    scale -= 1
                free[j] &= ~(stored_at >> scale << scale)


def count_boxes(patches: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """How many coincidences spatial pooling keeps at each of up to 63 rising scales, in one pass."""
    seen, stored = lift(patches), lift(patches, stored=True)
    free = np.full(len(patches), -1, np.int64)
    counts = np.zeros(len(scales), np.int64)
    for block in blocks(len(patches), BLOCK):
        _cover(stored[block] @ seen[block.start :].T, scales**2, free[block.start :], counts)
    return counts


@dataclass(frozen=True)
class BoxCount:
    """The mean number of coincidences in a node against maxDist."""

    scales: np.ndarray
    counts: np.ndarray

    def steepest(self) -> tuple[float, float]:
        """Slope and intercept of the steepest tangent, in log-log."""
        xs, ys = (sliding_window_view(np.log(v), TANGENT_POINTS) for v in (self.scales, self.counts))
        return min(tuple(np.polyfit(x, y, 1)) for x, y in zip(xs, ys, strict=True))

    def scale_for(self, count: int) -> float:
        """The maxDist that gives about `count` coincidences."""
        return float(np.interp(-np.log(count), -np.log(self.counts), self.scales))

    def turning_point(self) -> float:
        """Where the steepest tangent meets the flat one at the smallest scale: the estimate of maxDist."""
        if self.counts[0] == self.counts[-1]:
            return float(self.scales[0]) / 2  # too few patches for a curve, so keep them all
        slope, intercept = self.steepest()
        return float(np.exp((np.log(self.counts[0]) - intercept) / slope))


def box_count(patches: Sequence[np.ndarray], n_jobs: int | None = -1) -> BoxCount:
    """Count boxes in each node's distinct patches, from the smallest distance to the largest."""
    lows, highs = zip(*thread_map(_distance_range, patches, n_jobs, "distances"), strict=True)
    low, high = (min(lows), max(highs)) if max(highs) else (1.0, 1.0)
    scales = np.geomspace(low, high, N_SCALES)
    counts = thread_map(lambda seen: count_boxes(seen, scales), patches, n_jobs, "box counting")
    return BoxCount(scales, np.mean(counts, axis=0))


def node_sigma(patches: np.ndarray, coincidences: np.ndarray) -> float:
    """The sigma that gives the typical coincidence a median belief of one half over the patches."""
    seen, stored = lift(patches), lift(coincidences, stored=True)
    middle, medians = len(patches) // 2, []
    for block in blocks(len(coincidences), BLOCK):
        distances = stored[block] @ seen.T
        distances.partition(middle, axis=1)
        upper = distances[:, middle]
        lower = upper if len(patches) % 2 else distances[:, :middle].max(1)
        medians.append((np.sqrt(lower, dtype=float) + np.sqrt(upper, dtype=float)) / 2)
    return float(np.median(np.concatenate(medians)) / np.sqrt(np.log(2)))


def estimate_sigma(patches: Sequence[np.ndarray], coincidences: Sequence[np.ndarray], n_jobs: int | None = -1) -> float:
    """The nodes' sigmas, weighted by their numbers of coincidences; 1 if no node saw two patches."""
    pairs = list(zip(patches, coincidences, strict=True))
    sigmas = thread_map(lambda pair: node_sigma(*pair), pairs, n_jobs, "sigma")
    return float(np.average(sigmas, weights=[len(stored) for stored in coincidences])) or 1.0
