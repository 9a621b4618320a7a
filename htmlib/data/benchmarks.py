"""USPS and MNIST: found in `HTMLIB_DATA`, downloaded when missing, and always checked."""

import gzip
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pooch

from htmlib.data.dataset import Dataset, Split, short_digest
from htmlib.data.formats import read_idx
from htmlib.runtime.errors import Unavailable

USPS_SITES = ("https://hastie.su.domains/ElemStatLearn/datasets/",)
MNIST_SITES = ("https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/")
DOWNLOAD_HASHES = {
    "zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
    "zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
GZIP_MAGIC = b"\x1f\x8b"
TIMEOUT = 10  # seconds without an answer


@dataclass(frozen=True)
class Source:
    """The files of one split, the digest of their content, and its defects, numbered from 1."""

    files: tuple[str, ...]
    digest: str
    defects: tuple[int, ...] = ()


@dataclass(frozen=True)
class Benchmark:
    sites: tuple[str, ...]
    read: Callable[..., tuple[np.ndarray, np.ndarray]]
    train: Source
    test: Source


def _read_usps(path: Path) -> tuple[np.ndarray, np.ndarray]:
    rows = np.loadtxt(path, ndmin=2)
    return np.rint((rows[:, 1:] + 1) * 127.5).astype(np.uint8).reshape(-1, 16, 16), rows[:, 0]


BENCHMARKS = {
    "usps": Benchmark(
        USPS_SITES,
        _read_usps,
        Source(
            ("zip.train.gz",),
            "99f84249a49cdbdd95e85d2d6b76a932e3e1af4e7cd4feb8a185480c8be04007",
            (431, 2466, 5146, 5297, 6761),
        ),
        Source(
            ("zip.test.gz",),
            "1db6199abf5d29d6090a6597972c42f06f2ada694ce4290cc0e97c2e2d3529a9",
            (199, 234, 266, 528, 562, 915, 971, 994, 995, 1007, 1358, 1432, 1529, 1978),
        ),
    ),
    "mnist": Benchmark(
        MNIST_SITES,
        lambda images, labels: (read_idx(images), read_idx(labels)),
        Source(
            ("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"),
            "edc0d1098aa497be14ace79ddd5171e5a3dcf9c4d196c015389203eb3ba1f59b",
        ),
        Source(
            ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"),
            "c3f9adf9c66efb572b1f9326c3a511b45910c7173b97be66ceceeeeaef6b802b",
        ),
    ),
}


def cache_folder() -> Path:
    """The user's cache for htmlib."""
    return Path(pooch.os_cache("htmlib"))


def data_folder() -> Path:
    """Where data files are kept: `HTMLIB_DATA`, or the user's cache."""
    return Path(os.environ.get("HTMLIB_DATA") or cache_folder()).expanduser().absolute()


def _fetch(url: str, target: str, _: object) -> None:
    """A network's login page arrives in the place of any file, and means that the site is out of reach."""
    pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT)(url, target, None)
    with open(target, "rb") as arrived:
        if arrived.read(len(GZIP_MAGIC)) != GZIP_MAGIC:
            raise OSError(None, "a page came in its place, perhaps the network's login")


def _download(path: Path, sites: tuple[str, ...]) -> None:
    """Try each site in turn. pooch moves a download into place only once its hash is right."""
    mirror = os.environ.get("HTMLIB_MIRROR")
    failure: OSError | ValueError
    for site in [mirror.rstrip("/") + "/"] if mirror else sites:
        try:
            pooch.retrieve(site + path.name, DOWNLOAD_HASHES[path.name], path.name, path.parent, downloader=_fetch)
            return
        except (OSError, ValueError) as error:
            failure = error
    if not isinstance(failure, OSError):
        raise ValueError(f"{site}{path.name} is not the published file (its SHA-256 differs); not kept.") from failure
    cause = failure.strerror or type(failure).__name__
    raise Unavailable(
        f"{path.name} is not in {path.parent}, and its download failed ({cause}). Get the data "
        f"set's files from {sites[0]} and put them there, or set HTMLIB_DATA to their folder or HTMLIB_MIRROR "
        "to the address of a copy."
    ) from failure


def _load_split(name: str, benchmark: Benchmark, source: Source) -> Split:
    paths = [data_folder() / file for file in source.files]
    for path in paths:
        if not path.exists():
            _download(path, benchmark.sites)
    named = " or ".join(map(str, paths))
    try:
        images, labels = benchmark.read(*paths)
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{named} is damaged ({error}). Delete it to download it again.") from error
    split = Split(images, labels.astype(np.int64), tuple(number - 1 for number in source.defects))
    if split.digest() != source.digest:
        raise ValueError(f"{named} does not hold the standard {name.upper()} split. Delete it to download it again.")
    return split


def load_benchmark(name: str) -> Dataset:
    """Read "usps" or "mnist"."""
    benchmark = BENCHMARKS[name]
    return Dataset(name, _load_split(name, benchmark, benchmark.train), _load_split(name, benchmark, benchmark.test))


class Unopened(Dataset):
    """USPS or MNIST, read only when its images are asked for: its stored rows can be found without it."""

    def __init__(self, name: str) -> None:
        vars(self).update(name=name)

    @cached_property
    def _opened(self) -> Dataset:
        return load_benchmark(self.name)

    def __getattr__(self, split: str) -> Split:
        if split not in ("train", "test"):
            raise AttributeError(split)
        return getattr(self._opened, split)

    def digest(self) -> str:
        return short_digest(BENCHMARKS[self.name].train.digest, BENCHMARKS[self.name].test.digest)
