"""The hierarchy of Rehn & Maltoni, pretrained and then refined by HSR, as a scikit-learn classifier."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from htmlib.imaging import Motions
from htmlib.model.classifier import COMMON_CONSTRAINTS, N_EXAMPLES, ImageClassifier
from htmlib.model.geometry import Levels
from htmlib.model.grouping import GROUPINGS, Rule
from htmlib.model.hierarchy import learning
from htmlib.model.hierarchy.building import Pretraining
from htmlib.model.hierarchy.learning import Knowledge, Plan
from htmlib.model.hierarchy.memory import Memory
from htmlib.model.hierarchy.new_classes import all_classes, places, widened
from htmlib.model.hierarchy.presets import PRESETS, automatic, default_passes
from htmlib.model.hierarchy.pretraining import pretrain
from htmlib.model.hierarchy.schedule import Schedule
from htmlib.model.hsr import LOSSES, Refinement
from htmlib.model.messages import SACCADES, last_beliefs, posterior
from htmlib.model.movies import Film, as_clips
from htmlib.runtime.threads import blocks, thread_map

AUTO = StrOptions({"auto"})


def _from(least: float, kind: type = Integral) -> list:
    return [Interval(kind, least, None, closed="left")]


@dataclass(kw_only=True, repr=False, eq=False)
class HierarchicalHTM(ImageClassifier):
    """Levels of nodes that pass beliefs up and down: pretrained on movies, then refined on labels.

    The defaults are the best recipe; `preset` gives the paper's. A tuple has an entry for each level
    from the first, and its last entry serves all levels above. Sizes and rates that are left at "auto" follow
    `soft` and `optimizer`; `recipe` shows them.

    Parameters
    ----------
    levels : tuple of (field, stride), or "auto"
        The levels under the top node. "auto" picks overlapping fields from the size of the images.
    retina : int, optional
        The side that images are padded or cropped to. With `levels="auto"`, an empty border is cropped.
    n_shared : int or None
        In how many of the lowest levels all positions share one node; None is all.
    soft : bool
        Give each coincidence above level 1 an exponent for every group of every child, for HSR to learn.
    contrast : float or None
        Compare patches by their pattern, unless they vary by far fewer grey levels than this. None compares pixels.
    start : {"pretrained", "random"}
        "random" keeps only the sizes that pretraining found, as a control.
    n_patterns : int or None
        How many training images make the movies; None is all.
    movie : {"zigzag", "walk"} or function
        Your own `movie(image, rng)` gives the frames, from 0 to 255, in which one image moves.
    margin : int
        How many pixels a pattern may leave the retina by, in a movie; a negative one keeps a border clear.
    top_from_stills : bool
        Count the top node's winners on the training images as they are, in place of the movie.
    max_dist : float, "auto" or None
        Level 1's. "auto" is the first paper's box counting; None aims at `max_coincidences`.
    sigma : float, "auto" or None
        Level 1's. "auto" is the first paper's entropy rule; None is 56 with `contrast`, else 0.43 of maxDist.
    max_coincidences : tuple of int or None
        The most in a node, the top node included; the rarest are forgotten. A soft top node may
        always have three for each class.
    transition_memory, group_size : tuple of int
    grouping : {"maxstab", "george", "nupic", "random"} or function
        "random" deals MaxStab's groups anew, as a control. Your own `rule(transitions)` takes a node's sparse,
        symmetric transition counts and gives the group of each coincidence.
    fuzzy : bool
        Let a coincidence belong to several groups.
    power : float, optional
        What messages are raised to before they are multiplied. By default 2 over the number of children,
        or 4.5 without `soft`.
    epochs : int or "auto"
    iterations : int
        `fit` refines for `epochs * iterations` passes, and `partial_fit` for `iterations`. "auto" is
        19,000 / images ** 0.75 passes, from 4 to 500; without `soft`, 4400 / sqrt(images), from 10 to 300.
    batch_size : int or None
        Images for each step: 1 is online, None is all. With `soft`, a short `fit` takes fewer, to make 150 steps.
    selection : {"all", "errors", "boosting"}
        Which images a pass learns from. Boosting draws half as many, errors ten times as often.
    loss : {"cross-entropy", "squared", "uncorrected"}
        "uncorrected" is the squared loss without the error message's correction term.
    optimizer : {"adam", "sgd"}
        Adam on columns kept as a softmax, or the paper's plain steps with clipping and renormalising.
    output_rate, coincidence_rate, exponent_rate : float
    group_rate : tuple of float
        Learning rates of PCW, of level 1's coincidences, of the exponents and of each level's PCG. 0 leaves that
        part alone.
    decay : float
        Under Adam, exponents shrink at each step by this times their rate.
    smoothing : float
        The share of each label that is spread over all classes.
    anneal : bool
        Let the rates of "sgd" fall evenly to 0 over each call, as Adam's always do.
    fixed_groups : bool
        Move only the entries of PCG that are not zero. Needs "sgd".
    top_percent_groups : float, optional
        Learn only from the strongest activations, up to this percentage of their sum.
    sparse_pcg : float, optional
        After each step keep each coincidence's strongest groups, up to this percentage. Needs "sgd".
    distortion : float
        The full strength of the random distortions of training images; 0 is none.
    tolerated_errors : float or None
        Distortions are turned down while more training images are misread than this share, and than half the
        share of unseen ones. None keeps them at full strength.
    class_weight : dict or "balanced", optional
        How much the images of each class count, in the priors and in HSR.
    rehearse : bool
        Mix remembered examples into `partial_fit`, so that a few new images do not undo the rest.
    saccades : int
        Extra looks at prediction, each one pixel aside; at most 8.
    pixel_range, image_shape, random_state, n_jobs
        As in `SingleLevelHTM`.

    Attributes
    ----------
    network_ : Network
    distortion_ : float
        The strength of the distortions at the end of `fit`.
    examples_ : uint8 array
        Up to 1000 of the training images.

    Examples
    --------
    >>> import htmlib
    >>> data = htmlib.load_dataset("digits")
    >>> model = htmlib.HierarchicalHTM(epochs=3, random_state=0).fit(data.train.images, data.train.labels)
    >>> model.predict_proba(data.test.images).shape
    (539, 10)
    """

    levels: Levels | str = "auto"
    retina: int | None = None
    n_shared: int | str | None = "auto"
    n_patterns: int | str | None = "auto"
    movie: str | Film = "zigzag"
    margin: int = 1
    top_from_stills: bool | str = "auto"
    max_dist: float | str | None = None
    sigma: float | str | None = None
    max_coincidences: tuple[int | None, ...] | str = "auto"
    transition_memory: tuple[int, ...] = (2, 5)
    grouping: str | Rule = "maxstab"
    group_size: tuple[int, ...] | str = "auto"
    fuzzy: bool = True
    power: float | None = None
    soft: bool = True
    standardise: bool = True
    contrast: float | None = 5.0
    start: str = "pretrained"

    epochs: int | str = "auto"
    iterations: int = 2
    batch_size: int | None = 128
    selection: str = "all"
    loss: str = "cross-entropy"
    optimizer: str = "adam"
    output_rate: float | str = "auto"
    group_rate: tuple[float, ...] | str = "auto"
    coincidence_rate: float | str = "auto"
    exponent_rate: float | str = "auto"
    decay: float = 0.5
    smoothing: float = 0.05
    anneal: bool = False
    fixed_groups: bool = False
    top_percent_groups: float | None = None
    sparse_pcg: float | None = None
    distortion: float = 1.0
    tolerated_errors: float | None = 0.05

    class_weight: dict | str | None = None
    rehearse: bool = True
    saccades: int = 4
    pixel_range: tuple[float, float] | None = None
    image_shape: tuple[int, int] | None = None
    random_state: Any = None
    n_jobs: int | None = -1

    _parameter_constraints: ClassVar[dict] = (
        COMMON_CONSTRAINTS
        | dict.fromkeys(["levels", "max_coincidences", "group_size", "group_rate"], [tuple, list, AUTO])
        | dict.fromkeys(["fuzzy", "anneal", "fixed_groups", "rehearse", "soft", "standardise"], ["boolean"])
        | dict.fromkeys(["retina", "batch_size"], [*_from(1), None])
        | dict.fromkeys(["output_rate", "coincidence_rate", "exponent_rate"], [*_from(0, Real), AUTO])
        | dict.fromkeys(["decay", "distortion"], _from(0, Real))
        | dict.fromkeys(["top_percent_groups", "sparse_pcg"], [Interval(Real, 1, 100, closed="both"), None])
        | {
            "margin": [Integral],
            "iterations": _from(0),
            "transition_memory": [tuple, list],
            "top_from_stills": ["boolean", AUTO],
            "n_patterns": [*_from(1), None, AUTO],
            "n_shared": [*_from(0), None, AUTO],
            "contrast": [Interval(Real, 0, None, closed="neither"), None],
            "start": [StrOptions({"pretrained", "random"})],
            "smoothing": [Interval(Real, 0, 1, closed="left")],
            "tolerated_errors": [Interval(Real, 0, 1, closed="right"), None],
            "epochs": [*_from(0), AUTO],
            "movie": [StrOptions({"zigzag", "walk"}), callable],
            "class_weight": [dict, StrOptions({"balanced"}), None],
            "max_dist": [*_from(0, Real), AUTO, None],
            "sigma": [*_from(1, Real), AUTO, None],
            "grouping": [StrOptions({*GROUPINGS, "random"}), callable],
            "power": [Interval(Real, 0, None, closed="neither"), None],
            "selection": [StrOptions({"all", "errors", "boosting"})],
            "loss": [StrOptions(set(LOSSES))],
            "optimizer": [StrOptions({"adam", "sgd"})],
            "saccades": [Interval(Integral, 0, len(SACCADES), closed="left")],
        }
    )

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """A model with a named recipe: "default", "tuples", "sdigit-paper", "usps-paper" or "mnist-paper"."""
        if name not in PRESETS:
            raise ValueError(f"There is no preset {name!r}; choose from {', '.join(PRESETS)}.")
        return cls(**PRESETS[name] | changes)

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.levels != "auto" and not (
            self.levels and all(np.shape(level) in ((2,), (3,)) for level in self.levels)
        ):
            raise ValueError(f"levels must be pairs of (field, stride), like ((4, 4), (2, 2)); got {self.levels}.")
        if self.levels != "auto" and (pooling := [depth for depth, level in enumerate(self.levels) if len(level) == 3]):
            if not self.soft or (isinstance(self.n_shared, int) and max(pooling) >= self.n_shared):
                raise ValueError("A level can pool only with soft=True, and only if its positions share one node.")
        if isinstance(self.class_weight, dict) and not all(0 < w < np.inf for w in self.class_weight.values()):
            raise ValueError(f"class_weight needs finite weights above 0; got {self.class_weight}.")
        if self.optimizer == "adam" and (self.fixed_groups or self.sparse_pcg):
            raise ValueError("fixed_groups and sparse_pcg need optimizer='sgd': Adam keeps every entry above 0.")
        recipe = self.recipe()
        for name, least in {"max_coincidences": 1, "transition_memory": 1, "group_size": 1, "group_rate": 0}.items():
            if recipe[name] == "auto":  # it follows the images
                continue
            values = [least if value is None and name == "max_coincidences" else value for value in recipe[name]]
            kind = Real if name == "group_rate" else Integral
            if not values or not all(isinstance(value, kind) and float(value) >= least for value in values):
                raise ValueError(f"{name} needs a number from {least} for each level; got {recipe[name]}.")

    def recipe(self) -> dict[str, Any]:
        """Every parameter, with the value in force where "auto" follows `soft` and `optimizer`."""
        given = {field.name: getattr(self, field.name) for field in fields(HierarchicalHTM)}
        following = automatic(self.soft, self.optimizer)
        return given | {name: value for name, value in following.items() if given[name] == "auto"}

    def _settings(self, stage: Any) -> Any:
        recipe = self.recipe()
        return stage(**{field.name: recipe[field.name] for field in fields(stage)})

    def refinement(self) -> Refinement:
        """This model's settings of HSR, for the functions of `htmlib.model.hsr`."""
        return self._settings(Refinement)

    def schedule(self) -> Schedule:
        """How much this model trains on an update."""
        epochs, iterations = self.epochs, self.iterations
        passes = partial(default_passes, soft=self.soft) if isinstance(epochs, str) else lambda _: epochs * iterations
        return Schedule(passes, iterations, self.rehearse)

    def _plan(self) -> Plan:
        stages = self._settings(Pretraining), self.refinement(), self.schedule()
        return Plan(*stages, self._weights, self._seed(), self.n_jobs)

    def _weights(self, classes: np.ndarray) -> np.ndarray:
        """Each image's weight under `class_weight`, with a mean of 1."""
        if isinstance(self.class_weight, dict):
            named = places(np.array(list(self.class_weight), object), self.classes_)
            weights = np.array([*self.class_weight.values(), 1.0])[named[classes]]  # -1 picks the last, for the rest
        else:
            weights = compute_sample_weight(self.class_weight, classes)
        return weights / weights.mean()

    def _knowledge(self) -> Knowledge:
        memory = Memory(self.examples_, self.example_classes_, self.n_seen_, self.n_studied_, self.n_corrections_)
        return Knowledge(self.network_, memory, self.distortion_, self.motions_, self.looks_aside_)

    def _adopt(self, known: Knowledge) -> None:
        self._keep(known.memory.images, known.memory.classes)
        self.network_ = known.network
        self.n_seen_: int = known.memory.n_seen
        self.n_studied_: int = known.memory.n_studied
        self.n_corrections_: int = known.memory.n_corrections
        self.distortion_: float = known.distortion
        self.motions_: Motions = known.motions
        self.looks_aside_: bool = known.looks_aside

    def _admit(self, labels: np.ndarray) -> None:
        """Give a column to each label that has none."""
        known = self.classes_
        self.classes_ = all_classes(known, labels)
        if len(self.classes_) > len(known):
            columns = places(self.classes_, known)
            self.network_ = widened(self.network_, columns, len(self.classes_))
            self.example_classes_ = columns[self.example_classes_]

    def _clips(self, videos: Iterable[ArrayLike]) -> list[np.ndarray]:
        """Clips as uint8 frames of the model's size and scale."""
        clips = []
        for number, clip in enumerate(as_clips(videos)):
            try:
                clips.append(self._as_input(clip))
            except ValueError as error:
                raise ValueError(f"Clip {number} does not suit: {error}") from error
        return clips

    def _fit(self, images: np.ndarray, classes: np.ndarray, clips: list[np.ndarray], crop: bool = True) -> None:
        memory = Memory(self.examples_, self.example_classes_, 0, 0)
        self._adopt(learning.fit(self._plan(), images, classes, memory, clips, crop))

    def fit(self, X: ArrayLike, y: ArrayLike, videos: Iterable[ArrayLike] | None = None) -> Self:
        """Learn from labelled images. If this fails or is interrupted, the model stays as it was.

        `videos` are clips of (frames, height, width) without labels, each of one thing. Their transitions make the
        coincidences and groups, and the labels spread through them.
        """
        with self._draft() as draft:
            images, classes = draft._training_set(X, y)
            named = np.array(list(self.class_weight) if isinstance(self.class_weight, dict) else [], object)
            if len(unknown := named[places(draft.classes_, named) < 0]):
                raise ValueError(f"class_weight names {unknown.tolist()}, which are not among the classes.")
            draft._fit(images, classes, [] if videos is None else draft._clips(videos))
        return self

    def watch(self, videos: Iterable[ArrayLike]) -> Self:
        """Learn from clips of (frames, height, width) without labels, each of one thing.

        A fitted model spreads its labels through them. If it still remembers every image that it has seen, it first
        pretrains anew on the clips. A new model only pretrains, and can then `transform` and `partial_fit`.
        """
        videos = as_clips(videos)
        with self._draft() as draft:
            if self.__sklearn_is_fitted__() and len(self.classes_):
                self._validate_params()
                draft._adopt(learning.watch(self._plan(), self._knowledge(), self._clips(videos)))
            else:
                frames = np.concatenate(videos)
                images, classes = draft._training_set(frames, np.zeros(len(frames)), fewest_classes=1)
                nothing = Memory(images[:0], classes[:0], 0, 0)
                plan, clips = draft._plan(), draft._clips(videos)
                network = pretrain(nothing.images, nothing.classes, plan.pretraining, plan.rng(), self.n_jobs, clips)
                draft._adopt(Knowledge(network, nothing, self.distortion))
                draft.classes_ = nothing.classes
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Refine on more labelled images. A label that the model has not met becomes a new class.

        On a new model this is `fit`. `classes` may name classes whose images are still to come.
        """
        with self._draft() as draft:
            if self.__sklearn_is_fitted__():
                self._validate_params()
                images = self._images(X)
                labels = column_or_1d(y, warn=True)
                check_consistent_length(images, labels)
                check_classification_targets(labels)
                draft._admit(labels)
                draft._adopt(learning.update(draft._plan(), draft._knowledge(), images, places(draft.classes_, labels)))
            else:
                images, numbers = draft._training_set(X, y, fewest_classes=1)
                is_telling = len(images) >= N_EXAMPLES  # a few images do not show how far later ones will reach
                draft._fit(images, numbers, [], crop=is_telling)
            if classes is not None:
                draft._admit(column_or_1d(classes))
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

    def _for_each(self, X: ArrayLike, compute: Callable[[np.ndarray], np.ndarray], looks: int) -> np.ndarray:
        """A row for each image. BLAS may round by an image's place in its block, so the images go in sorted order."""
        images = self._images(X)
        as_bytes = images.ravel().view(f"V{images[0].size}")
        _, order, places = np.unique(as_bytes, return_index=True, return_inverse=True)
        block = self.network_.levels[0].block // looks
        pieces = [order[part] for part in blocks(len(order), block)]
        found = thread_map(lambda piece: compute(images[piece]), pieces, self.n_jobs, "predicting")
        return np.concatenate(found)[places]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The beliefs of the level under the top node, (n, groups of each position in turn); a position's sum to 1."""
        return self._for_each(X, lambda images: last_beliefs(self.network_, images), looks=1)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class, (n, classes).

        Saccades see the same image, so their joint posterior is tempered to count as one look.
        """
        check_is_fitted(self)
        if not len(self.classes_):
            raise NotFittedError("This model has only watched clips, and knows no class; call partial_fit with labels.")
        saccades = self.saccades if self.looks_aside_ else 0
        looks = 1 + saccades
        joint = self._for_each(
            X, lambda images: posterior(self.network_, images, saccades, self.motions_.mirror), looks
        )
        tempered = joint ** (1 / looks)
        if self.network_.levels[-1].averages_looks:  # the mean of the looks' posteriors, in logarithms
            tempered *= self.network_.priors ** (1 - 1 / looks)
        return tempered / tempered.sum(1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest posterior."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]
