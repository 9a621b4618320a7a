"""A paired test of two classifiers on one test set."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest, norm


@dataclass(frozen=True)
class Comparison:
    """Of `count` images, how many only the first classifier read rightly, and how many only the second."""

    only_first: int
    only_second: int
    count: int

    @property
    def difference(self) -> float:
        """The first's accuracy less the second's, from -1 to 1."""
        return (self.only_first - self.only_second) / self.count

    @property
    def pvalue(self) -> float:
        """McNemar's exact two-sided test: were the two equally good, each disagreement would be a coin's toss."""
        disagreements = self.only_first + self.only_second
        return float(binomtest(self.only_first, disagreements).pvalue) if disagreements else 1.0

    @property
    def interval(self) -> tuple[float, float]:
        """The difference's 95% interval: the normal one, with half an image added to each of the four outcomes."""
        count = self.count + 2
        first, second = (self.only_first + 0.5) / count, (self.only_second + 0.5) / count
        middle = first - second
        reach = norm.ppf(0.975) * np.sqrt((first + second - middle**2) / count)
        return float(max(middle - reach, -1)), float(min(middle + reach, 1))

    def __repr__(self) -> str:
        low, high = (100 * end for end in self.interval)
        return f"{100 * self.difference:+.2f} points (95% interval {low:+.2f} to {high:+.2f}), p = {self.pvalue:.3g}"


def compare(truth: ArrayLike, first: ArrayLike, second: ArrayLike) -> Comparison:
    """Set two arrays of predictions against the true labels, image by image.

    The result speaks of these two trained models. Training varies too, so compare several seeds.

    >>> compare([0] * 100, [0] * 100, [1] * 8 + [0] * 92)
    +8.00 points (95% interval +2.28 to +13.40), p = 0.00781
    """
    labels, *guesses = arrays = [np.asarray(values) for values in (truth, first, second)]
    if labels.ndim != 1 or not len(labels) or any(guess.shape != labels.shape for guess in guesses):
        shapes = ", ".join(str(array.shape) for array in arrays)
        raise ValueError(f"compare needs three arrays with one label for each image; got shapes {shapes}.")
    if len({isinstance(array[0], str) for array in arrays}) > 1:
        raise ValueError("Some of the labels are text and some are numbers, so they could never be equal.")
    first_right, second_right = (guess == labels for guess in guesses)
    return Comparison(int(np.sum(first_right & ~second_right)), int(np.sum(second_right & ~first_right)), len(labels))
