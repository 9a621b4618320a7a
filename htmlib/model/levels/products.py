"""Small matrix products at the processor's full speed.

A node's matrices have a few dozen columns. BLAS first copies them into a layout of its own, which takes as long as
the product. Here a tile of the result stays in the vector registers while the whole sum runs. Python has no way to say
so, and so this file writes those few instructions through numba's extension API. To follow the network, `product` is
all that you need to read.
"""

import platform
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload


def product(a: np.ndarray, b: np.ndarray, out: np.ndarray, adding: bool) -> None:
    """Write the product of two float32 matrices to `out`, or add it. Inside a kernel, tiles take this body's place.

    In `b` and `out`, the entries of a row must lie side by side in memory.
    """
    out[:] = out + a @ b if adding else a @ b


def _registers() -> tuple[int, int]:
    """How many vector registers the processor that numba compiles for has, and how many floats fit in one."""
    if platform.machine().lower() in ("arm64", "aarch64"):
        return 32, 4
    features = getattr(numba.config, "CPU_FEATURES")  # noqa: B009 (numba sets it at run time)
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    if "+avx512f" in features:
        return 32, 16
    return 16, 8 if "+avx" in features else 4


REGISTERS, LANES = _registers()
TOTALS = REGISTERS * 3 // 4  # registers that hold a tile; the others hold the factors
WIDEST = REGISTERS // 8  # vectors across a tile
TALLEST = 8  # rows of a tile, each of which needs an address at hand
FUSED = ("contract",)  # a multiplication and an addition may be one instruction


class _Writer:
    """Writes the instructions of `out += a @ b`."""

    def __init__(self, context: Any, builder: ir.IRBuilder, matrices: list, adding: ir.Value) -> None:
        self.context, self.builder, self.adding = context, builder, adding
        self.a, self.b, self.out = matrices
        self.height, self.depth = cgutils.unpack_tuple(builder, self.a.shape)
        _, self.width = cgutils.unpack_tuple(builder, self.b.shape)
        self.index = self.width.type

    def address(self, matrix: Any, row: ir.Value, column: ir.Value, kind: ir.Type) -> ir.Value:
        shape = cgutils.unpack_tuple(self.builder, matrix.shape)
        strides = cgutils.unpack_tuple(self.builder, matrix.strides)
        entry = cgutils.get_item_pointer2(self.context, self.builder, matrix.data, shape, strides, "A", [row, column])
        return self.builder.bitcast(entry, kind.as_pointer())

    def load(self, matrix: Any, row: ir.Value, column: ir.Value, kind: ir.Type) -> ir.Value:
        return self.builder.load(self.address(matrix, row, column, kind), align=4)

    def repeated(self, number: ir.Value, vector: ir.VectorType) -> ir.Value:
        """A vector with one number in every lane."""
        first = self.builder.insert_element(vector(None), number, ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))

    def starts(self, first: ir.Value, count: int, size: int, end: ir.Value) -> list[ir.Value]:
        """Where `count` pieces of `size` start. One that would pass the end moves back, and repeats some work."""
        last = self.builder.sub(end, self.index(size))
        wanted = [self.builder.add(first, self.index(piece * size)) for piece in range(count)]
        return [self.builder.select(self.builder.icmp_signed("<", start, last), start, last) for start in wanted]

    def tile(self, rows: list[ir.Value], columns: list[ir.Value], vector: ir.VectorType) -> None:
        builder = self.builder
        totals = {(i, j): cgutils.alloca_once_value(builder, vector(None)) for i in rows for j in columns}
        with builder.if_then(self.adding):
            for (i, j), total in totals.items():
                builder.store(self.load(self.out, i, j, vector), total)
        with cgutils.for_range(builder, self.depth) as loop:  # total[i, j] += a[i, k] * b[k, j]
            of_b = {j: self.load(self.b, loop.index, j, vector) for j in columns}
            for i in rows:
                of_a = self.repeated(self.load(self.a, i, loop.index, ir.FloatType()), vector)
                for j in columns:
                    term = builder.fmul(of_a, of_b[j], flags=FUSED)
                    builder.store(builder.fadd(builder.load(totals[i, j]), term, flags=FUSED), totals[i, j])
        for (i, j), total in totals.items():
            builder.store(builder.load(total), self.address(self.out, i, j, vector), align=4)

    def strip(self, column: ir.Value, vectors: int, lanes: int) -> None:
        """Tiles from top to bottom, so many `vectors` across."""
        tall = min(TOTALS // vectors, TALLEST)
        columns = self.starts(column, vectors, lanes, self.width)
        with cgutils.for_range_slice(self.builder, self.index(0), self.height, self.index(tall)) as (row, _):
            self.tile(self.starts(row, tall, 1, self.height), columns, ir.VectorType(ir.FloatType(), lanes))

    def is_between(self, least: int, most: int) -> ir.Value:
        """Whether the width is at least `least`, and under `most`."""
        above = self.builder.sub(self.width, self.index(least))
        return self.builder.icmp_unsigned("<", above, self.index(most - least))

    def write(self) -> None:
        """A narrow strip comes first, so that a last vector which moves back stays within its own tile."""
        builder, index = self.builder, self.index
        for lanes in (size for size in (1, 2, 4, 8) if size < LANES):  # the whole width is under one full vector
            with builder.if_then(self.is_between(lanes, 2 * lanes)):
                self.strip(index(0), 2, lanes)
        with builder.if_then(builder.icmp_signed(">=", self.width, index(LANES))):
            vectors = builder.udiv(builder.add(self.width, index(LANES - 1)), index(LANES))
            spare = builder.urem(vectors, index(WIDEST))
            for count in range(1, WIDEST):
                with builder.if_then(builder.icmp_signed("==", spare, index(count))):
                    self.strip(index(0), count, LANES)
            rest = builder.mul(spare, index(LANES))
            with cgutils.for_range_slice(builder, rest, self.width, index(WIDEST * LANES)) as (column, _):
                self.strip(column, WIDEST, LANES)


@intrinsic
def _tiles(_: Any, a: Any, b: Any, out: Any, adding: Any) -> tuple:
    def write(context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> None:
        arrays = zip(signature.args[:3], values[:3], strict=True)
        matrices = [context.make_array(kind)(context, builder, value) for kind, value in arrays]
        _Writer(context, builder, matrices, values[3]).write()

    return types.void(a, b, out, types.boolean), write


@overload(product)
def _compiled_product(a, b, out, adding):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    if all(matrix.dtype == types.float32 for matrix in (a, b, out)):
        return lambda a, b, out, adding: _tiles(a, b, out, adding)
