"""The papers' own figures, as tables."""

import pandas as pd

from htmlib.study.store import shipped


def published(name: str) -> pd.DataFrame:
    """A table from `data/published`, such as "stolc-table2" or "rehn-table6"."""
    return pd.read_csv(shipped("data") / "published" / f"{name}.csv", dtype={"architecture": str, "label": str})
