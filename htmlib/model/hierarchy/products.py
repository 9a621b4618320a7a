"""Small matrix products at the processor's full speed.

A node's matrices have a few dozen columns. BLAS first copies them into a layout of its own, and then reaches a
third of the speed that is possible. Here a tile of the result stays in the vector registers while the whole sum
runs. numba has no way to say so in Python, so `_tile` writes those few instructions through its extension API.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from htmlib.runtime.compiling import kernel

ROWS = 6  # of a tile. Each row takes two registers, so that all fit the 16 that any processor has.
_, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
COLUMNS = 32 if "+avx512f" in _FEATURES else 16
_INT, _VECTOR = ir.IntType(32), ir.VectorType(ir.FloatType(), COLUMNS)


class _Code:
    """The instructions that a tile needs, for the columns of a matrix from `first` on, of which `left` exist."""

    def __init__(self, context: Any, builder: ir.IRBuilder, first: ir.Value, left: ir.Value) -> None:
        self.context, self.builder, self.first = context, builder, first
        lanes = ir.VectorType(_INT, COLUMNS)(list(range(COLUMNS)))
        self.exists = builder.icmp_signed("<", lanes, self.repeated(builder.trunc(left, _INT)))

    def call(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments)

    def repeated(self, value: ir.Value) -> ir.Value:
        """A vector with one value in every lane."""
        vector = self.builder.insert_element(ir.VectorType(value.type, COLUMNS)(None), value, _INT(0))
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_INT, COLUMNS)(None))

    def address(self, matrix: Any, row: ir.Value, column: ir.Value) -> ir.Value:
        shape, strides = (cgutils.unpack_tuple(self.builder, part) for part in (matrix.shape, matrix.strides))
        return cgutils.get_item_pointer2(self.context, self.builder, matrix.data, shape, strides, "A", [row, column])

    def _place(self, matrix: Any, row: ir.Value) -> tuple:
        start = self.builder.bitcast(self.address(matrix, row, self.first), _VECTOR.as_pointer())
        return start, _INT(4), self.exists

    def load(self, matrix: Any, row: ir.Value) -> ir.Value:
        return self.call(f"llvm.masked.load.v{COLUMNS}f32.p0", _VECTOR, *self._place(matrix, row), _VECTOR(None))

    def store(self, matrix: Any, row: ir.Value, vector: ir.Value) -> None:
        self.call(f"llvm.masked.store.v{COLUMNS}f32.p0", ir.VoidType(), vector, *self._place(matrix, row))

    def multiply_add(self, number: ir.Value, vector: ir.Value, total: ir.Value) -> ir.Value:
        return self.call(f"llvm.fmuladd.v{COLUMNS}f32", _VECTOR, self.repeated(number), vector, total)


def _write_tile(_: Any, a: Any, b: Any, out: Any, row: Any, column: Any, left: Any, adding: Any) -> tuple | None:
    """One tile of `a @ b`, from `row` and `column`. Rows past the end repeat the last one."""
    if any(matrix.dtype != types.float32 for matrix in (a, b, out)) or b.layout != "C" or out.layout != "C":
        return None

    def write(context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> None:
        matrices = zip(signature.args[:3], values[:3], strict=True)
        a, b, out = (context.make_array(kind)(context, builder, value) for kind, value in matrices)
        row, column, left, adding = values[3:]
        code, index = _Code(context, builder, column, left), row.type
        height, depth = cgutils.unpack_tuple(builder, a.shape)
        last = builder.sub(height, index(1))
        rows = [code.call("llvm.smin.i64", index, builder.add(row, index(step)), last) for step in range(ROWS)]
        totals = {i: cgutils.alloca_once_value(builder, _VECTOR(None)) for i in rows}
        with builder.if_then(adding):
            for i, total in totals.items():
                builder.store(code.load(out, i), total)
        with cgutils.for_range(builder, depth) as k:  # total[i] += a[i, k] * b[k]
            vector = code.load(b, k.index)
            for i, total in totals.items():
                number = builder.load(code.address(a, i, k.index))
                builder.store(code.multiply_add(number, vector, builder.load(total)), total)
        for i, total in totals.items():
            code.store(out, i, builder.load(total))

    return types.void(a, b, out, types.intp, types.intp, types.intp, types.boolean), write


_tile: Any = intrinsic(_write_tile)


@kernel
def product(a: np.ndarray, b: np.ndarray, out: np.ndarray, adding: bool) -> None:
    """Write a product of float32 matrices to `out`, or add it. Plain twin: `out[:] = a @ b + adding * out`."""
    width = b.shape[1]
    left = width % COLUMNS
    for column in range(0, width - left, COLUMNS):
        for row in range(0, len(a), ROWS):
            _tile(a, b, out, row, column, COLUMNS, adding)
    if left:
        for row in range(0, len(a), ROWS):
            _tile(a, b, out, row, width - left, left, adding)
