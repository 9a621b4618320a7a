"""Table 2 of Štolc & Bajla: each architecture's maxDist, coincidences and sigma in three setups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from htmlib.data.dataset import Dataset
from htmlib.model import scales
from htmlib.model.geometry import Architecture, architectures
from htmlib.model.movies import make_movie
from htmlib.model.spatial import pool
from htmlib.runtime.threads import thread_map
from htmlib.study.published import published
from htmlib.study.store import Store, one_by_one

SETUPS = {"low": 0.8, "medium": 1.0, "high": 1.2}
MOST_ARCHITECTURES = 19


def study_architectures(side: int) -> list[str]:
    """The paper's 19 for 16×16 images; otherwise up to as many, spread evenly over those that suit."""
    found = [str(architecture) for architecture in architectures(side)] or [str(Architecture.for_side(side))]
    if side == 16:
        return [code for code in found if code in set(published("stolc-table2").architecture)]
    return [found[i] for i in np.unique(np.linspace(0, len(found) - 1, MOST_ARCHITECTURES).round().astype(int))]


def node_patches(data: Dataset, architecture: str) -> list[np.ndarray]:
    """Each node's distinct patches, in the order of the greedy movie."""
    train = data.train.without_defects()
    fields = Architecture.parse(architecture).fields(train.images.shape[1:])
    return scales.node_patches(make_movie(train.images, train.labels).frames, fields)


def box_counts(
    data: Dataset, codes: Sequence[str], store: Store, n_jobs: int | None = -1
) -> dict[str, scales.BoxCount]:
    """Each architecture's box-counting curve."""

    def count(architecture: str) -> list[dict]:
        curve = scales.box_count(node_patches(data, architecture), n_jobs)
        return [{"scale": round(s, 4), "boxes": round(n, 3)} for s, n in zip(curve.scales, curve.counts, strict=True)]

    rows = store.rows("box-counts", data.digest(), [{"architecture": code} for code in codes], one_by_one(count))
    curves = rows.groupby("architecture", sort=False)
    return {str(code): scales.BoxCount(curve.scale.to_numpy(), curve.boxes.to_numpy()) for code, curve in curves}


def measure(data: Dataset, chosen: pd.DataFrame, store: Store, n_jobs: int | None = -1) -> pd.DataFrame:
    """For rows of architecture, setup and max_dist: a node's mean patterns and coincidences, and sigma."""

    def compute(architecture: str, max_dists: dict[str, float]) -> list[dict]:
        patches, rows = node_patches(data, architecture), []
        for setup, max_dist in max_dists.items():
            stored = thread_map(lambda seen, d=max_dist: pool(seen, d), patches, n_jobs)
            figures: dict[str, float] = {
                "patterns": sum(map(len, patches)) / len(patches),
                "coincidences": sum(map(len, stored)) / len(stored),
                "sigma": scales.estimate_sigma(patches, stored, n_jobs),
            }
            rows.append({"setup": setup, "max_dist": max_dist} | {k: round(v, 2) for k, v in figures.items()})
        return rows

    jobs = [
        {"architecture": code, "max_dists": dict(zip(rows.setup, rows.max_dist, strict=True))}
        for code, rows in chosen.groupby("architecture", sort=False)
    ]
    return store.rows("setups", data.digest(), jobs, one_by_one(compute))


def estimated_max_dists(data: Dataset, codes: Sequence[str], store: Store, n_jobs: int | None = -1) -> pd.DataFrame:
    """The three setups of each architecture, around its own box-counting estimate."""
    rows = [
        (code, setup, round(factor * curve.turning_point(), 2))
        for code, curve in box_counts(data, codes, store, n_jobs).items()
        for setup, factor in SETUPS.items()
    ]
    return pd.DataFrame(rows, columns=["architecture", "setup", "max_dist"])


def setups(
    data: Dataset, codes: Sequence[str] | None, store: Store, own_estimates: bool = False, n_jobs: int | None = -1
) -> pd.DataFrame:
    """maxDist and sigma of each setup: Table 2's where it has them and the data is USPS, else estimated."""
    codes = study_architectures(data.side) if codes is None else [codes] if isinstance(codes, str) else codes
    codes = [str(Architecture.parse(code)) for code in codes]
    table = published("stolc-table2")
    tables = [table[table.architecture.isin(codes) & data.is_from("usps") & (not own_estimates)]]
    if missing := [code for code in codes if code not in set(tables[0].architecture)]:
        tables.append(measure(data, estimated_max_dists(data, missing, store, n_jobs), store, n_jobs))
    rows = pd.concat(tables)[["architecture", "setup", "max_dist", "sigma"]]
    return rows.sort_values("architecture", key=lambda column: column.map(codes.index), kind="stable")


def patterns(data: Dataset, store: Store) -> pd.Series:
    """For each architecture, the mean number of distinct patches in a node."""
    return measure(data, setups(data, None, store), store).groupby("architecture").patterns.first()
