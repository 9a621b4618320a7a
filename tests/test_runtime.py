"""Threads and kernels, against their libraries' own behaviour."""

import ast
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from scipy.sparse import csr_array
from threadpoolctl import threadpool_info, threadpool_limits

import htmlib
from htmlib.model.growing import grow_groups
from htmlib.model.hsr import error_message
from htmlib.runtime.threads import IN_BATCH, _blas, threads


def blas_threads():
    limited = {library["filepath"] for library in _blas().info()}
    return {library["num_threads"] for library in threadpool_info() if library["filepath"] in limited}


def test_overlapping_calls_give_blas_its_threads_back():
    with threadpool_limits(2):
        before, first, second = blas_threads(), threads(1), threads(1)
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_no_kernel_reads_a_module_constant_which_numba_would_freeze():
    trees = [ast.parse(path.read_bytes()) for path in Path(htmlib.__file__).parent.rglob("*.py")]
    functions = [node for tree in trees for node in tree.body if isinstance(node, ast.FunctionDef)]
    kernels = [node for node in functions if any("kernel" in ast.unparse(mark) for mark in node.decorator_list)]
    names = {node.id for kernel in kernels for node in ast.walk(kernel) if isinstance(node, ast.Name)}
    compiled_in = {"F"}  # a type, and no setting
    assert len(kernels) > 20 and {name for name in names if name.isupper()} == compiled_in


def test_a_mistyped_name_runs_nothing_else():
    with pytest.raises(ValueError, match="'typo'; choose from"):
        grow_groups(csr_array(np.ones((2, 2))), np.ones(2), "typo", 2)
    with pytest.raises(ValueError, match="'typo'; choose from"):
        error_message(np.ones(2), np.ones((2, 1)), np.zeros(1), "typo")


@pytest.mark.parametrize(("in_batch", "stream"), [("", "stdout"), ("1", "stderr")])
def test_in_jupyter_a_progress_bar_keeps_off_the_red_of_stderr(monkeypatch, in_batch, stream):
    monkeypatch.setenv(IN_BATCH, in_batch)
    monkeypatch.delenv("TQDM_DISABLE")
    code = "from htmlib.runtime.threads import progress\nbar = progress([1], 'work')\nbar.display()\nbar.close()"
    notebook = nbclient.execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]))
    assert {output.name for output in notebook.cells[0].outputs} == {stream}
