"""Finding out how strongly to distort: until training images are half as hard to read as unseen ones.

Distortions that change an image's class make training images far harder than unseen ones, so they fade. They also
fade while the network has not yet learned its plain images. They return when it begins to learn those by heart.
"""

import numpy as np

from htmlib.model.messages import posterior
from htmlib.model.network import Network

STEP = 0.02  # of the full strength: the most that one batch changes it by
NEGLIGIBLE = 0.15  # of the full strength: a weaker distortion is not worth its time
MOST_UNSEEN, UNSEEN_SHARE = 128, 0.1  # how many images are kept unseen
KEPT_FOR = 0.6  # the share of a run after which they are learned too
EASE = 0.5  # training images should be misread at most this share as often as unseen ones
LOOK_EVERY = 16  # batches


class Steering:
    """The strength of distortions during one run. Training errors up to the share `tolerated` never lower it."""

    def __init__(self, full: float, tolerated: float | None, start: float | None = None) -> None:
        self.full, self.tolerated = full, tolerated if full else None
        self.strength = full if start is None or tolerated is None else min(start, full)
        self.unseen, self.unseen_errors, self.batches = np.empty(0, int), 0.0, 0

    @property
    def in_use(self) -> float:
        return self.strength if self.strength > NEGLIGIBLE * self.full else 0.0

    def keep_unseen(self, classes: np.ndarray, rng: np.random.Generator) -> None:
        """Set some images aside, but never the first of a class."""
        if self.tolerated is not None:
            spare = np.delete(np.arange(len(classes)), np.unique(classes, return_index=True)[1])
            self.unseen = rng.permutation(spare)[: min(MOST_UNSEEN, round(UNSEEN_SHARE * len(classes)))]

    def to_learn(self, order: np.ndarray, done: float) -> np.ndarray:
        """The images of a pass that ends when the share `done` of the run is over."""
        if done > KEPT_FOR:
            self.unseen = self.unseen[:0]
        return order[~np.isin(order, self.unseen)]

    def steer(self, errors: float, network: Network, images: np.ndarray, classes: np.ndarray) -> None:
        """Take in the share of a batch that was misread."""
        if self.tolerated is None:
            return
        if len(self.unseen) and self.batches % LOOK_EVERY == 0:
            guesses = posterior(network, images[self.unseen]).argmax(1)
            self.unseen_errors = float(np.mean(guesses != classes[self.unseen]))
        self.batches += 1
        room = 1 - errors / max(self.tolerated, EASE * self.unseen_errors)
        self.strength = float(np.clip(self.strength + STEP * self.full * max(room, -1), 0, self.full))
