"""A run's folder. It serves one data set, and a file in it is replaced only if htmlib wrote it."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from htmlib.data.dataset import Dataset
from htmlib.runtime.writing import atomic_write, check_writable
from htmlib.study.store import read_rows

LEDGER = ".htmlib.json"  # the data set, and a hash of each file as it was written
# Release 0.2.0 kept no ledger. Its pages are known by these words, and its figures by their bare palette header.
FIRST_PAGE = re.compile(rb'<title>htmlib on (.*?)</title>|<nav><a href="index.html">\xe2\x86\x91 All notebooks')
FIRST_FIGURE = re.compile(rb"\x89PNG.{8}IHDR.{8}\x08\x03.{11}PLTE", re.DOTALL)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class Outputs:
    folder: Path

    @classmethod
    def claim(cls, data: Dataset, out: str | os.PathLike | None = None) -> Self:
        """The folder `out` for this data set. By default `runs/<its name>`, with a suffix if another has that name."""
        digest = data.digest()
        names = data.name, f"{data.name}-{digest[:6]}"
        for folder in [Path(out).expanduser()] if out else [Path("runs") / name for name in names]:
            check_writable(folder)
            with cls(folder)._ledger() as ledger:
                other = ledger["name"] or cls(folder)._first_user(data)
                if not other or ledger["data"] == digest:
                    ledger.update(name=data.title, data=digest)
                    return cls(folder)
        raise ValueError(f"{folder} holds a run on another data set, {other}; choose another folder.")

    def _first_user(self, data: Dataset) -> str | None:
        """The other data set that release 0.2.0 ran here, if any."""
        index, tables = self.folder / "index.html", (self.folder / "results").glob("*.csv")
        found = FIRST_PAGE.search(index.read_bytes()) if index.is_file() else None
        if not found or not found[1]:
            return None
        digests = {digest for table in tables for digest in read_rows(table).data}
        is_same = data.digest() in digests or (found[1].decode() == data.title and not data.name.startswith("own-"))
        return None if is_same else found[1].decode()

    @contextmanager
    def _ledger(self) -> Iterator[dict[str, Any]]:
        path = self.folder / LEDGER
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            before = path.read_text(encoding="utf-8") if path.exists() else '{"name": null, "data": null, "files": {}}'
            yield (ledger := json.loads(before))
            if (after := json.dumps(ledger)) != before:
                with atomic_write(path) as draft:
                    draft.write_text(after, encoding="utf-8")

    def _is_free(self, name: str, files: dict[str, list[str]]) -> bool:
        path = self.folder / name
        if not path.is_file():
            return not path.exists()
        if name in files:
            return _hash(path.read_bytes()) in files[name]
        page = path.with_suffix(".html") if path.suffix == ".ipynb" else path
        content = page.read_bytes() if page.is_file() and page.name not in files else b""
        return bool(FIRST_FIGURE.match(content) or FIRST_PAGE.search(content))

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
        old = {name: [_hash(path.read_bytes())] if (path := self.folder / name).exists() else [] for name in files}
        with self._ledger() as ledger:
            ledger["files"] |= {name: [_hash(content), *old[name]] for name, content in files.items()}
        for name, content in files.items():
            if old[name] != [_hash(content)]:
                with atomic_write(self.folder / name) as draft:
                    draft.write_bytes(content)
