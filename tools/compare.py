"""Set the results of a run, such as `htmlib run --recompute`, against the shipped ones.

Rows are equal if they differ only in their times. Gaps are in points of accuracy at the end of training, since another
processor rounds differently. Exits with 1 if a row has no shipped twin, or a claim's verdict differs.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from htmlib.study.scorecard import checks, scorecard
from htmlib.study.store import Store, long_runs, read_rows, shipped


def numbered(path: Path) -> pd.DataFrame:
    """A table's rows without their times, by job and place in the job."""
    rows = read_rows(path)
    rows = rows.set_index(["key", rows.groupby("key").cumcount()])
    return rows.drop(columns=[name for name in rows if name.endswith("seconds")])


def compare(path: Path) -> dict:
    new = numbered(path)
    old = numbered(shipped("data") / "results" / path.name).reindex(index=new.index, columns=new.columns)
    numbers = new.select_dtypes("number").columns
    close = np.isclose(new[numbers], old[numbers].astype(float), rtol=1e-9, equal_nan=True).all(1)
    new_text, old_text = (rows.drop(columns=numbers).astype(object).fillna("") for rows in (new, old))
    alike = (new_text == old_text).all(axis=1)
    gaps = 100 * (new.accuracy - old.accuracy).abs() if "accuracy" in new else pd.Series([np.nan])
    gaps = gaps.groupby("key").last() if "epoch" in new else gaps
    counts = {"rows": len(new), "no twin": old.data.isna().sum(), "equal": (close & alike).sum()}
    return {"table": path.stem} | counts | {"mean gap": gaps.mean(), "widest gap": gaps.max()}


def changed_verdicts(judge: Callable[[Store], pd.DataFrame], results: Path) -> pd.DataFrame:
    """The claims or checks judged otherwise once the rows in `results` take the place of the shipped ones."""
    with TemporaryDirectory() as empty:
        new, old = (judge(Store(folder)) for folder in (results, empty))
    both = new.filter(["claim", "data", "check", "paper", "ours", "verdict"]).assign(was=old.verdict)
    return both[both.verdict != both.was]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the run's --out folder")
    results = parser.parse_args().out / "results"
    report = pd.DataFrame(map(compare, long_runs(results) or parser.error("it holds no results")))
    print(report.round(2).to_string(index=False, na_rep=""))
    for name, judge in {"check": checks, "claim": scorecard}.items():
        changed = changed_verdicts(judge, results)
        print(changed.to_string(index=False) if len(changed) else f"Every {name} has the same verdict.")
    sys.exit(bool(report["no twin"].any() or len(changed)))
