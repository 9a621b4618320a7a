"""The hierarchy of Rehn & Maltoni, pretrained and then refined by HSR, as a scikit-learn classifier."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from math import ceil
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from htmlib.imaging import Motions
from htmlib.model.classifier import COMMON_CONSTRAINTS, N_EXAMPLES, ImageModel
from htmlib.model.coherence import PAIRS, Pool
from htmlib.model.explaining import pixel_evidence
from htmlib.model.geometry import Levels
from htmlib.model.grouping import GROUPINGS, Rule
from htmlib.model.hierarchy import correcting, learning, watching
from htmlib.model.hierarchy.building import CONTROLS, Pretraining
from htmlib.model.hierarchy.guarding import train_sentinel
from htmlib.model.hierarchy.learning import Knowledge, Plan
from htmlib.model.hierarchy.memory import Memory
from htmlib.model.hierarchy.new_classes import ESTABLISHED, all_classes, places, widened
from htmlib.model.hierarchy.presets import PRESETS, automatic, default_passes, default_steps
from htmlib.model.hierarchy.schedule import Schedule
from htmlib.model.hsr import LOSSES, SHARD, Refinement
from htmlib.model.messages import SACCADES, last_beliefs, read_all
from htmlib.model.movies import Film, as_clips, stills_or_clips
from htmlib.model.sentinel import Sentinel
from htmlib.runtime.threads import blocks, thread_map

AUTO = StrOptions({"auto"})


def _from(least: float, kind: type = Integral) -> list:
    return [Interval(kind, least, None, closed="left")]


@dataclass(kw_only=True, repr=False, eq=False)
class HierarchicalHTM(ClassifierMixin, ImageModel):
    """Levels of nodes that pass beliefs up and down: pretrained on movies, then refined on labels.

    The defaults are the best recipe; `preset` gives the paper's. A tuple has an entry for each level
    from the first, and its last entry serves all levels above. Sizes and rates that are left at "auto" follow
    `soft`, `optimizer` and the images.

    Parameters
    ----------
    levels : tuple of (field, stride) or (field, stride, pool), or "auto"
        The levels under the top node. A soft level with a `pool` sends one message for each square of so many
        positions across, and above level 1 its fields reach over the edge. "auto" follows the images.
    retina : int, optional
        The side that images are padded or cropped to. By default nothing is cropped, except without `soft`.
    n_shared : int or None
        In how many of the lowest levels all positions share one node; None is all.
    soft : bool
        Give each coincidence above level 1 an exponent for every group of every child, for HSR to learn.
    standardise : bool
        With `soft`, bring each group's log message to a mean of 0 and a variance of 1.
    contrast : float, "auto" or None
        Compare patches by their pattern, unless they vary by far fewer grey levels than this. None compares pixels.
        "auto" is 20 for marks on a plain ground, and otherwise 5.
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
        The most in a node, the top node included; the rarest are forgotten. A soft node has just so many, and its
        top node at least three for each class.
    transition_memory : tuple of int
        Over how many frames a transition counts.
    group_size : tuple of int
        About how many coincidences make a group.
    grouping : {"maxstab", "george", "nupic", "random", "shuffled", "appearance"} or function
        The last three are controls: MaxStab's groups dealt anew, grown from shuffled frames, or from look-alikes.
        Your own `rule(transitions)` takes a node's sparse, symmetric transition counts and gives the group of each
        coincidence.
    fuzzy : bool
        Let a coincidence belong to several groups.
    power : float, optional
        What messages are raised to before they are multiplied. By default 2 over the number of children,
        or 4.5 without `soft`.
    epochs : int or "auto"
        `fit` makes `epochs * iterations` passes, also through unlabelled images. "auto" is 19,000 / images ** 0.75
        passes, from 4 to 500; without `soft`, 4400 / sqrt(images), from 10 to 300.
    iterations : int
        The passes in an epoch, and in a `partial_fit`.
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
        share of unseen ones. None keeps all kinds but mirroring at full strength, and asks no held-out image.
    class_weight : dict or "balanced", optional
        How much the images of each class count, in the priors and in HSR.
    rehearse : bool
        Mix remembered examples into `partial_fit`, so that a few new images do not undo the rest.
    saccades : int
        Extra looks at prediction, each one pixel aside; at most 8. None is taken where they would do harm.
    pixel_range, image_shape, random_state, n_jobs
        As in `SingleLevelHTM`.

    Attributes
    ----------
    network_ : Network
    distortion_ : float
        The strength of the distortions at the end of `fit`.
    motions_ : Motions
        The kinds of distortion that held-out images allowed.
    looks_aside_ : bool
        Whether saccades are taken.
    examples_ : uint8 array
        Up to 1000 of the training images, and then every correction.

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
    contrast: float | str | None = "auto"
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
    decay: float = 0.3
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
    image_shape: tuple[int, ...] | None = None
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
            "contrast": [Interval(Real, 0, None, closed="neither"), None, AUTO],
            "start": [StrOptions({"pretrained", "random"})],
            "smoothing": [Interval(Real, 0, 1, closed="left")],
            "tolerated_errors": [Interval(Real, 0, 1, closed="right"), None],
            "epochs": [*_from(0), AUTO],
            "movie": [StrOptions({"zigzag", "walk"}), callable],
            "class_weight": [dict, StrOptions({"balanced"}), None],
            "max_dist": [*_from(0, Real), AUTO, None],
            "sigma": [*_from(1, Real), AUTO, None],
            "grouping": [StrOptions({*GROUPINGS, *CONTROLS}), callable],
            "power": [Interval(Real, 0, None, closed="neither"), None],
            "selection": [StrOptions({"all", "errors", "boosting"})],
            "loss": [StrOptions(set(LOSSES))],
            "optimizer": [StrOptions({"adam", "sgd"})],
            "saccades": [Interval(Integral, 0, len(SACCADES), closed="left")],
        }
    )

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """A model with a named recipe: "default", "wide", "tuples", "sdigit-paper", "usps-paper" or "mnist-paper"."""
        if name not in PRESETS:
            raise ValueError(f"There is no preset {name!r}; choose from {', '.join(PRESETS)}.")
        return cls(**PRESETS[name] | changes)

    def _validate_params(self) -> None:
        super()._validate_params()
        levels: Any = () if self.levels == "auto" else self.levels or [()]
        for depth, level in enumerate(levels):
            if np.shape(level) not in ((2,), (3,)):
                raise ValueError(f"levels must be pairs of (field, stride), like ((4, 4), (2, 2)); got {self.levels}.")
            is_shared = not isinstance(self.n_shared, int) or depth < self.n_shared
            if len(level) == 3 and not (self.soft and is_shared):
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
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        following = automatic(self.soft, self.optimizer)
        return given | {name: value for name, value in following.items() if given[name] == "auto"}

    def _settings(self, stage: Any) -> Any:
        recipe = self.recipe()
        return stage(**{field.name: recipe[field.name] for field in fields(stage)})

    def pretraining(self) -> Pretraining:
        """This model's settings of pretraining, for `htmlib.model.hierarchy.building`."""
        return self._settings(Pretraining)

    def refinement(self) -> Refinement:
        """This model's settings of HSR, for the functions of `htmlib.model.hsr`."""
        return self._settings(Refinement)

    def schedule(self) -> Schedule:
        """How much this model trains on an update."""
        if isinstance(self.epochs, str):
            return Schedule(partial(default_passes, soft=self.soft), default_steps, self.iterations, self.rehearse)
        passes = self.epochs * self.iterations
        return Schedule(lambda _: passes, lambda count: ceil(passes * count / PAIRS), self.iterations, self.rehearse)

    def _plan(self) -> Plan:
        stages = self.pretraining(), self.refinement(), self.schedule()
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
        self.sentinel_: Sentinel | None = None

    def _admit(self, labels: np.ndarray) -> None:
        """Give a column to each label that has none."""
        known = self.classes_
        self.classes_ = all_classes(known, labels)
        if len(self.classes_) > len(known):
            columns = places(self.classes_, known)
            self.network_ = widened(self.network_, columns, len(self.classes_))
            self.example_classes_ = columns[self.example_classes_]
            self.sentinel_ = None

    def _unlabelled(self, stills: ArrayLike | None, videos: Iterable[ArrayLike] | None) -> tuple[np.ndarray, list]:
        """Stills and clips as uint8, of the model's size and scale."""

        def checked(frames: ArrayLike, name: str) -> np.ndarray:
            try:
                return self._as_input(frames)
            except ValueError as error:
                raise ValueError(f"{name} does not suit: {error}") from error

        clips = [] if videos is None else [checked(clip, f"Clip {n}") for n, clip in enumerate(as_clips(videos))]
        none = np.empty((0, *self.image_shape_), np.uint8)
        return none if stills is None else checked(stills, "The stack of unlabelled images"), clips

    def _fit(self, images: np.ndarray, classes: np.ndarray, stills: np.ndarray, clips: list, crop: bool = True) -> None:
        plan = self._plan()
        memory = Memory(self.examples_, self.example_classes_, 0, 0, self.n_corrections_)
        known = learning.fit(plan, images, classes, memory, clips, crop)
        if len(stills) or clips:
            known = watching.watch(
                plan, known, stills, clips, self.preparation_.reads_writing, (images, classes), self._pool
            )
        self._adopt(known)

    def _pool(self, stills: np.ndarray, shots: list[np.ndarray]) -> Pool:
        """Which frame follows which. The controls of notebook 16 answer otherwise."""
        return Pool.of(stills, shots)

    def fit(
        self, X: ArrayLike, y: ArrayLike, videos: Iterable[ArrayLike] | None = None, unlabelled: ArrayLike | None = None
    ) -> Self:
        """Learn from labelled images. If this fails or is interrupted, the model stays as it was.

        `unlabelled` images and `videos`, clips of (frames, height, width), then teach by time: what the network reads
        in one frame is the label of the next.
        """
        with self._draft() as draft:
            images, classes = draft._training_set(X, y)
            named = np.array(list(self.class_weight) if isinstance(self.class_weight, dict) else [], object)
            if len(unknown := named[places(draft.classes_, named) < 0]):
                raise ValueError(f"class_weight names {unknown.tolist()}, which are not among the classes.")
            draft._fit(images, classes, *draft._unlabelled(unlabelled, videos))
        return self

    def _training_set(self, X: ArrayLike, y: ArrayLike, fewest_classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
        self.n_corrections_ = 0
        return super()._training_set(X, y, fewest_classes)

    def watch(self, videos: Iterable[ArrayLike]) -> Self:
        """Learn without labels, from a stack of still images or from clips of (frames, height, width).

        A fitted model goes on learning by time. If it still remembers every image that it has seen, it first
        pretrains anew on any clips. A new model only pretrains, and can then `transform` and `partial_fit`.
        """
        stills, clips = stills_or_clips(videos)
        with self._draft() as draft:
            if self.__sklearn_is_fitted__() and len(self.classes_):
                self._validate_params()
                draft._watch(*self._unlabelled(stills, clips))
            else:
                frames = np.concatenate(clips) if clips else np.asarray(stills)
                images, classes = draft._training_set(frames, np.zeros(len(frames)), fewest_classes=1)
                draft._adopt(learning.start(draft._plan(), images, draft._unlabelled(None, clips)[1]))
                draft.classes_ = classes[:0]
        return self

    def _watch(self, stills: np.ndarray, clips: list[np.ndarray]) -> None:
        remembers_all = self.n_seen_ <= len(self.examples_)
        if clips and remembers_all and len(np.unique(self.example_classes_)) == len(self.classes_):
            self._fit(self.examples_, self.example_classes_, stills, clips)
        else:
            are_strokes = self.preparation_.reads_writing
            self._adopt(watching.watch(self._plan(), self._knowledge(), stills, clips, are_strokes, None, self._pool))
        self._hold_corrections()

    def _hold_corrections(self) -> None:
        if self.n_corrections_:
            self._adopt(correcting.hold(self._plan(), self._knowledge(), self.saccades))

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
                draft._hold_corrections()
            else:
                images, numbers = draft._training_set(X, y, fewest_classes=1)
                is_telling = len(images) >= N_EXAMPLES  # a few images do not show how far later ones will reach
                draft._fit(images, numbers, images[:0], [], crop=is_telling)
            if classes is not None:
                draft._admit(column_or_1d(classes))
        return self

    def correct(self, image: ArrayLike, label: Any) -> Self:
        """Learn one image on the spot, and keep it so through all later learning. The label may be a new class."""
        check_is_fitted(self)
        stack, labels = np.asarray(image)[None], np.array([label])
        with self._draft() as draft:
            [number] = places(self.classes_, labels)
            if np.sum(self.example_classes_ == number) < ESTABLISHED:  # a young class has much to learn from it
                draft.partial_fit(stack, labels)
                [number] = places(draft.classes_, labels)
            known = draft._knowledge()
            draft._adopt(replace(known, memory=known.memory.corrected(self._images(stack)[0], number)))
            draft._hold_corrections()
            if not correcting.all_are_read(draft._knowledge(), self.saccades):
                raise ValueError("The model cannot tell this image from one that was corrected to another class.")
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The beliefs of the level under the top node, (n, groups of each position in turn); a position's sum to 1."""
        images = self._images(X)
        return read_all(partial(last_beliefs, self.network_), images, self.network_.levels[0].block, self.n_jobs)

    def _check_classes(self) -> None:
        check_is_fitted(self)
        if not len(self.classes_):
            raise NotFittedError("This model has only watched clips, and knows no class; call partial_fit with labels.")

    def sentinel(self) -> Sentinel:
        """The network that knows strangers. It takes a few seconds, and is then kept until the model learns more."""
        self._check_classes()
        self.sentinel_ = self.sentinel_ or train_sentinel(self._knowledge(), self.preparation_, self.n_jobs)
        return self.sentinel_

    def familiarity(self, X: ArrayLike) -> np.ndarray:
        """For each image, the share of unseen images of the known classes that look less familiar, from 0 to 1.

        So refusing what is under 0.01 refuses about 1% of those, and most strangers.
        """
        images = self._images(X)
        return self.sentinel().familiarity(images, self.n_jobs)

    def explain(self, X: ArrayLike, label: Any = None, against: Any = None) -> np.ndarray:
        """Each pixel's evidence for one class against another, (n, height, width), in log odds.

        By default `label` is each image's likeliest class, and `against` the likeliest of the others.
        """
        ranked = np.argsort(-self.predict_proba(X), axis=1)
        named = np.array([name for name in (label, against) if name is not None], object)
        if len(unknown := named[places(self.classes_, named) < 0]):
            raise ValueError(f"The model has no class {unknown[0]!r}.")

        def number(name: Any, otherwise: np.ndarray) -> np.ndarray:
            return otherwise if name is None else places(self.classes_, np.array([name])).repeat(len(ranked))

        wanted = number(label, ranked[:, 0])
        other = number(against, np.where(ranked[:, 0] == wanted, ranked[:, 1 % len(self.classes_)], ranked[:, 0]))
        images = self._images(X)

        def evidence(part: slice) -> np.ndarray:
            return pixel_evidence(self.network_, images[part], wanted[part], other[part])

        return np.concatenate(thread_map(evidence, blocks(len(images), SHARD), self.n_jobs, "explaining"))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class, (n, classes)."""
        self._check_classes()
        block = self.network_.levels[0].block // (1 + self.saccades)
        return read_all(partial(self._knowledge().beliefs, saccades=self.saccades), self._images(X), block, self.n_jobs)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest posterior."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]
