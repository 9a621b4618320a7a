"""Compiling a Python loop with numba."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """Compile on first use, release the GIL, and cache the code if any folder is writable.

    numba's cache misses edits in other files and freezes constants. So a kernel calls only kernels of its own
    module, and takes every constant as an argument. Its docstring names its plain twin.

    Kernels cast indices to `np.uintp`, which spares numba's check for negative ones. With `NUMBA_DISABLE_JIT=1` in
    the environment a kernel stays plain Python, which a debugger can step through.
    """
    if function is None:  # used as @kernel(option=...)
        return lambda function: kernel(function, **options)
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True, **options)
    except RuntimeError:  # no folder for the cache
        return numba.njit(function, nogil=True, error_model="numpy", **options)
