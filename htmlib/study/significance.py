"""How far a test set can tell classifiers apart."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from htmlib.study.comparing import Comparison
from htmlib.study.trials import errors


def standard_error(accuracy: Any, count: int) -> Any:
    """How far an accuracy (0–1) on `count` images typically strays."""
    return np.sqrt(accuracy * (1 - accuracy) / count)


def interval(accuracy: float | pd.Series, count: int) -> float | pd.Series:
    """Half the 95% interval of an accuracy (0–1) on `count` images, as in the first paper's Table 6."""
    return 1.96 * standard_error(accuracy, count) + 0.5 / count


def paired(first: set[int], second: set[int], count: int) -> Comparison:
    """Two trials on the same `count` images, from the numbers of those that each misread."""
    return Comparison(only_first=len(second - first), only_second=len(first - second), count=count)


def against(rows: pd.DataFrame, method: str) -> pd.Series:
    """For each other method, the median of McNemar's p over all pairs of its seeds and those of `method`."""
    misread = rows.apply(errors, axis=1).groupby(rows.method, sort=False).agg(list)

    def median_pvalue(theirs: list[set[int]]) -> float:
        pairs = product(misread[method], theirs)
        return float(np.median([paired(first, second, len(first | second)).pvalue for first, second in pairs]))

    return misread.drop(method).map(median_pvalue)
