"""The same hierarchy with no labels at all, as a scikit-learn clusterer."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.base import ClusterMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from htmlib.model.classifier import COMMON_CONSTRAINTS, N_EXAMPLES, ImageModel
from htmlib.model.coherence import Pool, learn_from_time
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.hierarchy.learning import Knowledge
from htmlib.model.hierarchy.memory import Memory
from htmlib.model.hierarchy.pretraining import pretrain
from htmlib.model.hierarchy.watching import motion
from htmlib.model.messages import last_beliefs, posterior, read_all
from htmlib.model.movies import choose_patterns
from htmlib.model.network import Network

MOST_CLUSTERS = 100  # a step's 128 pairs cannot balance many more


@dataclass(repr=False, eq=False)
class UnsupervisedHTM(ClusterMixin, ImageModel):
    """The default hierarchy, taught by time alone. The top node's temporal groups are its clusters.

    Images that a small motion turns into one another end in one group, and the groups are about equally large.

    Parameters
    ----------
    n_clusters : int
    epochs : int or "auto"
        Passes through the images. "auto" makes 45 × images ** (1/3) steps of 128 pairs.
    distortion : float
        The strength of the motion from one frame to the next.
    pixel_range, image_shape, random_state, n_jobs
        As in `SingleLevelHTM`.

    Attributes
    ----------
    labels_ : int array
        The group of each training image.
    network_ : Network

    Examples
    --------
    >>> import htmlib
    >>> data = htmlib.load_dataset("digits")
    >>> groups = htmlib.UnsupervisedHTM(10, epochs=2, random_state=0).fit(data.train.images)
    >>> few = data.train.per_class(3)
    >>> groups.named(few.images, few.labels).classes_
    array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])
    """

    n_clusters: int = 10
    _: KW_ONLY
    epochs: int | str = "auto"
    distortion: float = 1.0
    pixel_range: tuple[float, float] | None = None
    image_shape: tuple[int, ...] | None = None
    random_state: Any = None
    n_jobs: int | None = -1

    _parameter_constraints: ClassVar[dict] = COMMON_CONSTRAINTS | {
        "n_clusters": [Interval(Integral, 1, MOST_CLUSTERS, closed="both")],
        "epochs": [Interval(Integral, 0, None, closed="left"), StrOptions({"auto"})],
        "distortion": [Interval(Real, 0, None, closed="left")],
    }

    def _classifier(self) -> HierarchicalHTM:
        """The default recipe, with this model's settings."""
        shared = {name: getattr(self, name) for name in ("distortion", *COMMON_CONSTRAINTS)}
        return HierarchicalHTM(**shared)

    def _pool(self, stills: np.ndarray) -> Pool:
        return Pool.of(stills)

    def fit(self, X: ArrayLike, y: None = None, seen: Callable[[Network, float], None] | None = None) -> Self:
        """Find groups; `y` is ignored. After each step `seen` gets the network and the share of the run done."""
        with self._draft() as draft:
            X = X if hasattr(X, "shape") else np.asarray(X)
            images, _ = draft._training_set(X, np.zeros(np.shape(X)[:1]), fewest_classes=1)
            if len(images) < self.n_clusters:
                raise ValueError(f"n_samples={len(images)} images cannot fill n_clusters={self.n_clusters} groups.")
            distortion = motion(self.distortion, draft.preparation_.reads_writing)
            plan = self._classifier().set_params(epochs=self.epochs, iterations=1, distortion=distortion)._plan()
            rng = plan.rng()
            dealt = rng.permutation(len(images)) % self.n_clusters  # the top node starts with random groups
            network = pretrain(images, dealt, plan.pretraining, rng, self.n_jobs)
            steps, report = plan.schedule.steps(len(images)), seen and partial(seen, network)
            pool = self._pool(images)
            learn_from_time(
                network, pool, images[:0], dealt[:0], plan.refinement, steps, rng, n_jobs=self.n_jobs, seen=report
            )
            draft.network_, draft.classes_ = network, np.arange(self.n_clusters)
            draft.labels_ = draft._read(posterior, images).argmax(1)
        return self

    def _read(self, compute: Callable, images: np.ndarray) -> np.ndarray:
        return read_all(partial(compute, self.network_), images, self.network_.levels[0].block, self.n_jobs)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each group, (n, n_clusters)."""
        return self._read(posterior, self._images(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest group."""
        return self.predict_proba(X).argmax(1)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The beliefs of the level under the top node, as `HierarchicalHTM.transform` gives them."""
        return self._read(last_beliefs, self._images(X))

    def named(self, X: ArrayLike, y: ArrayLike) -> HierarchicalHTM:
        """A classifier whose classes are these groups, named by a few labelled images. It can go on learning.

        Each class gets the group that suits it best, and each group that is left joins the class that it suits best.
        """
        check_is_fitted(self)
        model, images = self._classifier(), self._images(X)
        labels = column_or_1d(y)
        check_consistent_length(images, labels)
        check_classification_targets(labels)
        model.__dict__ |= {name: value for name, value in vars(self).items() if name.endswith("_")}
        del model.labels_
        model.classes_, classes = np.unique(labels, return_inverse=True)
        if len(model.classes_) > self.n_clusters:
            raise ValueError(f"{self.n_clusters} groups cannot take the names of {len(model.classes_)} classes.")
        beliefs = self._read(posterior, images)
        suits = np.array([beliefs[classes == number].mean(0) for number in range(len(model.classes_))])
        names = suits.argmax(0)
        own_classes, own_groups = linear_sum_assignment(suits, maximize=True)
        names[own_groups] = own_classes
        n_seen = len(self.labels_) + len(images)
        kept = choose_patterns(classes, N_EXAMPLES, np.random.default_rng(0))
        memory = Memory(images[kept], classes[kept], n_seen, n_seen)
        model._adopt(Knowledge(_merged(copy.deepcopy(self.network_), names), memory, self.distortion))
        return model


def _merged(network: Network, names: np.ndarray) -> Network:
    """The network whose posterior for a class is the sum of those for the groups with its name."""
    shares = network.priors[:, None] * (names[:, None] == np.arange(names.max() + 1))
    priors = shares.sum(0)
    table = (network.top.dense_table() @ (shares / priors)).astype(np.float32)
    top = replace(network.levels[-1], nodes=[replace(network.top, table=table)])
    return Network(network.shape, [*network.levels[:-1], top], priors)
