"""The papers' own figures, as tables."""

from collections.abc import Sequence

import pandas as pd

from htmlib.study.store import shipped

TEST_IMAGES = {"usps": 2007, "mnist": 10_000, "fashion": 10_000, "cifar10": 10_000, "coil20": 720, "sdigit": 6200}


def published(name: str) -> pd.DataFrame:
    """A table from `data/published`, such as "stolc-table2" or "rehn-table6"."""
    return pd.read_csv(shipped("data") / "published" / f"{name}.csv", dtype={"architecture": str, "label": str})


def megabytes(parameters: pd.Series) -> pd.Series:
    """The second paper's unit of size. Its figures for nearest neighbour come to eight bytes a number."""
    return 8 * parameters / 2**20


def beside(ours: pd.DataFrame, paper: pd.DataFrame | None, columns: Sequence[str]) -> pd.DataFrame:
    """Some of our columns, each followed by the paper's if it has one."""
    table = {}
    for name in columns:
        table[name] = ours[name]
        if paper is not None and name in paper:
            table[f"paper's {name}"] = paper[name].reindex(ours.index).convert_dtypes().astype(object).fillna("")
    return pd.DataFrame(table)
