"""Finding out how strongly to distort: until training images are half as hard to read as unseen ones.

Distortions that change an image's class make training images far harder than unseen ones, so they fade. They also
fade while the network has not yet learned its plain images. They return when it begins to learn those by heart.
"""

from dataclasses import replace

import numpy as np

from htmlib.imaging import Motions, distort, mirrored
from htmlib.model.messages import posterior
from htmlib.model.motions import STILL, costs
from htmlib.model.network import Network

STEP = 0.02  # of the full strength: the most that one batch changes it by
NEGLIGIBLE = 0.15  # of the full strength: a weaker distortion is not worth its time
LEFT_SHARP = 0.15  # of the images
MOST_UNSEEN = 128  # images
UNSEEN_SHARE = 0.1  # of a smaller training set
KEPT_FOR = 0.6  # the share of a run after which they are learned too
EASE = 0.5  # training images should be misread at most this share as often as unseen ones
LOOK_EVERY = 16  # batches
MIRROR_FROM = 0.1  # the share of a run after which the network can tell whether mirroring is harmless
FEWEST_FOR_MIRROR = 50  # unseen images, since fewer could hide its harm


class Steering:
    """The distortions of one run. Training errors up to the share `tolerated` never lower their strength."""

    def __init__(
        self, full: float, tolerated: float | None, start: float | None = None, motions: Motions = Motions()
    ) -> None:
        self.full = full
        self.tolerated = tolerated if full else None
        self.strength = full if start is None or tolerated is None else min(start, full)
        self.motions = motions if full else replace(motions, mirror=False)
        self.may_mirror = False
        self.unseen = np.empty(0, int)
        self.unseen_errors = 0.0
        self.batches = 0

    @property
    def in_use(self) -> float:
        moves = replace(self.motions, mirror=False) != STILL
        return self.strength if moves and self.strength > NEGLIGIBLE * self.full else 0.0

    def distorted(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Steering leaves some images sharp, or the network would never meet the grain that resampling smooths."""
        shown = distort(images, self.in_use, rng, self.motions)
        if self.tolerated is not None and self.in_use:
            is_left = rng.random(len(images)) < LEFT_SHARP
            shown[is_left] = images[is_left]
        return shown

    def keep_unseen(self, classes: np.ndarray, rng: np.random.Generator) -> None:
        """Set some images aside, but never the first of a class. Mirroring waits for their word."""
        if self.tolerated is not None:
            spare = np.delete(np.arange(len(classes)), np.unique(classes, return_index=True)[1])
            self.unseen = rng.permutation(spare)[: min(MOST_UNSEEN, round(UNSEEN_SHARE * len(classes)))]
        self.may_mirror = self.motions.mirror and len(self.unseen) >= FEWEST_FOR_MIRROR
        self.motions = replace(self.motions, mirror=False)

    def to_learn(self, order: np.ndarray, done: float) -> np.ndarray:
        """The images of a pass that ends when the share `done` of the run is over."""
        if done > KEPT_FOR:
            self.unseen = self.unseen[:0]
        return order[~np.isin(order, self.unseen)]

    def steer(self, errors: float, done: float, network: Network, images: np.ndarray, classes: np.ndarray) -> None:
        """Take in the share of a batch that was misread."""
        if self.tolerated is None:
            return
        if len(self.unseen) and self.batches % LOOK_EVERY == 0:
            self._look(done, network, images[self.unseen], classes[self.unseen])
        self.batches += 1
        room = 1 - errors / max(self.tolerated, EASE * self.unseen_errors)
        self.strength = float(np.clip(self.strength + STEP * self.full * max(room, -1), 0, self.full))

    def _look(self, done: float, network: Network, unseen: np.ndarray, classes: np.ndarray) -> None:
        is_right = posterior(network, unseen).argmax(1) == classes
        self.unseen_errors = float(np.mean(~is_right))
        if self.may_mirror and done >= MIRROR_FROM:
            is_right_mirrored = posterior(network, mirrored(unseen)).argmax(1) == classes
            self.motions = replace(self.motions, mirror=not costs(is_right, is_right_mirrored))
            self.may_mirror = False
