"""Telling users' functions apart, so that one function's stored rows never pass for another's."""

import inspect
import site
import sysconfig
import uuid
from functools import partial
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib

INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), str(Path(__file__).parent.parent))
SPECIAL = ("__init__", "__post_init__", "__call__")  # of a class, beside its plainly named members


def function_name(function: Any) -> str:
    """What a table calls a function."""
    if isinstance(function, partial):
        given = [*map(repr, function.args), *(f"{name}={value!r}" for name, value in function.keywords.items())]
        return f"{function_name(function.func)}({', '.join(given)})"
    return getattr(function, "__name__", type(function).__name__)


def _is_own(thing: Any) -> bool:
    """Whether a function, class or module is the user's, and so may change under the same name."""
    module = inspect.getmodule(thing)
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return file is not None and not any(Path(file).is_relative_to(folder) for folder in INSTALLED)


def _names(code: CodeType) -> set[str]:
    """The global names and the attributes that some code uses."""
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _essence(thing: Any, names: set[str], above: tuple = ()) -> Any:
    """All that decides what a thing does, and nothing of where it was written. Of a module, only `names` count."""
    if any(thing is outer for outer in above):
        return "itself"

    def of(*parts: Any, names: set[str] = names) -> list:
        return [_essence(part, names, (*above, thing)) for part in parts]

    def used(scope: dict[str, Any], names: set[str]) -> dict[str, Any]:
        return {name: scope[name] for name in sorted(names & scope.keys())}

    match thing:
        case CodeType():
            return [thing.co_code, thing.co_names, of(*thing.co_consts)]
        case FunctionType():
            held = [cell.cell_contents for cell in thing.__closure__ or ()]
            if not _is_own(thing):
                return [thing.__module__, thing.__qualname__, of(*filter(callable, held))]
            own = _names(thing.__code__)
            defaults = thing.__defaults__, thing.__kwdefaults__
            return of(thing.__code__, defaults, held, used(thing.__globals__, own), names=own)
        case ModuleType():
            return of(used(vars(thing), names)) if _is_own(thing) else thing.__name__
        case type() if _is_own(thing):
            members = {name: part for name, part in vars(thing).items() if name[:2] != "__" or name in SPECIAL}
            return of(thing.__bases__, members)
        case partial():
            return of(thing.func, thing.args, thing.keywords)
        case MethodType():
            return of(thing.__func__, thing.__self__)
        case property():
            return of(thing.fget)
        case list() | tuple():
            return of(*thing)
        case dict():
            return of(*thing.items())
        case _ if hasattr(thing, "__wrapped__"):  # compiled or cached
            return of(thing.__wrapped__)
        case _ if _is_own(type(thing)):
            return of(type(thing), thing.__getstate__())
    return joblib.hash(thing)


def fingerprint(function: Any) -> str:
    """A hash of a function's code, and of the values and other functions that it uses.

    One that holds something with no value to hash, such as an open file, is new every time.
    """
    try:
        return joblib.hash(repr(_essence(function, set())))
    except (TypeError, ValueError, PicklingError):
        return uuid.uuid4().hex
