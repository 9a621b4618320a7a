"""Users' text in a CSV file stays text: a spreadsheet would run a label such as =1+1 as a formula."""

import re

import pandas as pd

FORMULA = (
    r"(?![-+]?[\d.]+$)'*[-+=@\t\r]"  # not a plain number; apostrophes are skipped, so that guarding is undone exactly
)


def _replaced(table: pd.DataFrame, pattern: str, by: str) -> pd.DataFrame:
    def replace(cell: object) -> object:
        return re.sub(pattern, by, cell) if isinstance(cell, str) else cell

    texts = table.select_dtypes(exclude=["number", "bool"]).dropna(axis=1, how="all")
    return table.assign(**{name: texts[name].map(replace) for name in texts})


def guarded(table: pd.DataFrame) -> pd.DataFrame:
    """The table with an apostrophe before each text that starts as a formula does."""
    return _replaced(table, f"^(?={FORMULA})", "'")


def unguarded(table: pd.DataFrame) -> pd.DataFrame:
    """The inverse of `guarded`."""
    return _replaced(table, f"^'(?={FORMULA})", "")
