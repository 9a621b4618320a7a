"""Telling users' functions apart, so that one function's stored rows never pass for another's."""

import copyreg
import dis
import re
import site
import sys
import sysconfig
import uuid
import warnings
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, GetSetDescriptorType, MappingProxyType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np

INSTALLED = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(Path(__file__).parents[1]),
)
PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)
# Names through which code reaches what no look at it can follow: other code, files, and the environment.
OUTSIDE = re.compile(
    r"eval|exec|globals|__import__|import_module|modules|run_path|environ|getenv|input"
    r"|open|read(_\w+)?|imread|load(txt|mat|_\w+)?|genfromtxt|fromfile|memmap"
)
# What Python notes about a module or a class, and what numba notes about a function as it compiles it.
BOOKKEEPING = {
    *("__builtins__", "__cached__", "__doc__", "__file__", "__loader__", "__path__", "__spec__", "__warningregistry__"),
    *("__annotations__", "__dataclass_fields__", "__dict__", "__firstlineno__", "__slotnames__", "__weakref__"),
    *("__annotate__", "__annotate_func__", "__annotations_cache__"),
    *("_abc_impl", "overloads", "targetctx", "typingctx"),
}


class Unsure(Exception):
    """A function may have changed in a way that its fingerprint would not show."""


def function_name(function: Any) -> str:
    """What a table calls a function."""
    if isinstance(function, partial):
        given = [*map(repr, function.args), *(f"{name}={value!r}" for name, value in function.keywords.items())]
        return f"{function_name(function.func)}({', '.join(given)})"
    return getattr(function, "__name__", type(function).__name__)


def _is_installed(place: str) -> bool:
    return any(Path(place).is_relative_to(folder) for folder in INSTALLED)


def _is_own(module_name: str) -> bool:
    """Whether a module is the user's, and so may change with no new version."""
    if module_name == "__main__" or module_name not in sys.modules:
        return True
    scope = vars(sys.modules[module_name])
    places = [scope["__file__"]] if scope.get("__file__") else scope.get("__path__", [])
    return not all(map(_is_installed, places))


def _versioned(module_name: str, name: str = "") -> list:
    package = sys.modules[module_name.partition(".")[0]]
    return [module_name, name, str(vars(package).get("__version__"))]


def _members(thing: Any) -> dict[str, Any]:
    return {name: member for name, member in sorted(vars(thing).items()) if name not in BOOKKEEPING}


def _codes(code: CodeType) -> Iterator[CodeType]:
    """Some code, and that of the functions and classes inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _imported(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """What the import statements in some code give it. They are run here, as they would be by a call."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            try:
                module = __import__(step.argval, scope, None, names.argval, level.argval)
            except ImportError:
                continue
            yield [getattr(module, name, None) for name in names.argval] if names.argval else module


def _used(function: FunctionType) -> list:
    """The global values that a user's function names, and what it imports."""
    codes = list(_codes(function.__code__))
    scope = function.__globals__
    names = sorted({name for code in codes for name in code.co_names})
    for name in filter(OUTSIDE.fullmatch, names):
        raise Unsure(f"{function.__name__} uses `{name}`, and what that reads may have changed")
    named = {name: scope[name] for name in names if name in scope}
    return [named, *(module for code in codes for module in _imported(code, scope))]


def _pickled(thing: Any) -> list:
    """The parts that pickle would build an object from."""
    reduce = copyreg.dispatch_table.get(type(thing))  # type: ignore[attr-defined]
    try:
        parts = reduce(thing) if reduce else thing.__reduce_ex__(4)
    except Exception as error:
        raise Unsure(f"it holds a {type(thing).__name__}, whose value cannot be read") from error
    if isinstance(parts, str):
        return [getattr(thing, "__module__", None), parts]
    return [list(part) if isinstance(part, Iterator) else part for part in parts]


def _parts(thing: Any) -> Any:
    """All that decides what a thing does, one step deep, and nothing of where it was written."""
    match thing:
        case CodeType():
            signature = thing.co_varnames, thing.co_argcount, thing.co_kwonlyargcount, thing.co_flags
            return [thing.co_code, thing.co_exceptiontable, thing.co_names, thing.co_consts, signature]
        case FunctionType():
            home = thing.__globals__.get("__name__", "")  # `__module__` may be that of a function that it wraps
            held = [cell.cell_contents for cell in thing.__closure__ or ()]
            if _is_own(home):
                return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, held, vars(thing), _used(thing)]
            is_borrowed = _is_own(thing.__module__) or "<locals>" in thing.__qualname__
            return [_versioned(home, thing.__code__.co_qualname), [held, vars(thing)] if is_borrowed else None]
        case ModuleType():
            return _members(thing) if _is_own(thing.__name__) else _versioned(thing.__name__)
        case type():
            if _is_own(thing.__module__):
                return [type(thing), thing.__bases__, _members(thing)]
            return _versioned(thing.__module__, thing.__qualname__)
        case MethodType():
            return [thing.__func__, thing.__self__]
        case property():
            return [thing.fget, thing.fset]
        case cached_property():
            return [thing.func]
        case GetSetDescriptorType():
            return thing.__name__
        case MappingProxyType():
            return dict(thing)
        case _ if _is_own(type(thing).__module__):  # its own way of pickling may leave something out
            return [type(thing), getattr(thing, "__dict__", None), _pickled(thing)]
        case _ if hasattr(thing, "__wrapped__") and not isinstance(thing, partial):  # compiled or cached
            attributes = _members(thing) if hasattr(thing, "__dict__") else {}
            public = {name: value for name, value in attributes.items() if not name.startswith("_")}
            return [type(thing), thing.__wrapped__, public]
    return _pickled(thing)


def _essence(thing: Any, seen: dict[int, tuple[int, Any]]) -> Any:
    """A thing as nested lists of plain values. One that was `seen` before is known by its place in that order."""
    kind = type(thing)
    if kind in PLAIN:
        return thing
    if kind in (list, tuple):
        return [kind.__name__, *(_essence(part, seen) for part in thing)]
    if kind is dict:
        return ["dict", *(_essence(item, seen) for item in thing.items())]
    if kind in (set, frozenset):  # their order differs from one process to the next
        return ["set", *sorted(repr(_essence(member, dict(seen))) for member in thing)]
    if kind is np.ndarray and not thing.dtype.hasobject:
        return ["array", joblib.hash(thing)]
    if id(thing) in seen:
        return ["seen", seen[id(thing)][0]]
    seen[id(thing)] = len(seen), thing  # holding it keeps its id from being used again
    return [kind.__name__, _essence(_parts(thing), seen)]


def fingerprint(function: Any) -> str:
    """A hash of a function's code, and of every value, function, class and module of the user's that it can reach.

    Where that cannot tell whether the function has changed, it is new every time, with a warning that says why.
    """
    try:
        return joblib.hash(repr(_essence(function, {})))
    except Exception as reason:  # a user's objects and imports can raise anything
        warnings.warn(f"The rows of {function_name(function)} are computed anew each time: {reason}.", stacklevel=1)
        return uuid.uuid4().hex
