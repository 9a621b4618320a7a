"""The hierarchy of Rehn & Maltoni, pretrained and then refined by HSR, as a scikit-learn classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from htmlib.model.classifier import COMMON_CONSTRAINTS
from htmlib.model.grouping import GROUPINGS
from htmlib.model.hierarchy import fused
from htmlib.model.hierarchy.learning import Learner
from htmlib.model.hierarchy.presets import PRESETS
from htmlib.model.hsr import BLOCK, LOSSES
from htmlib.model.messages import SACCADES, last_beliefs, posterior
from htmlib.runtime.threads import blocks, thread_map

FUSED_BLOCK = 240  # looks at a time; the fused kernels keep no activations when they only predict


def _from(least: float, kind: type = Integral) -> list:
    return [Interval(kind, least, None, closed="left")]


@dataclass(kw_only=True, repr=False, eq=False)
class HierarchicalHTM(Learner):
    """Levels of nodes that pass beliefs up and down: pretrained on movies, then refined on labels.

    The defaults are the best recipe; `preset` gives the paper's. A tuple has an entry for each level
    from the first, and its last entry serves all levels above.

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
        How many pixels a pattern may leave the retina by, in a movie.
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

    _parameter_constraints: ClassVar[dict] = (
        COMMON_CONSTRAINTS
        | dict.fromkeys(["max_coincidences", "transition_memory", "group_size", "group_rate"], [tuple, list])
        | dict.fromkeys(["top_from_stills", "fuzzy", "anneal", "fixed_groups", "rehearse", "soft"], ["boolean"])
        | dict.fromkeys(["margin", "iterations"], _from(0))
        | dict.fromkeys(["retina", "n_patterns", "batch_size"], [*_from(1), None])
        | dict.fromkeys(["output_rate", "coincidence_rate", "exponent_rate", "decay", "distortion"], _from(0, Real))
        | dict.fromkeys(["top_percent_groups", "sparse_pcg"], [Interval(Real, 1, 100, closed="both"), None])
        | {
            "levels": [tuple, list, StrOptions({"auto"})],
            "n_shared": [*_from(0), None],
            "contrast": [Interval(Real, 0, None, closed="neither"), None],
            "start": [StrOptions({"pretrained", "random"})],
            "smoothing": [Interval(Real, 0, 1, closed="left")],
            "tolerated_errors": [Interval(Real, 0, 1, closed="right"), None],
            "epochs": [*_from(0), StrOptions({"auto"})],
            "movie": [StrOptions({"zigzag", "walk"}), callable],
            "class_weight": [dict, StrOptions({"balanced"}), None],
            "max_dist": [*_from(0, Real), StrOptions({"auto"}), None],
            "sigma": [*_from(1, Real), StrOptions({"auto"}), None],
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
        if self.levels != "auto" and not (self.levels and all(np.shape(pair) == (2,) for pair in self.levels)):
            raise ValueError(f"levels must be pairs of (field, stride), like ((4, 4), (2, 2)); got {self.levels}.")
        if isinstance(self.class_weight, dict) and not all(0 < w < np.inf for w in self.class_weight.values()):
            raise ValueError(f"class_weight needs finite weights above 0; got {self.class_weight}.")
        if self.optimizer == "adam" and (self.fixed_groups or self.sparse_pcg):
            raise ValueError("fixed_groups and sparse_pcg need optimizer='sgd': Adam keeps every entry above 0.")
        for name, least in {"max_coincidences": 1, "transition_memory": 1, "group_size": 1, "group_rate": 0}.items():
            values = [least if v is None and name == "max_coincidences" else v for v in getattr(self, name)]
            if not values or not all(isinstance(v, Integral if least else Real) and float(v) >= least for v in values):
                raise ValueError(f"{name} needs a number from {least} for each level; got {getattr(self, name)}.")

    def _for_each(self, X: ArrayLike, compute: Callable[[np.ndarray], np.ndarray], block: int) -> np.ndarray:
        """A row for each image. BLAS may round by an image's place in its block, so the images go in sorted order."""
        images = self._images(X)
        as_bytes = images.ravel().view(f"V{images[0].size}")
        _, order, places = np.unique(as_bytes, return_index=True, return_inverse=True)
        pieces = [order[part] for part in blocks(len(order), block)]
        found = thread_map(lambda piece: compute(images[piece]), pieces, self.n_jobs, "predicting")
        return np.concatenate(found)[places]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The beliefs of the level under the top node, (n, groups of each position in turn); a position's sum to 1."""
        return self._for_each(X, lambda images: last_beliefs(self.network_, images), BLOCK)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class, (n, classes).

        Saccades see the same image, so their joint posterior is tempered to count as one look.
        """
        check_is_fitted(self)
        if not len(self.classes_):
            raise NotFittedError("This model has only watched clips, and knows no class; call partial_fit with labels.")
        looks = 1 + self.saccades
        block = (FUSED_BLOCK if fused.suits(self.network_) else BLOCK) // looks
        joint = self._for_each(X, lambda images: posterior(self.network_, images, self.saccades), block)
        tempered = joint ** (1 / looks)
        if self.network_.top.exponents is not None:  # the mean of the looks' posteriors, in logarithms
            tempered *= self.network_.priors ** (1 - 1 / looks)
        return tempered / tempered.sum(1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest posterior."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]
