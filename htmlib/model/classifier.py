"""What the estimators share: checking images and labels, the pixel scale, and saving."""

import copy
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from htmlib.imaging import MAX_SIDE, rescale
from htmlib.model.files.writing import write_model
from htmlib.model.movies import choose_patterns
from htmlib.model.network import Network
from htmlib.model.pixels import are_faint, check_scale, training_range
from htmlib.preparing import choosing
from htmlib.preparing.colour import with_channels
from htmlib.preparing.preparation import Preparation, preparation_of, prepared

N_EXAMPLES = 1000  # training images that a model keeps, to rehearse
COMMON_CONSTRAINTS: dict[str, list] = {
    "pixel_range": ["array-like", None],
    "image_shape": ["array-like", None],
    "random_state": ["random_state"],
    "n_jobs": [Integral, None],
}


class ImageModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A model of images, given as (n, height, width), flattened, or with 1 or 3 channels first or last."""

    sees_colour: ClassVar[bool] = True

    pixel_range: tuple[float, float] | None
    image_shape: tuple[int, ...] | None
    random_state: Any
    network_: Network
    classes_: np.ndarray
    preparation_: Preparation

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return sum(groups * positions for groups, positions in self.network_.levels[-2].sizes())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def save(self, path: str | os.PathLike) -> None:
        """Write the fitted model to one `.npz` file, whole or not at all. `load_model` reads it."""
        check_is_fitted(self)
        write_model(self, path)

    def _seed(self) -> int:
        return check_random_state(self.random_state).randint(2**31)

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """A copy to learn on, which takes this model's place only if nothing fails and nobody interrupts."""
        draft = copy.copy(self)
        yield draft
        self.__dict__ = draft.__dict__

    def _training_set(self, X: ArrayLike, y: ArrayLike, fewest_classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
        """Learn the image shape, pixel range, preparation and classes; give uint8 images and class numbers."""
        self._validate_params()
        known = preparation_of(X)
        declared = self.image_shape or (known and known.image_shape)
        X = _as_stack(X, declared)
        if np.ndim(X) == 4 and all((image == image[..., :1]).all() for image in X):
            X = X[..., 0]
        elif np.ndim(X) == 4 and not self.sees_colour:
            X = with_channels(X, 1)
        X, shape = _flatten(X)
        pixels, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < fewest_classes:
            raise ValueError(f"Training needs at least two classes; got one class, {self.classes_[0]}.")
        self.image_shape_ = shape or _unflattened_shape(pixels.shape[1], declared)
        if max(self.image_shape_[:2]) > MAX_SIDE:
            raise ValueError(f"Images of {_size(self.image_shape_)} pixels exceed {MAX_SIDE} a side; shrink them.")
        usual = (0, 255) if known else training_range(pixels, self.image_shape_)
        low, high = map(float, usual if self.pixel_range is None else self.pixel_range)
        if pixels.min() == pixels.max():
            raise ValueError(f"The training images are constant: every pixel is {pixels.min()}.")
        if not low < high:
            raise ValueError(f"pixel_range must be (low, high) with low below high; got {self.pixel_range}.")
        self.pixel_range_ = (low, high)
        self.knows_faint_ = bool(0 < are_faint(pixels, self.pixel_range_).mean() < 0.5)
        images = self._rescale(pixels)
        is_known = known and (low, high) == (0, 255) and known.image_shape == self.image_shape_
        self.preparation_ = known if known and is_known else choosing.like(images, classes, self.pixel_range_)
        kept = choose_patterns(classes, N_EXAMPLES, np.random.default_rng(0))
        self._keep(images[kept], classes[kept])
        return images, classes

    def _keep(self, images: np.ndarray, classes: np.ndarray) -> None:
        self.examples_, self.example_classes_ = prepared(images, self.preparation_), classes

    def _images(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self._as_input(X)

    def _as_input(self, X: ArrayLike) -> np.ndarray:
        """Check new images against the training images, and give them as uint8."""
        X = _as_stack(X, None)
        if np.shape(X) == self.image_shape_ and self.image_shape_[0] > 1:
            raise ValueError(f"Got one image of {_size(self.image_shape_)} pixels; give a stack, as image[None].")
        if np.ndim(X) > 2:
            X = with_channels(X, self.preparation_.channels, self.preparation_.grey)
        X, shape = _flatten(X)
        if shape not in (None, self.image_shape_):
            raise ValueError(f"The model was fitted on {_size(self.image_shape_)} pixels; got {_size(shape)}.")
        return self._rescale(validate_data(self, X, reset=False))

    def _rescale(self, pixels: np.ndarray) -> np.ndarray:
        check_scale(pixels, self.pixel_range_, self.knows_faint_)
        return np.require(rescale(pixels, self.pixel_range_), np.uint8, ["C", "W", "E"]).reshape(-1, *self.image_shape_)


def _as_stack(X: Any, declared: Any) -> Any:
    """Colour images as (n, height, width, 3), and those of one channel as (n, height, width). Grey rows stay flat."""
    is_colour = declared is not None and len(declared) == 3
    if issparse(X) or (hasattr(X, "columns") and not is_colour):
        return X
    X = np.asarray(X)
    if X.ndim == 2 and is_colour:
        X = X.reshape(len(X), *declared)
    if X.ndim == 4 and X.shape[3] not in (1, 3):
        X = np.moveaxis(X, 1, 3) if X.shape[1] in (1, 3) else X
    if X.ndim > 4 or (X.ndim == 4 and X.shape[3] not in (1, 3)):
        raise ValueError(f"Images must be (n, height, width), or have 1 or 3 channels first or last; got {X.shape}.")
    return X[..., 0] if X.shape[3:] == (1,) else X


def _flatten(X: Any) -> tuple[Any, tuple[int, ...] | None]:
    """Flatten a stack of images, and give their shape if it was one."""
    if np.ndim(X) < 3:
        return X, None
    return X.reshape(len(X), math.prod(X.shape[1:])), X.shape[1:]


def _unflattened_shape(count: int, declared: Any) -> tuple[int, ...]:
    side = round(count**0.5)
    if declared is None and side**2 != count:
        raise ValueError(f"Rows of {count} pixels are not square images; give (n, height, width) or image_shape.")
    return np.empty(count).reshape((side, side) if declared is None else declared).shape


def _size(shape: Any) -> str:
    return "×".join(map(str, shape[:2]))
