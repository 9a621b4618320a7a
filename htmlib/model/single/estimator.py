"""The single-level network of Štolc & Bajla as a scikit-learn classifier."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import Interval, StrOptions

from htmlib.imaging import frame
from htmlib.model import scales
from htmlib.model.classifier import COMMON_CONSTRAINTS, ImageModel
from htmlib.model.geometry import Architecture
from htmlib.model.grouping import GROUPINGS, Rule, find_groups, win_shares
from htmlib.model.levels.patches import PatchLevel
from htmlib.model.levels.tuples import TupleLevel
from htmlib.model.merging import cut, merge_order, safe_count
from htmlib.model.movies import ORDERINGS, Order, make_movie
from htmlib.model.network import Network, Node
from htmlib.model.single import inference
from htmlib.model.spatial import probe, quantise
from htmlib.model.tables import group_table
from htmlib.model.transitions import count_arrivals, count_transitions
from htmlib.runtime.threads import blocks, thread_map

BLOCK = 128  # images inferred at a time


def _fewest_groups(layout: Architecture, n_classes: int) -> int:
    """The paper's best has 11 groups where 16 nodes see each pixel. With fewer witnesses, each must say more."""
    coverage = min((layout.patch / layout.stride) ** 2, 16)
    return max(round(11 * 16 / coverage), n_classes + 1)


