"""LeNet-5, with today's ReLU, max pooling and Adam. It needs the `lenet` extra."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import nn

from htmlib.imaging import distort, frame
from htmlib.model.hsr import default_passes
from htmlib.runtime.threads import blocks

BATCH = 128


@dataclass(repr=False, eq=False)
class LeNet5(ClassifierMixin, BaseEstimator):
    """Convolutions of 6 and 16 maps, then layers of 120 and 84 units; `distortion` is as in the HTM."""

    rate: float = 0.003
    distortion: float = 0.0
    random_state: int = 0

    def _input(self, images: np.ndarray) -> torch.Tensor:
        side = max(16, *images.shape[1:])
        return torch.from_numpy(frame(images, (side, side))[:, None] / np.float32(255)).to(
            memory_format=torch.channels_last
        )

    def fit(self, images: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, classes = np.unique(labels, return_inverse=True)
        torch.manual_seed(self.random_state)
        rng, small = np.random.default_rng(self.random_state), max(images.shape[1:]) < 24
        self.layers_ = nn.Sequential(
            *(nn.Conv2d(1, 6, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(6, 16, 5, padding=2 * small), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
            *(nn.LazyLinear(120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, len(self.classes_))),
        )
        self.layers_(self._input(images[:1]))
        passes, batches = default_passes(len(images)), blocks(len(images), BATCH)
        adam = torch.optim.AdamW(self.layers_.parameters(), fused=True)
        cycle = torch.optim.lr_scheduler.OneCycleLR(adam, self.rate, passes * len(batches))
        for _ in range(passes):
            order = rng.permutation(len(images))
            for batch in batches:
                shown = distort(images[order[batch]], self.distortion, rng) if self.distortion else images[order[batch]]
                adam.zero_grad()
                nn.functional.cross_entropy(
                    self.layers_(self._input(shown)), torch.from_numpy(classes[order[batch]])
                ).backward()
                adam.step()
                cycle.step()
        self.n_parameters_ = sum(weights.numel() for weights in self.layers_.parameters())
        return self

    def predict(self, images: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            scores = [self.layers_(self._input(images[block])) for block in blocks(len(images), 1000)]
        return self.classes_[torch.cat(scores).argmax(1).numpy()]
