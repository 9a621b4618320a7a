"""Set the results of a run, such as `htmlib run --recompute`, against the shipped ones.

Exits with 1 if a row has no shipped twin, or differs from it in anything but its times.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from htmlib.study.store import read_rows, shipped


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
    alike = (new.drop(columns=numbers).fillna("") == old.drop(columns=numbers).fillna("")).all(axis=1)
    gap = 100 * (new.accuracy - old.accuracy).abs().max() if "accuracy" in new else 0
    return {"table": path.stem, "rows": len(new), "equal": (close & alike).sum(), "widest gap (points)": round(gap, 2)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the run's --out folder")
    tables = sorted((parser.parse_args().out / "results").glob("*.csv")) or parser.error("it holds no results")
    report = pd.DataFrame(map(compare, tables))
    print(report.to_string(index=False))
    sys.exit(not report.rows.equals(report.equal))
