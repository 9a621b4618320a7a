"""CIFAR-10 in its publishers' binary format. A record is a label byte and then the red, green and blue planes."""

import tarfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np

SIDE = 32
RECORD = 1 + 3 * SIDE**2  # bytes
TRAINING_BATCHES = [f"data_batch_{number}.bin" for number in range(1, 6)]
TEST_BATCHES = ["test_batch.bin"]


def _read_batches(path: Path) -> dict[str, np.ndarray]:
    """The records of each batch in the archive, by the batch's file name."""
    batches = {}
    with tarfile.open(path, "r:gz") as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if name in TRAINING_BATCHES + TEST_BATCHES and (file := archive.extractfile(member)):
                batches[name] = np.frombuffer(file.read(), np.uint8).reshape(-1, RECORD)
    return batches


def _in_order(batches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Images and labels in the order of the records' checksums, which mixes the classes and is the same in any copy."""
    records = [record for batch in batches for record in batch]
    records.sort(key=lambda record: (zlib.crc32(record), zlib.adler32(record)))  # the second breaks ties
    images = np.empty((len(records), SIDE, SIDE, 3), np.uint8)
    for planes, record in zip(np.moveaxis(images, 3, 1), records, strict=True):
        planes[:] = record[1:].reshape(3, SIDE, SIDE)
    return images, np.array([record[0] for record in records])


def read_cifar(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training set and the test set, each as images (n, 32, 32, 3) and labels."""
    batches = _read_batches(path)
    return [_in_order([batches.pop(name) for name in names]) for names in (TRAINING_BATCHES, TEST_BATCHES)]
