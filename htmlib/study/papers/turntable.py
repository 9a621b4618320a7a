"""Objects that turn in unlabelled clips, with one labelled view of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from htmlib.data import sdigit
from htmlib.data.benchmarks import COIL, load_coil
from htmlib.data.dataset import Dataset, Split, short_digest
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.study.keys import Recipe
from htmlib.study.papers import incremental
from htmlib.study.papers.rivals import Neighbours, pixels
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import trial

STEPS, CLIPS = 36, 4  # of each object's turn, for learning
OURS, SHUFFLED, RIVAL = "HTM, clips", "HTM, the frames shuffled", "Nearest first, clips"
METHODS = ("Nearest neighbour, no video", "HTM, no video", SHUFFLED, "HTM, single frames", RIVAL, OURS)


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
        """The same frames, dealt at random into clips of the same length."""
        return np.split(np.random.default_rng(seed).permutation(np.concatenate(self.clips)), len(self.clips))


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


def _nearest_neighbour(images: np.ndarray, labels: np.ndarray, videos: Sequence[np.ndarray] | None) -> Neighbours:
    known = nearest_first(Split(images, labels), videos) if videos else Split(images, labels)
    return Neighbours(k=1, extra=0, copy_limits=(0, 0)).fit(known.images, known.labels)


def _run(data: Dataset, method: str, settings: Recipe, seed: int) -> dict:
    footage = Footage.of(data, seed)
    videos = {
        OURS: footage.clips,
        RIVAL: footage.clips,
        SHUFFLED: footage.shuffled(seed),
        "HTM, single frames": list(np.concatenate(footage.clips)[:, None]),
    }
    learn = _nearest_neighbour if method.startswith("Nearest") else settings.build(seed).fit
    return trial(partial(learn, videos=videos.get(method)), footage.named, data.test).row()


def video_trials(store: Store, source: str, seeds: Sequence[int] = range(5)) -> pd.DataFrame:
    """A row for each method and seed on "coil20" or "sdigit". The test views lie between the filmed ones."""
    digest = short_digest(COIL.digest) if source == "coil20" else incremental.digest()
    jobs = [{"method": name, "settings": Recipe(HierarchicalHTM, {}), "seed": s} for name in METHODS for s in seeds]
    return store.rows("video", digest, jobs, one_by_one(lambda **job: _run(SOURCES[source](), **job)))
