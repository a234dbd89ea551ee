"""Weighted sums of Gaussians, which is what an RBF support vector machine computes.

A *mixture* is float32 [groups, features + 3, LANES], a Gaussian in each lane. Its first
`features + 2` lines, dotted with a standardised row followed by 1 and the row's squared length,
give the Gaussian's exponent to base 2. The last line holds its weight.

Every row meets the same instructions in the same order, so its sum never depends on its batch.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from tapmine_kernels.jit import Float32s, Int64s, fast_kernel

LANES = 16
# A tile's running dot products fill 12 registers, whether those hold 16 floats or 8.
TILE_ROWS = 12 if binding.get_host_cpu_features().get("avx512f") else 6
BLOCK_ROWS = 80 * TILE_ROWS
FARTHEST_DEVIATIONS = 1e6  # Keeps squared lengths finite.
LOWEST_EXPONENT = -100.0  # Keeps clear of subnormal numbers, which are slow.
# 2^x on [-0.5, 0.5] to 2 parts in 10^7, highest power first.
EXP2_TERMS = (1.32764720e-3, 9.67554133e-3, 5.55071327e-2, 0.240221197, 0.693146967, 1.00000007)


def _tile_sums(
    block: Float32s, tile: Int64s, mixture: Float32s, first: int, last: int, sums: Float32s
) -> None:
    """Set `sums[tile]` from groups `first:last`. Compiled code runs `_vector_tile_sums`."""
    for row in tile[:TILE_ROWS]:
        exponents = np.clip(block[row] @ mixture[first:last, :-1], LOWEST_EXPONENT, 0)
        sums[row] = (np.exp2(exponents) * mixture[first:last, -1]).sum()


class _Lanes:
    """Emits LLVM vector code, which LLVM fits to the registers of any processor.

    Numba has no vector `exp`, and its own loops would keep running sums in memory.
    """

    floats = ir.VectorType(ir.FloatType(), LANES)
    integers = ir.VectorType(ir.IntType(32), LANES)

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def constant(self, value: float) -> Any:
        return ir.Constant(self.floats, [value] * LANES)

    def load(self, start: Any, line: Any) -> Any:
        lines = self.builder.bitcast(start, self.floats.as_pointer())
        return self.builder.load(self.builder.gep(lines, [line]), align=4)

    def spread(self, value: Any) -> Any:
        one = self.builder.insert_element(self.constant(0), value, ir.IntType(32)(0))
        return self.builder.shuffle_vector(one, one, ir.Constant(self.integers, [0] * LANES))

    def _call(self, name: str, result: Any, *arguments: Any, fastmath: Any = ()) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"llvm.{name}.v{LANES}f32"
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments, fastmath=fastmath)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self._call("fmuladd", self.floats, a, b, c)

    def total(self, lanes: Any) -> Any:
        zero = ir.FloatType()(0)
        return self._call("vector.reduce.fadd", zero.type, zero, lanes, fastmath=("fast",))

    def exp2(self, x: Any) -> Any:
        emit = self.builder
        for keep, limit in ((">", self.constant(LOWEST_EXPONENT)), ("<", self.constant(0))):
            x = emit.select(emit.fcmp_ordered(keep, x, limit), x, limit)
        whole = self._call("rint", self.floats, x)
        fraction = emit.fsub(x, whole)
        power = self.constant(EXP2_TERMS[0])
        for term in EXP2_TERMS[1:]:
            power = self.multiply_add(power, fraction, self.constant(term))
        # The whole part is added straight to the float's exponent bits.
        bits = emit.shl(emit.fptosi(whole, self.integers), ir.Constant(self.integers, [23] * LANES))
        return emit.bitcast(emit.add(emit.bitcast(power, self.integers), bits), self.floats)


def _emit_tile_sums(context: Any, emit: Any, signature: Any, arguments: Any) -> None:
    block, tile, mixture, sums = (
        context.make_array(signature.args[i])(context, emit, arguments[i]) for i in (0, 1, 2, 5)
    )
    lanes, index = _Lanes(emit), cgutils.intp_t
    width = emit.extract_value(block.shape, 1)
    group_floats = emit.mul(emit.add(width, index(1)), index(LANES))
    numbers = [emit.load(emit.gep(tile.data, [index(i)])) for i in range(TILE_ROWS)]
    rows = [emit.gep(block.data, [emit.mul(number, width)]) for number in numbers]
    totals = [cgutils.alloca_once_value(emit, lanes.constant(0)) for _ in rows]
    with cgutils.for_range(emit, arguments[4], start=arguments[3]) as groups:
        group = emit.gep(mixture.data, [emit.mul(groups.index, group_floats)])
        dots = [cgutils.alloca_once_value(emit, lanes.constant(0)) for _ in rows]
        with cgutils.for_range(emit, width) as lines:
            line = lanes.load(group, lines.index)
            for row, dot in zip(rows, dots, strict=True):
                value = lanes.spread(emit.load(emit.gep(row, [lines.index])))
                emit.store(lanes.multiply_add(value, line, emit.load(dot)), dot)
        weights = lanes.load(group, width)
        for dot, total in zip(dots, totals, strict=True):
            heights = lanes.exp2(emit.load(dot))
            emit.store(lanes.multiply_add(heights, weights, emit.load(total)), total)
    for number, total in zip(numbers, totals, strict=True):
        emit.store(lanes.total(emit.load(total)), emit.gep(sums.data, [number]))


@intrinsic
def _vector_tile_sums(typing, block, tile, mixture, first, last, sums):  # type: ignore[no-untyped-def]
    arrays = ((block, types.float32), (tile, types.int64), (mixture, types.float32))
    if all(array.layout == "C" and array.dtype == dtype for array, dtype in arrays):
        return types.void(block, tile, mixture, types.intp, types.intp, sums), _emit_tile_sums
    return None


@overload(_tile_sums, inline="always")
def _compile_tile_sums(block, tile, mixture, first, last, sums):  # type: ignore[no-untyped-def]
    return lambda block, tile, mixture, first, last, sums: _vector_tile_sums(
        block, tile, mixture, first, last, sums
    )


@fast_kernel
def gaussian_sums(
    rows: Float32s,
    mean: Float32s,
    inverse_scale: Float32s,
    mixture: Float32s,
    levels: Int64s,
    enough: float,
    sums: Float32s,
) -> None:
    """Fill `sums` with each finite row's sum at the first level where it exceeds `enough`.

    Level `i` is groups `levels[i]:levels[i + 1]` of `mixture`; the last level is always accepted.
    Where the others are lower bounds of the last, most rows are settled by a few Gaussians.
    """
    features = rows.shape[1]
    farthest = np.float32(FARTHEST_DEVIATIONS)
    block = np.ones((BLOCK_ROWS, features + 2), dtype=np.float32)
    pending = np.zeros(BLOCK_ROWS + TILE_ROWS, dtype=np.int64)
    for start in range(0, len(rows), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(rows) - start)
        block_sums = sums[start:]
        for row in range(count):
            source = np.uint64(start + row)
            squared_length = np.float32(0)
            for feature in range(features):
                value = (rows[source, feature] - mean[feature]) * inverse_scale[feature]
                value = min(max(value, -farthest), farthest)
                block[row, feature] = value
                squared_length += value * value
            block[row, features + 1] = squared_length
            pending[row] = row
        for level in range(len(levels) - 1):
            if count == 0:
                break
            for spare in range(TILE_ROWS):  # The last tile is filled with repeats.
                pending[count + spare] = pending[count - 1]
            first, last = levels[level], levels[level + 1]
            for tile in range(0, count, TILE_ROWS):
                _tile_sums(block, pending[tile:], mixture, first, last, block_sums)
            unsettled = 0
            for place in range(count):
                pending[unsettled] = pending[place]
                unsettled += int(block_sums[pending[place]] <= enough)
            count = unsettled
