"""Keeping what a level derives from its nodes, which a user may edit in place at any time."""

from collections.abc import Callable

import numpy as np


class Derived:
    """Arrays that are derived anew whenever one of their sources holds other values. A copy starts empty."""

    def __init__(self) -> None:
        self.kept: tuple[list[tuple], list[np.ndarray]] = [], []

    def __reduce__(self) -> tuple:
        return Derived, ()

    def of(self, sources: list[np.ndarray], derive: Callable[[], list[np.ndarray]]) -> list[np.ndarray]:
        stamps, arrays = self.kept
        if len(stamps) != len(sources) or not all(map(_is_unchanged, sources, stamps, strict=True)):
            stamps = [(source.shape, source.dtype, source.tobytes()) for source in sources]
            arrays = derive()
            self.kept = stamps, arrays
        return arrays


def _is_unchanged(array: np.ndarray, stamp: tuple) -> bool:
    """`startswith` compares the bytes without copying them, and so is far faster than `==`."""
    shape, dtype, content = stamp
    return (array.shape, array.dtype) == (shape, dtype) and content.startswith(np.ascontiguousarray(array).data)
