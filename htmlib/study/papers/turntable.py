"""Objects that turn in unlabelled clips, with one labelled view of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from htmlib.data import sdigit
from htmlib.data.benchmarks import COIL, load_coil
from htmlib.data.dataset import Dataset, Split, short_digest
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.hierarchy.tracks import named_frames
from htmlib.study.keys import Recipe
from htmlib.study.papers import incremental
from htmlib.study.papers.rivals import Neighbours, pixels
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import trial

STEPS, CLIPS = 36, 4  # of each object's turn, for learning
OURS, SHUFFLED = "HTM, clips", "HTM, each clip's order shuffled"
RIVAL, LINKED = "Nearest neighbour, linked by pixels", "Nearest neighbour, linked by level 1"
METHODS = ("Nearest neighbour, no video", "HTM, no video", "HTM, single frames", SHUFFLED, RIVAL, LINKED, OURS)


def swinging_digits() -> Dataset:
    """SDIGIT's patterns in the place of COIL-20's objects: each swings, moves and shrinks around a closed path."""
    phase = np.tile(np.linspace(0, 2 * np.pi, 2 * STEPS, endpoint=False), 10)
    digits, scales = np.arange(10).repeat(2 * STEPS), 0.9 + 0.1 * np.c_[np.cos(phase), np.cos(2 * phase)]
    turn = Split(sdigit.draw(digits, 45 * np.sin(phase), scales, 1.5 * np.cos(phase)), digits)
    return Dataset("sdigit", turn[::2], turn[1::2])


SOURCES = {"coil20": load_coil, "sdigit": swinging_digits}


@dataclass
class Footage:
    """One labelled view of each object, and clips in a random order. `truth` is there to be scored against."""

    named: Split
    clips: list[np.ndarray]
    truth: np.ndarray

    @classmethod
    def of(cls, data: Dataset, seed: int) -> Footage:
        """Cut each object's turn, from a random start, into clips that share no frame."""
        rng, count = np.random.default_rng(seed), len(data.classes)
        turns = np.arange(count * STEPS).reshape(count, STEPS)
        named = data.train[turns[np.arange(count), rng.integers(STEPS, size=count)]]
        cuts = rng.permutation([cut for turn in turns for cut in np.split(np.roll(turn, rng.integers(STEPS)), CLIPS)])
        return cls(named, [data.train.images[cut] for cut in cuts], data.train.labels[cuts[:, 0]])

    def shuffled(self, seed: int) -> list[np.ndarray]:
        """The same clips, each with its frames in a random order."""
        rng = np.random.default_rng(seed)
        return [rng.permutation(clip) for clip in self.clips]


def nearest_first(named: Split, clips: Sequence[np.ndarray]) -> Split:
    """Again and again, the clip that comes nearest to a labelled picture, by its pixels, takes that label."""
    frames = np.concatenate([named.images, *clips])
    owners = np.r_[np.full(len(named), -1), np.arange(len(clips)).repeat([len(clip) for clip in clips])]
    labels, gaps = np.resize(named.labels, len(frames)), cdist(pixels(frames), pixels(frames))
    is_known = owners < 0
    while not is_known.all():
        known, unknown = np.flatnonzero(is_known), np.flatnonzero(~is_known)
        source, target = divmod(gaps[np.ix_(known, unknown)].argmin(), len(unknown))
        clip = owners == owners[unknown[target]]
        labels[clip], is_known[clip] = labels[known[source]], True
    return Split(frames, labels)


def linked_by_level_1(named: Split, clips: Sequence[np.ndarray], seed: int) -> Split:
    """The labelled views, and the frames that a pretrained level 1 links to them. HSR plays no part."""
    network = HierarchicalHTM(random_state=seed).watch(clips).network_
    frames, labels = named_frames(network, named.images, named.labels, clips)
    return Split(np.r_[named.images, frames], np.r_[named.labels, labels])


def _run(data: Dataset, method: str, settings: Recipe, seed: int) -> dict:
    footage = Footage.of(data, seed)
    links: dict[str, Callable] = {RIVAL: nearest_first, LINKED: partial(linked_by_level_1, seed=seed)}
    unlabelled: dict[str, dict] = {
        OURS: {"videos": footage.clips},
        SHUFFLED: {"videos": footage.shuffled(seed)},
        "HTM, single frames": {"unlabelled": np.concatenate(footage.clips)},
    }

    def learn(images: np.ndarray, labels: np.ndarray) -> Any:
        if method.startswith("HTM"):
            return settings.build(seed).fit(images, labels, **unlabelled.get(method, {}))
        known = links[method](footage.named, footage.clips) if method in links else footage.named
        return Neighbours(k=1, extra=0, copy_limits=(0, 0)).fit(known.images, known.labels)

    return trial(learn, footage.named, data.test).row()


def video_trials(store: Store, source: str, seeds: Sequence[int] = range(5)) -> pd.DataFrame:
    """A row for each method and seed on "coil20" or "sdigit". The test views lie between the filmed ones."""
    digest = short_digest(COIL.digest) if source == "coil20" else incremental.digest()
    jobs = [{"method": name, "settings": Recipe(HierarchicalHTM, {}), "seed": s} for name in METHODS for s in seeds]
    return store.rows("video", digest, jobs, one_by_one(lambda **job: _run(SOURCES[source](), **job)))
