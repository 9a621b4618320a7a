"""One way in to every data set."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

from htmlib.data.benchmarks import load_benchmark, load_coil
from htmlib.data.dataset import Dataset, Split
from htmlib.data.formats import Layout
from htmlib.data.own.reading import read_again, read_dataset
from htmlib.data.sdigit import sdigit
from htmlib.imaging import check_side, to_bytes
from htmlib.preparing.choosing import FRAMINGS
from htmlib.runtime.errors import Unavailable


def _digits() -> Dataset:
    """The bundled 8×8 digits fill their frame's height as USPS's do, so doubling them frames them alike."""
    bundled = load_digits()
    images = zoom(bundled.images, (1, 2, 2), order=1, mode="nearest", grid_mode=True)
    whole = Split(to_bytes(images * 255 / 16), bundled.target)
    return Dataset("digits", *whole.divide(0.3))


def _usps_or_digits() -> Dataset:
    try:
        return load_benchmark("usps")
    except Unavailable as error:
        print(f"USPS is out of reach: {error}\nUsing scikit-learn's digits in its place.", file=sys.stderr, flush=True)
        return _digits()


NAMED = {
    "usps": lambda: load_benchmark("usps"),
    "mnist": lambda: load_benchmark("mnist"),
    "fashion": lambda: load_benchmark("fashion"),
    "cifar10": lambda: load_benchmark("cifar10"),
    "coil20": load_coil,
    "digits": _digits,
    "sdigit": sdigit,
    "auto": _usps_or_digits,
}


def load_dataset(
    source: str | os.PathLike,
    *,
    size: int | None = None,
    framing: str = "auto",
    distortion: float | None = None,
    label_column: str | int | None = None,
    width: int | None = None,
    first_index: int | None = None,
    channels: str | None = None,
) -> Dataset:
    """Load a data set as uint8 images and their labels.

    Grey images are (n, height, width) with ink bright on 0, and colour ones (n, height, width, 3).
    The `note` of your own data says what was chosen, and what was passed over.

    Parameters
    ----------
    source : str or path
        "usps", "mnist", "fashion", "cifar10" or "coil20", read from `HTMLIB_DATA` and downloaded if missing; "digits"
        or "sdigit", which need no network; "auto", which is USPS if it can be had and otherwise digits; or the path of
        a folder of class folders, or of a `.npz`, IDX, LIBSVM, CSV or text file.
    size : int, optional
        The longer side of the images, up to 64. By default it is chosen to suit the pictures.
    framing : {"auto", "mark", "whole"}
        Crop each picture to the one mark in it, or resize it whole. "auto" chooses from the training pictures.
    distortion : float, optional
        Kept as the data set's `distortion`, for training. By default 0 where a mark's place is its class.
    label_column : str or int, optional
        Of a table: the name of its label column, or its number counted from 1.
    width : int, optional
        Of images that are stored as flat rows.
    first_index : {0, 1}, optional
        Of a LIBSVM file: the index of the first pixel.
    channels : {"first", "last"}, optional
        Of colour images that are stored as flat rows: all the red, green and blue in turn, or three values a pixel.

    Examples
    --------
    >>> load_dataset("digits").train.images.shape
    (1258, 16, 16)
    """
    layout = Layout(label_column, width, first_index, channels)
    if framing not in FRAMINGS:
        raise ValueError(f"There is no framing {framing!r}; choose from {', '.join(FRAMINGS)}.")
    if distortion is not None and not 0 <= distortion < np.inf:
        raise ValueError(f"distortion must be 0 or more; got {distortion}.")
    size = None if size is None else check_side(size)
    if isinstance(source, str) and source in NAMED:
        data = NAMED[source]()
        if size or framing != "auto":
            data = read_again(data, size, framing)
    elif (path := Path(source).expanduser()).exists():
        data = read_dataset(path, layout, size, framing)
    else:
        raise FileNotFoundError(f"{source} is neither a file, a folder, nor one of {', '.join(NAMED)}.")
    return data if distortion is None else replace(data, distortion=distortion)
