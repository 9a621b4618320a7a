"""The ways in which a hierarchy learns: from a training set, from clips, and from more images and classes."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from htmlib.model.classifier import N_EXAMPLES, ImageClassifier
from htmlib.model.hierarchy.lessons import LESSON_SHARE, NEW_CLASS_SHARE, Teacher
from htmlib.model.hierarchy.memory import Memory
from htmlib.model.hierarchy.new_classes import all_classes, grown, places, widened
from htmlib.model.hierarchy.pretraining import Pretraining, pretrain
from htmlib.model.hierarchy.steering import Steering
from htmlib.model.hsr import Refinement, default_passes
from htmlib.model.messages import posterior
from htmlib.model.movies import choose_patterns
from htmlib.model.network import Network

LEAST_STEPS = 150  # soft coincidences need so many, however few the passes


def _as_arrays(videos: Iterable[ArrayLike]) -> list[np.ndarray]:
    clips = [np.asarray(clip) for clip in videos]
    if not clips:
        raise ValueError("There are no clips; give a list of arrays, each shaped (frames, height, width).")
    for number, clip in enumerate(clips):
        if not clip.size:
            raise ValueError(f"Clip {number} is empty.")
        if clip.ndim != 3:
            raise ValueError(f"Clip {number} is {clip.shape}; give a list of grey clips, each (frames, height, width).")
        if clip.shape[1:] != clips[0].shape[1:]:
            raise ValueError(
                f"Clip {number} has frames of {clip.shape[1:]}, and clip 0 of {clips[0].shape[1:]}; resize them."
            )
    return clips


@dataclass(kw_only=True, repr=False, eq=False)
class Learner(ImageClassifier, Refinement, Pretraining):
    """Each way works on a draft, so that a fault or Ctrl-C leaves the model as it was."""

    class_weight: dict | str | None = None
    rehearse: bool = True
    saccades: int = 4
    pixel_range: tuple[float, float] | None = None
    image_shape: tuple[int, int] | None = None
    random_state: Any = None
    n_jobs: int | None = -1
    n_seen_: int = field(init=False)
    n_studied_: int = field(init=False)  # images that it had seen at its last full lesson
    distortion_: float = field(init=False)

    def _weights(self, classes: np.ndarray) -> np.ndarray:
        """Each image's weight under `class_weight`, with a mean of 1."""
        if isinstance(self.class_weight, dict):
            named = places(np.array(list(self.class_weight), object), self.classes_)
            weights = np.array([*self.class_weight.values(), 1.0])[named[classes]]  # -1 picks the last, for the rest
        else:
            weights = compute_sample_weight(self.class_weight, classes)
        return weights / weights.mean()

    def _passes(self, count: int) -> int:
        return default_passes(count, self.soft) if isinstance(self.epochs, str) else self.epochs * self.iterations

    def _budget(self, count: int) -> int:
        """How many images `fit` would show, in all its passes through `count`."""
        return count * self._passes(count)

    def _learn(
        self, images: np.ndarray, classes: np.ndarray, clips: Sequence[np.ndarray] = (), crop: bool = True
    ) -> Network:
        """Pretrain level by level on movies, then refine on the images and on what their labels spread to."""
        rng, weights = self._rng(), self._weights(classes)
        network = pretrain(images, classes, self, rng, self.n_jobs, clips, crop)
        network.priors = np.bincount(classes, weights) / weights.sum()
        steering = Steering(self.distortion, self.tolerated_errors)
        steering.keep_unseen(classes, rng)
        teacher = Teacher(network, self, steering, self._weights, rng, self.n_jobs)
        passes = self._passes(len(images)) if classes.any() else 0  # one class alone teaches nothing
        teacher.teach(images, classes, passes, least_steps=LEAST_STEPS if self.soft and self.batch_size else 0)
        self.n_seen_ = self.n_studied_ = len(images)
        if clips and self._passes(len(images)):
            self._spread(teacher, Memory(images, classes), clips)
        self.distortion_ = steering.in_use
        return network

    def _spread(self, teacher: Teacher, known: Memory, clips: Sequence[np.ndarray]) -> None:
        frames, classes = teacher.watch(known, clips, self._budget, self.n_seen_)
        if self.rehearse and (room := N_EXAMPLES - len(self.examples_)) and len(frames):
            kept = choose_patterns(classes, room, teacher.rng)[:room]  # a guessed label never displaces a given one
            self._keep(np.r_[self.examples_, frames[kept]], np.r_[self.example_classes_, classes[kept]])
        self.n_seen_ = self.n_studied_ = self.n_seen_ + len(frames)

    def _clips(self, videos: Iterable[ArrayLike]) -> list[np.ndarray]:
        """Clips as uint8 frames of the model's size and scale."""
        clips = []
        for number, clip in enumerate(_as_arrays(videos)):
            try:
                clips.append(self._as_input(clip))
            except ValueError as error:
                raise ValueError(f"Clip {number} does not suit: {error}") from error
        return clips

    def fit(self, X: ArrayLike, y: ArrayLike, videos: Iterable[ArrayLike] | None = None) -> Self:
        """Learn from labelled images. If this fails or is interrupted, the model stays as it was.

        `videos` are clips of (frames, height, width) without labels, each of one thing. Their transitions make the
        coincidences and groups, and the labels spread through them.
        """
        draft = copy.copy(self)
        images, classes = draft._training_set(X, y)
        named = np.array(list(self.class_weight), object) if isinstance(self.class_weight, dict) else np.empty(0)
        if len(unknown := named[places(draft.classes_, named) < 0]):
            raise ValueError(f"class_weight names {unknown.tolist()}, which are not among the classes.")
        draft.network_ = draft._learn(images, classes, () if videos is None else draft._clips(videos))
        self.__dict__ = draft.__dict__
        return self

    def watch(self, videos: Iterable[ArrayLike]) -> Self:
        """Learn from clips of (frames, height, width) without labels, each of one thing.

        A fitted model spreads its labels through them. If it still remembers every image that it has seen, it first
        pretrains anew on the clips. A new model only pretrains, and can then `transform` and `partial_fit`.
        """
        draft, videos = copy.copy(self), _as_arrays(videos)
        if not self.__sklearn_is_fitted__() or not len(self.classes_):
            frames = np.concatenate(videos)
            none = draft._training_set(frames, np.zeros(len(frames)), fewest_classes=1)[0][:0], np.empty(0, int)
            draft.network_ = pretrain(*none, draft, draft._rng(), self.n_jobs, draft._clips(videos))
            draft._keep(*none)
            draft.classes_, draft.n_seen_, draft.n_studied_, draft.distortion_ = none[1], 0, 0, self.distortion
        else:
            self._validate_params()
            known, clips = Memory(self.examples_, self.example_classes_), self._clips(videos)
            if self.n_seen_ <= len(known.images) and len(np.unique(known.classes)) == len(self.classes_):
                draft.network_ = draft._learn(known.images, known.classes, clips)
            else:
                draft.network_ = copy.deepcopy(self.network_)
                draft._spread(draft._teacher(), known, clips)
        self.__dict__ = draft.__dict__
        return self

    def _teacher(self) -> Teacher:
        steering = Steering(self.distortion, self.tolerated_errors, start=self.distortion_)
        return Teacher(self.network_, self, steering, self._weights, self._rng(self.n_seen_), self.n_jobs)

    def _admit(self, labels: np.ndarray) -> None:
        """Give a column to each label that has none."""
        known, self.classes_ = self.classes_, all_classes(self.classes_, labels)
        if len(self.classes_) > len(known):
            columns = places(self.classes_, known)
            self.network_ = widened(self.network_, columns, len(self.classes_))
            self.example_classes_ = columns[self.example_classes_]

    def _update(self, images: np.ndarray, classes: np.ndarray) -> None:
        """Refine `network_` in place. New classes get a lesson, as does a young model whose images have doubled."""
        memory = Memory(self.examples_, self.example_classes_)
        is_new = ~np.isin(classes, memory.classes)
        if is_new.any():
            self.network_ = grown(self.network_, images[is_new], classes[is_new], self._rng(self.n_seen_))
        teacher, rehearsed = self._teacher(), memory if self.rehearse else None
        has_doubled = self.n_studied_ < N_EXAMPLES and self.n_seen_ + len(images) >= 2 * self.n_studied_
        is_lesson = is_new.any() or (has_doubled and self.rehearse)
        if is_lesson:
            count = len(images) + has_doubled * len(memory.images)
            share = LESSON_SHARE if has_doubled else NEW_CLASS_SHARE
            teacher.lesson(images, classes, rehearsed, round(share * self._budget(count)), self.n_seen_)
            self.n_studied_, self.distortion_ = self.n_seen_ + len(images), teacher.steering.in_use
        else:
            teacher.touch(images, classes, rehearsed)
        if self.rehearse or is_new.any():
            memory = memory.after(images, classes, teacher.rng)
            self._keep(memory.images, memory.classes)
        if is_new.any() and self.rehearse:
            teacher.review(memory)
        self.n_seen_ += len(images)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Refine on more labelled images. A label that the model has not met becomes a new class.

        On a new model this is `fit`. `classes` may name classes whose images are still to come.
        """
        draft = copy.copy(self)
        if self.__sklearn_is_fitted__():
            self._validate_params()
            images, labels = self._images(X), column_or_1d(y, warn=True)
            check_consistent_length(images, labels)
            check_classification_targets(labels)
            draft.network_ = copy.deepcopy(self.network_)  # Ctrl-C within a step must not leave half a table
            draft._admit(labels)
            draft._update(images, places(draft.classes_, labels))
        else:
            images, numbers = draft._training_set(X, y, fewest_classes=1)
            is_telling = len(images) >= N_EXAMPLES  # a few images do not show how far later ones will reach
            draft.network_ = draft._learn(images, numbers, crop=is_telling)
        if classes is not None:
            draft._admit(column_or_1d(classes))
        self.__dict__ = draft.__dict__
        return self

    def correct(self, image: ArrayLike, label: Any) -> Self:
        """Learn one image on the spot: `partial_fit` on it until it is read with confidence, at most 12 times."""
        check_is_fitted(self)
        stack = np.asarray(image)[None]
        for _ in range(12):
            self.partial_fit(stack, [label])
            [place] = places(self.classes_, np.array([label]))
            one_look = posterior(self.network_, self._images(stack))[0, place]
            if one_look > 0.9 and posterior(self.network_, self._images(stack), self.saccades).argmax() == place:
                break
        return self
