"""Two convolutional rivals: LeNet-5, and a small network of today. They need the `lenet` extra."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from htmlib.imaging import frame
from htmlib.model.coherence import LABELLED, PAIRS, SURVEYED, Pool, is_balanced, next_targets, shares_in
from htmlib.model.hierarchy.presets import default_steps
from htmlib.model.hsr import targets_for
from htmlib.runtime.errors import Unavailable
from htmlib.runtime.threads import blocks
from htmlib.study.papers.rivals import InPasses

BATCH = 128


def _tensor(images: np.ndarray) -> torch.Tensor:
    side = max(16, *images.shape[1:3])
    scaled = frame(images, (side, side)).reshape(len(images), side, side, -1) / np.float32(255)
    return torch.from_numpy(scaled).permute(0, 3, 1, 2)


def has_bfloat16() -> bool:
    """Whether this processor computes in bfloat16 itself."""
    features = torch.cpu.get_capabilities()
    return any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


@dataclass(kw_only=True, repr=False, eq=False)
class ConvNet(InPasses):
    """Layers trained by AdamW, in one cycle that peaks at `rate`, on labels with some `smoothing`."""

    rate: float
    decay: float
    smoothing: float
    bfloat16: bool = False

    def layers(self, side: int, n_classes: int) -> list[nn.Module]:
        raise NotImplementedError

    def _start(self, images: np.ndarray, n_classes: int) -> None:
        if self.bfloat16 and not has_bfloat16():
            raise Unavailable("This processor has no bfloat16.")
        torch.manual_seed(self.random_state)
        self.network_ = nn.Sequential(*self.layers(max(images.shape[1:3]), n_classes))
        self.network_.eval()(_tensor(images[:1]))  # the lazy layers find their sizes
        self.network_.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def learn(self, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> int:
        self._start(images, classes.max() + 1)
        self._practise(images, classes, self.passes(len(images)), self.rate, rng)
        return sum(weights.numel() for weights in self.network_.parameters())

    def watch(self, stills: np.ndarray, images: np.ndarray, classes: np.ndarray, n_classes: int) -> Self:
        """Learn from unlabelled stills by the HTM's rule, in as many steps, beside any labelled images."""
        if not len(images):
            self.classes_ = np.arange(n_classes)
            self._start(stills, n_classes)
        pool, steps, rng = Pool.of(stills), default_steps(len(stills)), np.random.default_rng(self.random_state)
        shares = np.full(n_classes, 1 / n_classes)
        if len(images):
            surveyed = stills[rng.permutation(len(stills))[:SURVEYED]]
            shares = shares_in(self.evidence(surveyed), shares, len(images) / n_classes)

        def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for step in range(steps):
                first, shown = pool.pairs(PAIRS, self.distortion, self.motions, rng)
                self.network_.eval()
                posteriors = softmax(self.evidence(first).astype(float), axis=1)
                targets = next_targets(posteriors, shares if is_balanced(step / steps, len(images)) else None)
                if len(images):
                    chosen = rng.integers(len(images), size=LABELLED)
                    shown = np.r_[shown, self.distorted(images[chosen], rng)]
                    targets = np.c_[targets, targets_for(classes[chosen], n_classes)]
                yield shown, targets.T.astype(np.float32)

        self._descend(batches(), steps, self.rate)
        return self

    def go_on(
        self, images: np.ndarray, labels: np.ndarray, passes: int, share: float, rng: np.random.Generator
    ) -> None:
        """Learn more, at a share of the rate. Each new class gets a new unit in the last layer."""
        known, self.classes_ = self.classes_, np.union1d(self.classes_, labels)
        old, places = cast(nn.Linear, self.network_[-1]), np.searchsorted(self.classes_, known)
        self.network_[-1] = new = nn.Linear(old.in_features, len(self.classes_))
        with torch.no_grad():
            new.weight[places], new.bias[places] = old.weight, old.bias
        self._practise(images, np.searchsorted(self.classes_, labels), passes, share * self.rate, rng)

    def _practise(
        self, images: np.ndarray, classes: np.ndarray, passes: int, rate: float, rng: np.random.Generator
    ) -> None:
        parts = blocks(len(images), BATCH)
        orders = (rng.permutation(len(images)) for _ in range(passes))
        chosen = (order[part] for order in orders for part in parts)
        batches = ((self.distorted(images[batch], rng), classes[batch]) for batch in chosen)
        self._descend(batches, passes * len(parts), rate)

    def _descend(self, batches: Iterator[tuple[np.ndarray, np.ndarray]], steps: int, rate: float) -> None:
        """A step for each batch of images and their classes, or their wanted posteriors."""
        adam = torch.optim.AdamW(self.network_.parameters(), weight_decay=self.decay, fused=True)
        cycle = torch.optim.lr_scheduler.OneCycleLR(adam, rate, steps)
        loss = nn.CrossEntropyLoss(label_smoothing=self.smoothing)
        for shown, targets in batches:
            self.network_.train()
            adam.zero_grad()
            loss(self._scores(shown), torch.from_numpy(targets)).backward()
            adam.step()
            cycle.step()
        self.network_.eval()

    def _scores(self, images: np.ndarray) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            return self.network_(_tensor(images)).float()

    def evidence(self, images: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return torch.cat([self._scores(images[block]) for block in blocks(len(images), BATCH)]).numpy()


class LeNet5(ConvNet):
    """Convolutions of 6 and 16 maps, then layers of 120 and 84 units, with today's ReLU and max pooling."""

    def layers(self, side: int, n_classes: int) -> list[nn.Module]:
        return [
            *(nn.LazyConv2d(6, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(6, 16, 5, padding=2 if side < 24 else 0), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
            *(nn.LazyLinear(120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, n_classes)),
        ]


class SmallCNN(ConvNet):
    """Three 3×3 convolutions of 16, 32 and 64 maps with batch norm, under one linear layer."""

    def layers(self, side: int, n_classes: int) -> list[nn.Module]:
        return [
            *(nn.LazyConv2d(16, 3, padding=1, bias=False), nn.MaxPool2d(2), nn.BatchNorm2d(16), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, padding=1, bias=False), nn.MaxPool2d(2), nn.BatchNorm2d(32), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3, padding=1, bias=False), nn.BatchNorm2d(64), nn.ReLU()),
            *(nn.Flatten(), nn.LazyLinear(n_classes)),
        ]
