"""Naming files in notes and errors."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class Unreadable(ValueError):
    """An error that names its file."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put a file's name before whatever goes wrong in reading it."""
    try:
        yield
    except Unreadable:
        raise
    except UnicodeDecodeError as error:
        message = f"Cannot read {path}: it is no .npz, IDX or UTF-8 text file. Save tables as CSV UTF-8."
        raise Unreadable(message) from error
    except (ValueError, EOFError, OSError, zlib.error, zipfile.BadZipFile) as error:
        raise Unreadable(f"Cannot read {path}: {str(error).strip().rstrip('.')}.") from error


def listed(names: Sequence[str | os.PathLike], most: int = 3) -> str:
    """A few names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(Path(name).name for name in names[:most]) + more
