"""How far a test set can tell classifiers apart."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest


def standard_error(accuracy: Any, count: int) -> Any:
    """How far an accuracy (0–1) on `count` images typically strays."""
    return np.sqrt(accuracy * (1 - accuracy) / count)


def interval(accuracy: float | pd.Series, count: int) -> float | pd.Series:
    """Half the 95% interval of an accuracy (0–1) on `count` images, as in the first paper's Table 6."""
    return 1.96 * standard_error(accuracy, count) + 0.5 / count


def mcnemar(wrong: str, other_wrong: str) -> float:
    """The exact two-sided p-value that two classifiers err equally often, from the numbers of their errors."""
    these, those = (set(errors.split()) for errors in (wrong, other_wrong))
    return binomtest(len(these - those), len(these ^ those)).pvalue if these ^ those else 1.0


def against(rows: pd.DataFrame, method: str) -> pd.Series:
    """For each other method, the median of McNemar's p over all pairs of its seeds and those of `method`."""
    errors = rows.wrong.fillna("").groupby(rows.method, sort=False).agg(list)
    return errors.drop(method).map(lambda theirs: np.median([mcnemar(a, b) for a in errors[method] for b in theirs]))
