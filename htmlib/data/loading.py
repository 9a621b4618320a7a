"""One way in to every data set."""

import os
import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

from htmlib.data.benchmarks import load_benchmark
from htmlib.data.dataset import Dataset, Split
from htmlib.data.own import load_own
from htmlib.data.sdigit import sdigit
from htmlib.runtime import Unavailable


def _digits() -> Dataset:
    """The bundled 8×8 digits fill their frame's height as USPS's do, so doubling them frames them alike."""
    bundled = load_digits()
    images = zoom(bundled.images, (1, 2, 2), order=1, mode="nearest", grid_mode=True)
    return Dataset("digits", *Split(np.rint(images * 255 / 16).astype(np.uint8), bundled.target).divide(0.3))


def _usps_or_digits() -> Dataset:
    try:
        return load_benchmark("usps")
    except Unavailable as error:
        print(f"USPS is out of reach: {error}\nUsing scikit-learn's digits in its place.", file=sys.stderr, flush=True)
        return _digits()


NAMED = {
    "usps": lambda: load_benchmark("usps"),
    "mnist": lambda: load_benchmark("mnist"),
    "digits": _digits,
    "sdigit": sdigit,
    "auto": _usps_or_digits,
}


def load_dataset(source: str | os.PathLike) -> Dataset:
    """Load a data set as uint8 images (n, height, width), ink bright on 0, and their labels.

    Parameters
    ----------
    source : str or path
        "usps" or "mnist", read from `HTMLIB_DATA` and downloaded if missing; "digits" or "sdigit", which
        need no network; "auto", which is USPS if it can be had and otherwise digits; or the path of a
        folder of class folders, or of a `.npz`, IDX, LIBSVM, CSV or text file.

    Examples
    --------
    >>> load_dataset("digits").train.images.shape
    (1258, 16, 16)
    """
    if isinstance(source, str) and source in NAMED:
        return NAMED[source]()
    path = Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{source} is neither a file, a folder, nor one of {', '.join(NAMED)}.")
    return load_own(path.resolve())
