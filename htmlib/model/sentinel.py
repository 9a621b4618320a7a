"""Knowing a stranger. A posterior only shares belief among the classes, so it cannot say "none of these"."""

from dataclasses import dataclass

import numpy as np

from htmlib.model.messages import posterior, read_all
from htmlib.model.network import Network

STRANGE = 0.006  # the familiarity under which the command and the playground do not answer
TAIL = 0.1  # the share of the unseen images whose scores show how fast familiarity falls below the lowest


@dataclass(frozen=True)
class Sentinel:
    """A network whose last class is the strangers, and the sorted `scores` that it gave unseen known images."""

    network: Network
    scores: np.ndarray

    def beliefs(self, images: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The posterior of each class, and last of the strangers."""
        return read_all(lambda block: posterior(self.network, block), images, self.network.levels[0].block, n_jobs)

    def score(self, images: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The log odds of the likeliest known class against the strangers."""
        beliefs = self.beliefs(images, n_jobs)
        return np.log(beliefs[:, :-1].max(1) / beliefs[:, -1])

    def familiarity(self, images: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The share of the unseen images that score lower. Below them all, it falls off as it does just above."""
        found, count = self.score(images, n_jobs), len(self.scores)
        lowest = self.scores[: max(round(TAIL * count), 2)]
        falling = np.mean(lowest[-1] - lowest) or 1
        shares = np.interp(found, self.scores, np.arange(1, count + 1) / (count + 1))
        return shares * np.exp(np.minimum(found - self.scores[0], 0) / falling)
