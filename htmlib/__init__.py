"""First-generation Hierarchical Temporal Memory: two papers reproduced, then improved on."""

import os

from htmlib.data.loading import load_dataset
from htmlib.data.pictures import read_image
from htmlib.finding.scenes import find
from htmlib.model.files.reading import read_model
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.hierarchy.unsupervised import UnsupervisedHTM
from htmlib.model.single.estimator import SingleLevelHTM
from htmlib.study.comparing import compare
from htmlib.study.grids import grid
from htmlib.study.store import Store
from htmlib.study.sweeping import sweep

__version__ = "0.4.0"
__all__ = [
    "HierarchicalHTM",
    "SingleLevelHTM",
    "Store",
    "UnsupervisedHTM",
    "compare",
    "find",
    "grid",
    "load_dataset",
    "load_model",
    "read_image",
    "sweep",
]


def load_model(path: str | os.PathLike) -> SingleLevelHTM | HierarchicalHTM | UnsupervisedHTM:
    """Read a model that `save` wrote. A truncated, foreign or newer file raises `ValueError`."""
    return read_model(path, {kind.__name__: kind for kind in (SingleLevelHTM, HierarchicalHTM, UnsupervisedHTM)})
