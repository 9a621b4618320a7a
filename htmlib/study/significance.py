"""How far a test set can tell classifiers apart."""

from typing import Any

import numpy as np
import pandas as pd

from htmlib.study.comparing import Comparison


def standard_error(accuracy: Any, count: int) -> Any:
    """How far an accuracy (0–1) on `count` images typically strays."""
    return np.sqrt(accuracy * (1 - accuracy) / count)


def interval(accuracy: float | pd.Series, count: int) -> float | pd.Series:
    """Half the 95% interval of an accuracy (0–1) on `count` images, as in the first paper's Table 6."""
    return 1.96 * standard_error(accuracy, count) + 0.5 / count


def _paired(wrong: str, other_wrong: str) -> float:
    """McNemar's p-value, from two stored rows' numbers of their errors."""
    these, those = set(wrong.split()), set(other_wrong.split())
    return Comparison(len(those - these), len(these - those), len(these | those)).pvalue


def against(rows: pd.DataFrame, method: str) -> pd.Series:
    """For each other method, the median of McNemar's p over all pairs of its seeds and those of `method`."""
    errors = rows.wrong.fillna("").groupby(rows.method, sort=False).agg(list)
    return errors.drop(method).map(lambda theirs: np.median([_paired(a, b) for a in errors[method] for b in theirs]))
