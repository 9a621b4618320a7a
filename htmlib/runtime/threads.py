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
BAR_DELAY = 3  # seconds that a loop runs before it shows a bar
BAR_REFRESH = 1  # seconds between a bar's updates


def progress(items: Iterable, label: str | None, total: int | None = None) -> Iterable:
    """Show a bar once a labelled loop has run for a few seconds. `TQDM_DISABLE=1` hides all bars."""
    if not label:
        return items
    in_jupyter = type(sys.stderr).__module__.startswith("ipykernel") and not os.environ.get(IN_BATCH)
    stream = sys.stdout if in_jupyter else sys.stderr  # Jupyter paints stderr red, even once a bar is wiped
    return tqdm(items, label, total, file=stream, leave=False, delay=BAR_DELAY, mininterval=BAR_REFRESH)


@cache
def _blas() -> ThreadpoolController:
    """The control over the threads of the loaded BLAS libraries, which are slow to look for."""
    return ThreadpoolController().select(user_api="blas")


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any caller is inside.

    The limit is the whole process's, so the first caller to come in sets it and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self.lock = Lock()
        self.callers = 0

    def __enter__(self) -> None:
        with self.lock:
            if self.callers == 0:
                self.limit = _blas().limit(limits=1)
            self.callers += 1

    def __exit__(self, *_: Any) -> None:
        with self.lock:
            self.callers -= 1
            if self.callers == 0:
                self.limit.restore_original_limits()


_single_threaded_blas = _SingleThreadedBlas()


@contextmanager
def threads(n_jobs: int | None) -> Iterator[Callable[..., Iterable]]:
    """Give an ordered `map` over `n_jobs` threads, with BLAS held to one thread inside each."""
    n_threads = effective_n_jobs(n_jobs)
    pool = ThreadPoolExecutor(n_threads)

    def mapper(function: Callable, items: Sequence) -> Iterable:
        if n_threads == 1 or len(items) < 2:
            return map(function, items)
        if len(items) > n_threads:
            return pool.map(function, items)
        others = pool.map(function, items[1:])  # the caller takes one itself, which saves waking a thread
        return [function(items[0]), *others]

    with _single_threaded_blas:
        try:
            yield mapper
        finally:
            pool.shutdown(cancel_futures=True)


def thread_map(function: Callable, items: Sequence, n_jobs: int | None, label: str | None = None) -> list:
    """Apply `function` to every item on `n_jobs` threads, and give the results in order. A `label` names the bar."""
    if len(items) < 2:  # nothing to share, and no progress to show
        n_jobs = 1
        label = None
    with threads(n_jobs) as mapper:
        results = mapper(function, items)
        return list(progress(results, label, len(items)))


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
