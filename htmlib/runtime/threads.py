"""Sharing a loop among threads, block by block, with a progress bar."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

IN_BATCH = "HTMLIB_BATCH"  # set in the environment of notebooks whose stderr goes on to a terminal


def progress(items: Iterable, label: str | None, total: int | None = None) -> Iterable:
    """Show a bar once a labelled loop has run for three seconds. `TQDM_DISABLE=1` hides all bars."""
    in_jupyter = type(sys.stderr).__module__.startswith("ipykernel") and not os.environ.get(IN_BATCH)
    stream = sys.stdout if in_jupyter else sys.stderr  # Jupyter paints stderr red, even once a bar is wiped
    return tqdm(items, label, total, file=stream, leave=False, delay=3, mininterval=1) if label else items


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SingleThreadedBlas:
    """BLAS's limit holds for the whole process, so the first call to come in sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self.lock, self.inside = Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.inside:
                self.limit = _blas().limit(limits=1)
            self.inside += 1

    def __exit__(self, *_: Any) -> None:
        with self.lock:
            self.inside -= 1
            if not self.inside:
                self.limit.restore_original_limits()


_single_threaded_blas = _SingleThreadedBlas()


@contextmanager
def threads(n_jobs: int | None) -> Iterator[Callable[..., Iterable]]:
    """Give an ordered `map` over `n_jobs` threads, with BLAS held to one thread inside each."""
    count = effective_n_jobs(n_jobs)
    pool = ThreadPoolExecutor(count)

    def mapper(function: Callable, items: Sequence) -> Iterable:
        if count == 1 or len(items) < 2:
            return map(function, items)
        if len(items) > count:
            return pool.map(function, items)
        others = pool.map(function, items[1:])  # the caller takes one itself, which saves waking a thread
        return [function(items[0]), *others]

    with _single_threaded_blas:
        try:
            yield mapper
        finally:
            pool.shutdown(cancel_futures=True)


def thread_map(function: Callable, items: Sequence, n_jobs: int | None, label: str | None = None) -> list:
    """Apply `function` to every item on threads, in order."""
    with threads(n_jobs if len(items) > 1 else 1) as mapper:
        return list(progress(mapper(function, items), label if len(items) > 1 else None, len(items)))


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
