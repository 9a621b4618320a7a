"""Other classifiers, on the default HTM's terms: its distortions in training and its saccades in testing."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from htmlib.imaging import Motions, distort, shift
from htmlib.model.messages import SACCADES, looks_at


def pixels(images: np.ndarray) -> np.ndarray:
    """Images as rows of numbers from 0 to 1."""
    return images.reshape(len(images), -1) / np.float32(255)


@dataclass(kw_only=True, repr=False, eq=False)
class Rival(ClassifierMixin, BaseEstimator):
    """A classifier whose evidence for each class is added up over its looks."""

    distortion: float = 0.0
    motions: Motions = Motions()
    saccades: int = 0
    random_state: int = 0

    def learn(self, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> int:
        """Learn classes numbered from 0, and say how many numbers that stores."""
        raise NotImplementedError

    def evidence(self, images: np.ndarray) -> np.ndarray:
        """(images, classes) from one look: log odds where the method has them, and otherwise votes."""
        raise NotImplementedError

    def fit(self, images: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self.n_parameters_ = self.learn(images, classes, np.random.default_rng(self.random_state))
        return self

    def predict(self, images: np.ndarray) -> np.ndarray:
        looks = [self.evidence(look) for look in looks_at(images, self.saccades, self.motions.mirror)]
        return self.classes_[np.sum(looks, axis=0).argmax(1)]


@dataclass(kw_only=True, repr=False, eq=False)
class InPasses(Rival):
    """Goes over its images until it was `shown` so many, and like the HTM sees them distorted anew each time."""

    shown: int
    pass_limits: tuple[int, int]

    def passes(self, count: int) -> int:
        return int(np.clip(self.shown // count, *self.pass_limits))

    def distorted(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return distort(images, self.distortion, rng, self.motions)


@dataclass(kw_only=True, repr=False, eq=False)
class AtOnce(Rival):
    """Is fitted to all its images together, so its distortions are whole copies, of about `extra` images in all.

    It sees the principal components that hold a share `variance`, or with None the pixels.
    """

    extra: int
    copy_limits: tuple[int, int]
    variance: float | None = None
    model_: Any = field(init=False)

    def learn_points(self, points: np.ndarray, classes: np.ndarray) -> int:
        """Fit `model_`, and say how many numbers it stores."""
        raise NotImplementedError

    def points(self, images: np.ndarray) -> np.ndarray:
        return self.pca_.transform(pixels(images)) if self.variance else pixels(images)

    def learn(self, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> int:
        if self.distortion:
            count = np.clip(self.extra // len(images), *self.copy_limits)
            copies = [distort(images, self.distortion, rng, self.motions) for _ in range(count)]
            images, classes = np.concatenate([images, *copies]), np.tile(classes, 1 + count)
        if self.variance:
            self.pca_ = PCA(self.variance, svd_solver="covariance_eigh").fit(pixels(images))
        return self.learn_points(self.points(images), classes) + self.axes_size()

    def axes_size(self) -> int:
        return self.pca_.components_.size if self.variance else 0

    def evidence(self, images: np.ndarray) -> np.ndarray:
        decisions = self.model_.decision_function(self.points(images))
        return np.c_[-decisions, decisions] if decisions.ndim == 1 else decisions  # two classes give one number


@dataclass(kw_only=True, repr=False, eq=False)
class Neighbours(AtOnce):
    """A vote among the `k` nearest images, weighted by nearness."""

    k: int

    def learn_points(self, points: np.ndarray, classes: np.ndarray) -> int:
        nearest = KNeighborsClassifier(min(self.k, len(points)), weights="distance", algorithm="brute")
        self.model_ = nearest.fit(points, classes)
        return points.size

    def evidence(self, images: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(self.points(images))


@dataclass(kw_only=True, repr=False, eq=False)
class Linear(AtOnce):
    """Logistic regression."""

    C: float

    def learn_points(self, points: np.ndarray, classes: np.ndarray) -> int:
        self.model_ = LogisticRegression(alpha=1 / self.C, max_iter=200).fit(points, classes)
        return self.model_.coef_.size


@dataclass(kw_only=True, repr=False, eq=False)
class Quadratic(AtOnce):
    """A Gaussian cloud for each class."""

    shrinkage: float

    def learn_points(self, points: np.ndarray, classes: np.ndarray) -> int:
        self.model_ = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=self.shrinkage).fit(points, classes)
        return self.model_.means_.size + np.size(self.model_.rotations_)


@dataclass(kw_only=True, repr=False, eq=False)
class SVM(AtOnce):
    """An RBF support vector machine. `gamma` is in units of the points' whole variance."""

    gamma: float
    C: float

    def learn_points(self, points: np.ndarray, classes: np.ndarray) -> int:
        self.model_ = SVC(C=self.C, gamma=self.gamma / points.var(0).sum(), cache_size=1000).fit(points, classes)
        return self.model_.support_vectors_.size + self.model_.dual_coef_.size


class VirtualSVM(SVM):
    """An SVM that is fitted again on its support vectors and their shifts by a pixel."""

    def learn(self, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> int:
        if self.distortion:
            raise ValueError("A virtual SVM has its own shifts in place of distortions.")
        super().learn(images, classes, rng)
        support = self.model_.support_
        moved = np.concatenate([shift(images[support], *step) for step in SACCADES[:5]])
        return self.learn_points(self.points(moved), np.tile(classes[support], 5)) + self.axes_size()


@dataclass(kw_only=True, repr=False, eq=False)
class MLP(InPasses):
    """A network with one hidden layer of `units`, and a weight decay of `alpha`."""

    units: int
    alpha: float

    def learn(self, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> int:
        seeded = np.random.RandomState(self.random_state)  # a plain seed would shuffle every pass alike
        self.model_ = MLPClassifier((self.units,), alpha=self.alpha, random_state=seeded)
        for _ in range(self.passes(len(images))):
            self.model_.partial_fit(pixels(self.distorted(images, rng)), classes, classes=np.unique(classes))
        return sum(weights.size for weights in self.model_.coefs_)

    def evidence(self, images: np.ndarray) -> np.ndarray:
        return np.log(self.model_.predict_proba(pixels(images)) + 1e-30)
