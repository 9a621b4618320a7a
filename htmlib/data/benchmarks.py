"""The published data sets: found in `HTMLIB_DATA`, downloaded when missing, and always checked."""

import gzip
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pooch
from PIL import Image

from htmlib.data.cifar import read_cifar
from htmlib.data.dataset import Dataset, Split, short_digest
from htmlib.data.formats import read_idx
from htmlib.imaging import to_bytes
from htmlib.runtime.errors import Unavailable

USPS_SITES = ("https://hastie.su.domains/ElemStatLearn/datasets/",)
MNIST_SITES = ("https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/")
FASHION_SITES = (
    "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
    "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
)
COIL_SITES = ("https://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100/coil-20/",)
CIFAR_SITES = ("https://www.cs.toronto.edu/~kriz/",)
DOWNLOAD_HASHES = {
    "zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
    "zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    "fashion/train-images-idx3-ubyte.gz": "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d",
    "fashion/train-labels-idx1-ubyte.gz": "md5:25c81989df183df01b3e8a0aad5dffbe",
    "fashion/t10k-images-idx3-ubyte.gz": "md5:bef4ecab320f06d8554ea6380940ec79",
    "fashion/t10k-labels-idx1-ubyte.gz": "md5:bb300cfdad3c16e7a12a480ee83cd310",
    "coil-20-proc.zip": "517c5594820eb40066ba0ff6842e7f09392bf7fde849bf9cb9c28445b0f29e88",
    "cifar-10-binary.tar.gz": "md5:c32a1d4ab5d03f1284b67883e8d87530",
}
MAGIC = b"\x1f\x8b", b"PK"  # how gzip and zip files start
DAMAGE = ValueError, KeyError, EOFError, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile, zlib.error
TIMEOUT = 10  # seconds without an answer


@dataclass(frozen=True)
class Source:
    """The files of one split, the digest of their content, and its defects, numbered from 1."""

    files: tuple[str, ...]
    digest: str
    defects: tuple[int, ...] = ()

    def __str__(self) -> str:
        return " or ".join(str(data_folder() / file) for file in self.files)


@dataclass(frozen=True)
class Benchmark:
    """Where a data set is published, and how to `read` a split's files. Files that both splits share give both."""

    sites: tuple[str, ...]
    read: Callable
    train: Source
    test: Source


def _read_usps(path: Path) -> tuple[np.ndarray, np.ndarray]:
    rows = np.loadtxt(path, ndmin=2)
    return np.rint((rows[:, 1:] + 1) * 127.5).astype(np.uint8).reshape(-1, 16, 16), rows[:, 0]


def _read_coil(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        members = {PurePosixPath(name).name: name for name in archive.namelist()}
        names = [members[f"obj{number}__{step}.png"] for number in range(1, 21) for step in range(72)]
        images = [np.asarray(Image.open(archive.open(name)).convert("L")) for name in names]
    return np.array(images), np.arange(20).repeat(72)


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
    "fashion": Benchmark(
        FASHION_SITES,
        lambda images, labels: (read_idx(images), read_idx(labels)),
        Source(
            ("fashion/train-images-idx3-ubyte.gz", "fashion/train-labels-idx1-ubyte.gz"),
            "16d82e2b505296aa2b78bd5ea0992634f30419a4c97def7c907d154a35ac6157",
        ),
        Source(
            ("fashion/t10k-images-idx3-ubyte.gz", "fashion/t10k-labels-idx1-ubyte.gz"),
            "9f1ec356a747bfe4ebab3cfb722d3694c9ca737e2570f6f90cf31d7b6fd689d4",
        ),
    ),
    "cifar10": Benchmark(
        CIFAR_SITES,
        read_cifar,
        Source(("cifar-10-binary.tar.gz",), "f48dcc1dc2f50a31d45adb841cfabba2f6858b700cf93f83a1b9acf53c221a98"),
        Source(("cifar-10-binary.tar.gz",), "861957baf99f0c49d67d527d36d4d7a641a8dac4e0cdfadbc94fd682559eb3c1"),
    ),
}
COIL = Source(("coil-20-proc.zip",), "0fc32fb60c3343574a7cfc70dbe7f609f64cd18581612aca1bb345b4c7deb57d")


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
        if arrived.read(2) not in MAGIC:
            raise OSError(None, "a page came in its place, perhaps the network's login")


def _download(file: str, sites: tuple[str, ...]) -> None:
    """Try each site in turn. pooch moves a download into place only once its hash is right."""
    path, mirror = data_folder() / file, os.environ.get("HTMLIB_MIRROR")
    failure: OSError | ValueError
    for url in [f"{mirror.rstrip('/')}/{file}"] if mirror else [site + path.name for site in sites]:
        try:
            pooch.retrieve(url, DOWNLOAD_HASHES[file], path.name, path.parent, downloader=_fetch)
            return
        except (OSError, ValueError) as error:
            failure = error
    if not isinstance(failure, OSError):
        raise ValueError(f"{url} is not the published file (its hash differs); not kept.") from failure
    cause = failure.strerror or type(failure).__name__
    raise Unavailable(
        f"{path.name} is not in {path.parent}, and its download failed ({cause}). Get the data "
        f"set's files from {sites[0]} and put them there, or set HTMLIB_DATA to their folder or HTMLIB_MIRROR "
        "to the address of a copy."
    ) from failure


def _read(source: Source, sites: tuple[str, ...], read: Callable) -> Any:
    """What `read` finds in a source's files, which are downloaded if they are missing."""
    paths = [data_folder() / file for file in source.files]
    for file, path in zip(source.files, paths, strict=True):
        if not path.exists():
            _download(file, sites)
    try:
        return read(*paths)
    except DAMAGE as error:
        raise ValueError(f"{source} is damaged ({error}). Delete it to download it again.") from error


def _checked(name: str, source: Source, images: np.ndarray, labels: np.ndarray) -> Split:
    split = Split(images, labels.astype(np.int64), tuple(number - 1 for number in source.defects))
    if split.digest() != source.digest:
        raise ValueError(f"{source} does not hold the standard {name.upper()} split. Delete it to download it again.")
    return split


def load_benchmark(name: str) -> Dataset:
    """Read one of `BENCHMARKS`."""
    benchmark = BENCHMARKS[name]
    if benchmark.train.files == benchmark.test.files:
        train, test = _read(benchmark.train, benchmark.sites, benchmark.read)
    else:
        train = _read(benchmark.train, benchmark.sites, benchmark.read)
        test = _read(benchmark.test, benchmark.sites, benchmark.read)
    return Dataset(name, _checked(name, benchmark.train, *train), _checked(name, benchmark.test, *test))


def load_coil() -> Dataset:
    """COIL-20 at 32×32, by object and then by step of the turntable. Even steps train, and odd steps test."""
    whole = _checked("coil20", COIL, *_read(COIL, COIL_SITES, _read_coil))
    small = Split(to_bytes(whole.images.reshape(-1, 32, 4, 32, 4).mean((2, 4))), whole.labels)
    return Dataset("coil20", small[::2], small[1::2])


class Unopened(Dataset):
    """A benchmark, read only when its images are asked for: its stored rows can be found without it."""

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
