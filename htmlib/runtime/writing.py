"""Writing a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile


def check_writable(folder: Path) -> None:
    """Make a folder, and fail now rather than after long work if no file can be written in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(error.errno, f"Cannot write in {folder}: {error.strerror}") from error


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Give a draft file that replaces `path` only once it is whole and on disk."""
    token = uuid.uuid4().hex[:8]  # so that two writers of one path never share a draft
    draft = path.with_name(f".{path.name}.{token}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()
