"""First-generation Hierarchical Temporal Memory: two papers reproduced, then improved on."""

import os

from htmlib.data.loading import load_dataset
from htmlib.data.pictures import read_image
from htmlib.model.files import read_model
from htmlib.model.hierarchical import HierarchicalHTM
from htmlib.model.single_level import SingleLevelHTM
from htmlib.study.store import Store
from htmlib.study.sweeping import sweep

__all__ = ["HierarchicalHTM", "SingleLevelHTM", "Store", "load_dataset", "load_model", "read_image", "sweep"]


def load_model(path: str | os.PathLike) -> SingleLevelHTM | HierarchicalHTM:
    """Read a model that `save` wrote. A truncated, foreign or newer file raises `ValueError`."""
    return read_model(path, {kind.__name__: kind for kind in (SingleLevelHTM, HierarchicalHTM)})
