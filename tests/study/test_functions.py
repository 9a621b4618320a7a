"""A user's function keeps its rows exactly as long as nothing that it can reach has changed."""

import importlib
import json
import os
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest

from htmlib.study.functions import fingerprint

HEADER = """
import collections, dataclasses, enum, functools, re, types
import numba, numpy as np, pandas as pd, scipy.sparse
from sklearn.preprocessing import FunctionTransformer
"""
USES = "\nrule = lambda t: thing(t)"
# In each, EDIT stands for what the user changes: in the rule's own file, and in the module `mine.rules`.
MODULE = "SIZE = EDIT\ndef group(t): return t // SIZE"
EDITS = {
    "code": "def rule(t): return t // EDIT",
    "default": "def rule(t, *, k=EDIT): return t // k",
    "global": "K = EDIT\ndef thing(t): return [n // K for n in t]" + USES,
    "closure": "rule = (lambda k: lambda t: t // k)(EDIT)",
    "partial": "rule = functools.partial(np.floor_divide, EDIT)",
    "array": "thing = np.r_[:1000, EDIT, :1000]" + USES,
    "table": "thing = pd.DataFrame({'a': ['x', 'EDIT']}), scipy.sparse.eye_array(3), re.compile('a')" + USES,
    "generator": "thing = np.random.default_rng(EDIT)" + USES,
    "set": "def rule(t): return t in {'a', 'b', 'c', 'd', 'EDIT'}",
    "module": "import mine.rules\ndef rule(t): return mine.rules.group(t)",
    "module by getattr": "from mine import rules\ndef rule(t): return getattr(rules, 'group')(t)",
    "import in the body": "def rule(t):\n import mine.rules\n return mine.rules.group(t)",
    "from in the body": "def rule(t):\n from mine.rules import group\n return group(t)",
    "import in an inner body": "def rule(t):\n def inner():\n  from mine import rules\n return inner",
    "relative import": "from mine.relative import rule",
    "attribute": "def rule(t): return t // rule.size\nrule.size = EDIT",
    "attribute of a cached one": "thing = functools.cache(lambda t: t)\nthing.size = EDIT" + USES,
    "compiled": "thing = numba.njit(lambda t: t // EDIT)" + USES,
    "vectorised": "thing = np.vectorize(lambda t: t // EDIT)" + USES,
    "decorated": "import contextlib\nthing = contextlib.contextmanager(lambda t: EDIT)" + USES,
    "method": "class A:\n def f(self): return EDIT\nthing = A().f" + USES,
    "special method": "class A:\n def __getitem__(self, t): return EDIT\nthing = A()" + USES,
    "inherited": "class A:\n @classmethod\n def f(cls): return EDIT\nclass B(A): pass\nthing = B()" + USES,
    "cached property": "class A:\n @functools.cached_property\n def k(self): return EDIT\nthing = A()" + USES,
    "method of a dict": "class A(dict):\n def f(self): return EDIT\nthing = A()" + USES,
    "slots": "@dataclasses.dataclass(slots=True)\nclass A:\n k: int\nthing = A(EDIT)" + USES,
    "named tuple": "thing = collections.namedtuple('A', 'k')(EDIT)" + USES,
    "enum": "A = enum.Enum('A', {'a': 1, 'b': EDIT})\nthing = {A.a, A.b}" + USES,
    "inside a namespace": "def f(): return EDIT\nthing = types.SimpleNamespace(f=f)" + USES,
    "inside an array": "class A:\n def f(self): return EDIT\nthing = np.array([A()])" + USES,
    "inside an estimator": "def f(t): return EDIT\nrule = FunctionTransformer(f).transform",
}
PRINTING = """
import json, sys, warnings
from htmlib.study.functions import fingerprint
warnings.simplefilter("error")
for source in json.loads(sys.argv[1]):
    exec(source, scope := {"__name__": "__main__"})
    print(fingerprint(scope["rule"]))
"""


def defined(source, file="cell"):
    exec(compile(source, file, "exec"), scope := {"__name__": "__main__"})
    return scope["rule"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Each rule's fingerprint in a first process, in another, and after the edit."""
    folder, found = tmp_path_factory.mktemp("study"), []
    (folder / "mine").mkdir()
    (folder / "mine" / "relative.py").write_text("def rule(t):\n from .rules import group\n return group(t)")
    for hash_seed, edit in enumerate(["2", "2", "3"], 1):
        (folder / "mine" / "rules.py").write_text(MODULE.replace("EDIT", edit))
        sources = json.dumps([HEADER + source.replace("EDIT", edit) for source in EDITS.values()])
        environment = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
        command = [sys.executable, "-B", "-c", PRINTING, sources]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        found.append(dict(zip(EDITS, done.stdout.split(), strict=True)))
    return found


@pytest.mark.parametrize("kind", EDITS)
def test_a_rule_resumes_in_another_process_until_it_is_edited(kind, runs):
    first, again, edited = (run[kind] for run in runs)
    assert first == again != edited


def test_neither_its_place_nor_having_been_called_changes_a_rule():
    source = HEADER + "thing = numba.njit(lambda t: t // 2)" + USES
    rule = defined(source)
    before = fingerprint(rule)
    rule(4)
    assert before == fingerprint(rule) == fingerprint(defined("\n\n" + source, "another cell"))
    assert len({fingerprint(rule) for rule in (np.argsort, np.sort, np.add, np.subtract, max, min)}) == 6


def test_a_reloaded_module_is_followed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    rule, found = defined("def rule(t):\n import my_rules\n return my_rules.group(t)"), set()
    for size in ("3", "40"):
        (tmp_path / "my_rules.py").write_text(MODULE.replace("EDIT", size))
        importlib.reload(importlib.import_module("my_rules"))
        found.add(fingerprint(rule))
    assert len(found) == 2


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (partial(max, threading.Lock()), "holds a lock"),
        (lambda t: np.loadtxt("groups.txt"), "uses `loadtxt`"),
        (lambda t: importlib.import_module("mine").group(t), "uses `import_module`"),
        (lambda t: t // int(os.environ["SIZE"]), "uses `environ`"),
    ],
)
def test_a_rule_that_may_have_changed_unseen_is_new_each_time_and_says_why(rule, reason):
    with pytest.warns(UserWarning, match=f"computed anew each time: .*{reason}"):
        assert fingerprint(rule) != fingerprint(rule)
