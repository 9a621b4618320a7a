"""A run's folder. It serves one data set, and a file in it is replaced only if htmlib wrote it."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from htmlib.data.dataset import Dataset
from htmlib.runtime.writing import atomic_write, check_writable

LEDGER = ".htmlib.json"  # the data set, and a hash of each file as it was written
EMPTY_LEDGER = '{"name": null, "data": null, "files": {}}'


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class Outputs:
    folder: Path

    @classmethod
    def claim(cls, data: Dataset, out: str | os.PathLike | None = None) -> Self:
        """The folder `out` for this data set. By default `runs/<its name>`, with a suffix if another has that name."""
        digest = data.digest()
        usual = [Path("runs") / data.name, Path("runs") / f"{data.name}-{digest[:6]}"]
        folders = [Path(out).expanduser()] if out else usual
        for folder in folders:
            check_writable(folder)
            with cls(folder)._ledger() as ledger:
                other = ledger["name"]
                if other is None or ledger["data"] == digest:
                    ledger.update(name=data.title, data=digest)
                    return cls(folder)
        raise ValueError(f"{folder} holds a run on another data set, {other}; choose another folder.")

    @contextmanager
    def _ledger(self) -> Iterator[dict[str, Any]]:
        path = self.folder / LEDGER
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            before = path.read_text() if path.exists() else EMPTY_LEDGER
            ledger = json.loads(before)
            yield ledger
            after = json.dumps(ledger)
            if after != before:
                with atomic_write(path) as draft:
                    draft.write_text(after)

    def _is_free(self, name: str, files: dict[str, list[str]]) -> bool:
        path = self.folder / name
        if not path.is_file():
            return not path.exists()
        return _hash(path.read_bytes()) in files.get(name, ())

    def taken(self, *names: str) -> list[str]:
        """Those of these files that are there, and are not as htmlib left them."""
        with self._ledger() as ledger:
            return [name for name in names if not self._is_free(name, ledger["files"])]

    def check(self, *names: str) -> None:
        """Refuse if any of these files is taken."""
        if taken := self.taken(*names):
            raise ValueError(
                f"{self.folder / taken[0]} was not written by htmlib, or has been changed since, and will not be "
                "replaced. Move it away, or choose another folder."
            )

    def write(self, name: str, content: bytes) -> None:
        """Write a file whole."""
        self.write_all({name: content})

    def write_all(self, files: Mapping[str, bytes]) -> None:
        """Write files, or none if one is taken. The ledger has the old and the new hashes first, in case of a kill."""
        self.check(*files)
        paths = {name: self.folder / name for name in files}
        old = {name: [_hash(path.read_bytes())] if path.exists() else [] for name, path in paths.items()}
        with self._ledger() as ledger:
            ledger["files"] |= {name: [_hash(content), *old[name]] for name, content in files.items()}
        for name, content in files.items():
            if old[name] != [_hash(content)]:
                with atomic_write(paths[name]) as draft:
                    draft.write_bytes(content)
