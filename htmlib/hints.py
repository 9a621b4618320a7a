"""The check of an exercise: it says which value is wrong and what it is, and gives a hint but not the answer."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

MOST_SHOWN = 24  # entries of an array
LONGEST = 200  # characters of a value


class WrongAnswer(AssertionError):
    """An answer that does not pass its check."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows these lines in place of a traceback."""
        return str(self).splitlines()


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return f"the text {value!r}"
    if isinstance(value, float | np.floating):
        return f"{value:.4g}"
    with np.printoptions(precision=3, suppress=True, threshold=MOST_SHOWN, edgeitems=2):
        return textwrap.shorten(str(value), LONGEST)


def _shape(value: Any) -> tuple[int, ...] | None:
    """None for a list whose items differ in shape."""
    try:
        return np.shape(value)
    except ValueError:
        return None


def _matches(got: Any, right: Any, rtol: float, atol: float) -> bool:
    try:
        if callable(right):
            return bool(right(got))
        if isinstance(right, set):
            return set(got) == right
        if np.asarray(right).dtype.kind in "iuf":
            return _shape(got) == _shape(right) and np.allclose(got, right, rtol, atol)
        return np.array_equal(got, right)
    except TypeError, ValueError, LookupError, AttributeError:  # an answer of quite another kind
        return False


def _fault(got: Any, right: Any) -> str:
    if got is None:
        return "is None. Is a `return` missing?"
    if isinstance(right, bool | np.bool_) and not isinstance(got, bool | np.bool_):
        return f"is {_shown(got)}, and should be True or False."
    if callable(right) or isinstance(right, set) or _shape(got) == _shape(right):
        return f"is {_shown(got)}, which is not right."
    wanted = f"have the shape {_shape(right)}" if _shape(right) else "be a single value"
    found = f" of shape {_shape(got)}" if _shape(got) else ""
    return f"is {_shown(got)}{found}, and should {wanted}."


def expect(
    name: str,
    got: Any,
    right: Any,
    hint: str,
    slips: Mapping[str, Any] | None = None,
    rtol: float = 1e-4,
    atol: float = 1e-9,
) -> None:
    """Raise `WrongAnswer` unless the value `got`, which the student knows as `name`, is `right`.

    `right` is a value, a set of items in any order, or a function that says whether a value will do. `slips` maps a
    more exact hint to what a usual slip gives.

    >>> expect("half(3)", 1, 1.5, "Divide by 2.", {"`//` rounds down.": 1})
    Traceback (most recent call last):
    htmlib.hints.WrongAnswer: half(3) is 1, which is not right.
    Hint: `//` rounds down.
    """
    if _matches(got, right, rtol, atol):
        return
    made = (words for words, slip in (slips or {}).items() if _matches(got, slip, rtol, atol))
    raise WrongAnswer(f"{name} {_fault(got, right)}\nHint: {next(made, hint)}")