@dataclass(repr=False, eq=False)
class SingleLevelHTM(ClassifierMixin, ImageModel):
    """One level of nodes under a top node, trained on a movie made from still images.

    Parameters
    ----------
    architecture : str
        `retina_patch_overlap_grid`. "auto" is "28_8_6_11" for 16×16 images, and scaled for others.
    max_dist : float or "auto"
        A patch farther than this from all stored ones is stored; "auto" estimates it by box counting.
    sigma : float or "auto"
        Width of the Gaussian that turns distances into beliefs; "auto" maximises their entropy.
    transition_memory : int
        How many frames back a transition is counted.
    n_groups : int or "auto"
        The most temporal groups in a node. "auto" aims at 11, or more with many classes or little overlap,
        and stops a node's merging before one group holds over a third of its coincidences.
    ordering : {"greedy", "genetic", "genetic-greedy", "by-class", "shuffled", "exhaustive"} or function
        How the movie is made. Your own `order(images, labels)` gives the index of each frame's image.
    grouping : {"nupic", "maxstab", "george"} or function
        The last two grow groups of the size that `n_groups` implies, and may make more. Your own
        `rule(transitions)` takes a node's sparse, symmetric transition counts and gives the group of each
        coincidence; `n_groups` is then unused.
    pooling : {"max", "sum"}
        NuPIC's maxProp or sumProp.
    top_score : {"dot", "product"}
        Whether the top node adds or multiplies the beliefs that a tuple selects.
    equalize_groups : bool
        Prefer groups of equal size.
    pixel_range : (float, float), optional
        The values mapped to 0 and 255, the unit of `max_dist` and `sigma`. By default the training data's.
    image_shape : (int, int), optional
        Height and width of flattened images that are not square.
    random_state : int, optional
        Seed of the random orderings.
    n_jobs : int
        Threads; -1 uses all cores. Results do not depend on it.

    Attributes
    ----------
    network_ : Network
    max_dist_, sigma_ : float
        The values used.

    Examples
    --------
    >>> import htmlib
    >>> data = htmlib.load_dataset("digits")
    >>> model = htmlib.SingleLevelHTM("24_8_4_5", n_groups=22).fit(data.train.images, data.train.labels)
    >>> model.score(data.test.images, data.test.labels) > 0.9
    True
    """

    architecture: str = "auto"
    _: KW_ONLY
    max_dist: float | str = "auto"
    sigma: float | str = "auto"
    transition_memory: int = 64
    n_groups: int | str = "auto"
    ordering: str | Order = "greedy"
    grouping: str | Rule = "nupic"
    pooling: str = "max"
    top_score: str = "dot"
    equalize_groups: bool = False
    pixel_range: tuple[float, float] | None = None
    image_shape: tuple[int, int] | None = None
    random_state: Any = None
    n_jobs: int | None = -1

    sees_colour: ClassVar = False
    _parameter_constraints: ClassVar[dict] = COMMON_CONSTRAINTS | {
        "architecture": [str, Architecture],
        "max_dist": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
        "sigma": [Interval(Real, 0, None, closed="neither"), StrOptions({"auto"})],
        "transition_memory": [Interval(Integral, 1, None, closed="left")],
        "n_groups": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"})],
        "ordering": [StrOptions(set(ORDERINGS)), callable],
        "grouping": [StrOptions(set(GROUPINGS)), callable],
        "pooling": [StrOptions({"max", "sum"})],
        "top_score": [StrOptions({"dot", "product"})],
        "equalize_groups": ["boolean"],
    }

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from labelled images. If this fails or is interrupted, the model stays as it was."""
        with self._draft() as draft:
            draft.network_ = draft._learn(*draft._training_set(X, y))
        return self

    def _learn(self, images: np.ndarray, classes: np.ndarray) -> Network:
        """Learn each node's coincidences and groups from the movie, then the top node from the labels."""
        auto = self.architecture == "auto"
        layout = Architecture.for_side(max(images.shape[1:])) if auto else Architecture.parse(self.architecture)
        layout.fields(images.shape[1:])  # refuses images that do not fit, before any work
        rng = np.random.default_rng([self._seed(), 0])
        movie = make_movie(images, self.classes_[classes], self.ordering, layout.retina, rng, self.n_jobs)
        if len(unseen := np.setdiff1d(classes, classes[movie.sources])):
            raise ValueError(f"The ordering left out every image of the classes {self.classes_[unseen].tolist()}.")
        shape, pixels = movie.frames.shape[1:], movie.frames.reshape(len(movie.frames), -1)
        fields = layout.fields(shape)
        samples = scales.node_patches(movie.frames, fields) if "auto" in (self.max_dist, self.sigma) else []
        self.max_dist_ = (
            scales.box_count(samples, self.n_jobs).turning_point() if self.max_dist == "auto" else float(self.max_dist)
        )
        fewest = _fewest_groups(layout, len(self.classes_))

        def learn_node(field: np.ndarray) -> tuple[Node, np.ndarray]:
            coincidences, winners = quantise(pixels.take(field, axis=1), self.max_dist_)
            history = winners, len(coincidences), self.transition_memory, movie.sweeps
            groups = self._groups(count_transitions(*history), winners, fewest)
            return Node(field[None], coincidences, group_table(groups, count_arrivals(*history))), groups[winners]

        n_jobs = 1 if callable(self.grouping) else self.n_jobs  # a user's rule may draw random numbers
        nodes, winning = map(list, zip(*thread_map(learn_node, fields, n_jobs, "nodes"), strict=True))
        stored = [node.coincidences for node in nodes]
        self.sigma_ = scales.estimate_sigma(samples, stored, self.n_jobs) if self.sigma == "auto" else float(self.sigma)
        if self.pooling == "sum":  # the nearest coincidence's group need not win
            winning = thread_map(lambda node: self._winning_groups(node, pixels), nodes, self.n_jobs, "groups")
        top = inference.learn_top(np.stack(winning, axis=1), classes[movie.sources])
        return Network(shape, [PatchLevel(nodes, self.sigma_), TupleLevel([top])], np.bincount(classes) / len(classes))

    def _groups(self, transitions: csr_array, winners: np.ndarray, fewest: int) -> np.ndarray:
        count = transitions.shape[0]
        n_groups = fewest if isinstance(self.n_groups, str) else self.n_groups
        if self.grouping != "nupic":
            return find_groups(self.grouping, transitions, win_shares(winners, count), math.ceil(count / n_groups))
        merges = merge_order(transitions, self.equalize_groups)
        return cut(merges, safe_count(merges, fewest) if self.n_groups == "auto" else n_groups)

    def _winning_groups(self, node: Node, pixels: np.ndarray) -> np.ndarray:
        probed = probe(node.coincidences)
        close = (inference.closeness(pixels[block], node.children[0], probed) for block in blocks(len(pixels), BLOCK))
        return np.concatenate([inference.sum_pool(c, node.table, self.sigma_).argmax(0) for c in close], dtype=np.int32)

    def _message(self, images: np.ndarray) -> np.ndarray:
        first = cast(PatchLevel, self.network_.levels[0])
        pixels = frame(images, self.network_.shape).reshape(len(images), -1)
        pooled = []
        for node, probed in zip(first, first.probes, strict=True):
            closeness = inference.closeness(pixels, node.children[0], probed)
            pooled.append(inference.pool_groups(closeness, node, first.sigma, self.pooling))
        return inference.gaussian(np.concatenate(pooled), first.sigma, log=self.top_score == "product")

    def group_beliefs(self, X: ArrayLike) -> np.ndarray:
        """Level 1's output, (n, groups of all nodes in turn); its logarithm under `top_score="product"`."""
        images = self._images(X)
        return np.hstack(thread_map(lambda b: self._message(images[b]), blocks(len(images), BLOCK), self.n_jobs)).T

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The beliefs of level 1, (n, groups of all nodes in turn)."""
        beliefs = self.group_beliefs(X)
        return np.exp(beliefs) if self.top_score == "product" else beliefs

    def taps(self) -> np.ndarray:
        """For each tuple of the top node, the columns of `group_beliefs` that it selects."""
        first, top = self.network_.levels
        return cast(TupleLevel, top).taps(first.sizes())[0]

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        """The score of each class's best tuple, (n, classes)."""
        images = self._images(X)
        taps = self.taps()

        def score(block: slice) -> np.ndarray:
            return inference.class_scores(self._message(images[block]), taps, self.network_.top.table)

        return np.concatenate(thread_map(score, blocks(len(images), BLOCK), self.n_jobs, "predicting"))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """`class_scores`, or with two classes the second's lead over the first."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest score."""
        best = self.class_scores(X).argmax(1)
        return self.classes_[best]
