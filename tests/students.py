"""Students who get every exercise wrong. They sit in a notebook's kernel, once its lesson has run."""

import ast
from numbers import Number

import nbformat
import numpy as np
import pytest

from htmlib.exercises import exercises
from htmlib.hints import WrongAnswer

JUNK = None, np.full(7, 13.0)


def names(code, use):
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def answered_with(junk, exercise, lesson):
    blank = ast.parse(exercise.blank()).body
    functions = {each.name for each in blank if isinstance(each, ast.FunctionDef)}
    values = names(exercise.blank(), ast.Store)
    imports = "\n".join(ast.unparse(each) for each in blank if isinstance(each, ast.Import | ast.ImportFrom))
    exec(imports, student := dict(lesson))
    return student | dict.fromkeys(values, junk) | dict.fromkeys(functions, lambda *_, **__: junk)


def sit(source, lesson):
    variables = {name for name, value in lesson.items() if isinstance(value, np.ndarray | Number)}
    for exercise in exercises(nbformat.read(source, 4)):
        with pytest.raises(NotImplementedError):
            exec(f"{exercise.blank()}\n{exercise.check}", dict(lesson))
        with pytest.raises(NameError):  # or the lesson has given the answer away
            exec(exercise.check, dict(lesson))
        if "expect(" not in exercise.check:
            continue
        read = names(exercise.check, ast.Load) - names(exercise.check, ast.Store)
        assert not read & variables, f"A check reads {read & variables}, which a student may have changed."
        for junk in JUNK:
            with pytest.raises(WrongAnswer):
                exec(exercise.check, answered_with(junk, exercise, lesson))
