"""What a reader sees in place of the short names that code and stored rows use."""

from typing import Any

import pandas as pd

COLUMNS = {
    "arm": "variant",
    "density_1": "entries above 0, level 1 (%)",
    "density_2": "entries above 0, level 2 (%)",
    "fit_seconds": "seconds to train",
    "max_dist": "maxDist",
    "n_groups": "requested groups",
    "one_look": "accuracy with one look",
    "test_seconds": "seconds to test",
    "time_share": "time to train and test, over the CNN's",
}
VARIANTS = {
    "by-class": "shuffled within each class",
    "genetic-greedy": "genetic, from the greedy order",
    "tpg 25": "strongest 25%",
    "tpg 50": "strongest 50%",
    "tpg 50, spcg 97": "strongest 50%, pruned",
    "tpg 50, spcg 97, coincidences": "strongest 50%, pruned, patches",
    "PCW": "top node alone",
    "PCW, level 1": "top and level 1",
    "PCW, level 2": "top and level 2",
    "PCW, both levels": "all tables",
    "PCW, coincidences": "top and patches",
    "PCW, level 1, coincidences": "top, level 1 and patches",
    "PCW, level 2, coincidences": "top, level 2 and patches",
    "PCW, both levels, coincidences": "all tables and patches",
    "fixed groups, coincidences": "fixed groups, patches",
}
PAPERS = "paper's "


def words(name: Any) -> Any:
    """The name of a column or of a variant, in words. Any other stays as it is.

    >>> words("paper's one_look"), words("transition_memory"), words("28_8_6_11")
    ("paper's accuracy with one look", 'transition memory', '28_8_6_11')
    """
    if not isinstance(name, str):
        return name
    if name.startswith(PAPERS):
        return PAPERS + words(name.removeprefix(PAPERS))
    spaced = name.replace("_", " ") if name in ("transition_memory", "training_accuracy") else name
    return (COLUMNS | VARIANTS).get(name, spaced)


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    """A table with the names of its rows and columns in words."""
    return table.rename(index=words, columns=words).rename_axis(index=words, columns=words)
