"""SIMD vectors of `LANE_COUNT` floats for jitted code, as LLVM intrinsics, with `+` and `*`.

They are written by hand because LLVM's auto-vectoriser does not keep the kernel's recurrence in
registers. They are portable: LLVM splits each vector to fit the processor's registers.

Each intrinsic is defined by an emitter, whose first two parameters are the IR builder and the
vector type. Jitted code passes only the others: `load_vector(array, index)`. The precision is that
of the first argument. After editing this file, touch kernel.py, or numba will keep its stale cache.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

LANE_COUNT = 32  # several registers wide, which hides the latency of the recurrence
_CACHE_LINE_BYTES = 64
_TILE_SIZE = 8

Reals = NDArray[np.floating[Any]]
"""A contiguous array of vectors, [vector, lane], in single or double precision."""
Vector = Any
_Function = Callable[..., Any]


def allocate_vectors(count: int, dtype: DTypeLike) -> Reals:
    """Allocate uninitialised vectors, aligned so that no load straddles two cache lines."""
    byte_count = math.prod((count, LANE_COUNT, np.dtype(dtype).itemsize))
    buffer = np.empty(byte_count + _CACHE_LINE_BYTES, np.uint8)
    offset = -buffer.__array_interface__["data"][0] % _CACHE_LINE_BYTES
    return buffer[offset : offset + byte_count].view(dtype).reshape(count, LANE_COUNT)


class _VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANE_COUNT))  # type: ignore[no-untyped-call]


def _define_intrinsic(result_type: Any = None) -> Callable[[_Function], _Function]:
    """Turn an emitter of one to three operands into a function that jitted code can call.

    Args:
        result_type: A numba type; by default, a vector in the precision of the first operand.
    """

    def decorate(emit: _Function) -> _Function:
        def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            vector = context.get_value_type(_VectorType(signature.args[0].dtype))
            return emit(builder, vector, *operands)

        def get_result_type(first: Any) -> Any:
            return _VectorType(first.dtype) if result_type is None else result_type

        def type_unary(_: Any, a: Any) -> Any:
            return get_result_type(a)(a), generate_code

        def type_binary(_: Any, a: Any, b: Any) -> Any:
            return get_result_type(a)(a, b), generate_code

        def type_ternary(_: Any, a: Any, b: Any, c: Any) -> Any:
            return get_result_type(a)(a, b, c), generate_code

        operand_count = emit.__code__.co_argcount - 2
        function: _Function = intrinsic((type_unary, type_binary, type_ternary)[operand_count - 1])
        return function

    return decorate


def _get_address(builder: Any, vector: Any, data: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index], source_etype=vector)


def _prevent_unrolling(builder: Any) -> None:
    """Emit an empty convergent instruction, which stops LLVM from unrolling the enclosing loop.

    The kernel's loops are short and their vectors wide, so unrolling only costs time.
    """
    no_op = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
    builder.call(no_op, [], attrs=("convergent", "nounwind", "readnone"))


@_define_intrinsic()
def load_vector(builder: Any, vector: Any, data: Any, index: Any) -> Any:
    """Read the `index`-th vector of a contiguous array, with no bounds check."""
    _prevent_unrolling(builder)
    return builder.load(_get_address(builder, vector, data, index), align=4, typ=vector)


@_define_intrinsic(types.none)
def store_vector(builder: Any, vector: Any, data: Any, index: Any, value: Any) -> None:
    """Write the `index`-th vector of a contiguous array, with no bounds check."""
    _prevent_unrolling(builder)
    builder.store(value, _get_address(builder, vector, data, index), align=4)


@_define_intrinsic(types.none)
def transpose_block(builder: Any, vector: Any, data: Any, index: Any) -> None:
    """Transpose, in place, the square of `LANE_COUNT` vectors that starts at the `index`-th."""
    # Small tiles in a loop stay in registers, and compile far faster than one large shuffle.
    tile_row, tile_count = ir.VectorType(vector.element, _TILE_SIZE), LANE_COUNT // _TILE_SIZE
    square, constant = _get_address(builder, vector, data, index), index.type

    def get_row_addresses(down: Any, across: Any) -> list[Any]:
        first = builder.add(builder.mul(down, constant(LANE_COUNT)), across)
        starts = (builder.add(first, constant(row * tile_count)) for row in range(_TILE_SIZE))
        return [_get_address(builder, tile_row, square, start) for start in starts]

    with (
        cgutils.for_range(builder, constant(tile_count)) as down,
        cgutils.for_range(builder, constant(tile_count), start=down.index) as across,
    ):
        upper = get_row_addresses(down.index, across.index)
        lower = get_row_addresses(across.index, down.index)
        upper_tile, lower_tile = (
            [builder.load(address, align=4, typ=tile_row) for address in addresses]
            for addresses in (upper, lower)
        )
        for addresses, tile in (upper, lower_tile), (lower, upper_tile):
            for address, values in zip(addresses, _transpose_tile(builder, tile), strict=True):
                builder.store(values, address, align=4)


def _transpose_tile(builder: Any, tile: list[Any]) -> list[Any]:
    """Transpose 8 rows by three rounds of native shuffles: of elements, of pairs, and of halves."""
    mask_type = ir.VectorType(ir.IntType(32), _TILE_SIZE)
    for low_mask, high_shift, row_distance in (
        ((0, 8, 1, 9, 4, 12, 5, 13), 2, 1),
        ((0, 1, 8, 9, 4, 5, 12, 13), 2, 2),
        ((0, 1, 2, 3, 8, 9, 10, 11), 4, 4),
    ):
        previous, tile = tile, list(tile)
        for row in (row for row in range(_TILE_SIZE) if not row & row_distance):
            partner = row + row_distance
            for destination, shift in (row, 0), (partner, high_shift):
                mask = mask_type([lane + shift for lane in low_mask])
                tile[destination] = builder.shuffle_vector(previous[row], previous[partner], mask)
    return [tile[row] for row in (0, 2, 1, 3, 4, 6, 5, 7)]


@_define_intrinsic(_VectorType(types.float64))
def widen_to_double(builder: Any, _vector: Any, a: Any) -> Any:
    doubles = ir.VectorType(ir.DoubleType(), LANE_COUNT)
    return a if a.type == doubles else builder.fpext(a, doubles)


@_define_intrinsic()
def broadcast_scalar(builder: Any, vector: Any, _array: Any, scalar: Any) -> Any:
    """Put a float in every lane, in the precision of `_array`."""
    if scalar.type != vector.element:
        convert = builder.fpext if vector.element == ir.DoubleType() else builder.fptrunc
        scalar = convert(scalar, vector.element)
    first = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANE_COUNT)(None))


@_define_intrinsic()
def _add_vectors(builder: Any, _vector: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=["contract"])  # the flag allows a fused multiply-add


@_define_intrinsic()
def _multiply_vectors(builder: Any, _vector: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=["contract"])


@_define_intrinsic()
def select_max(builder: Any, _vector: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_define_intrinsic()
def select_min(builder: Any, _vector: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_define_intrinsic(types.boolean)
def is_any_at_least(builder: Any, _vector: Any, a: Any, b: Any) -> Any:
    """Test whether a >= b in some lane. NaN counts as true, so an unknown bound never prunes."""
    return _reduce_or(builder, builder.fcmp_unordered(">=", a, b))


@_define_intrinsic(types.boolean)
def is_any_between(builder: Any, _vector: Any, low: Any, a: Any, high: Any) -> Any:
    """Test whether low < a < high in some lane."""
    comparisons = builder.fcmp_ordered("<", low, a), builder.fcmp_ordered("<", a, high)
    return _reduce_or(builder, builder.and_(*comparisons))


def _reduce_or(builder: Any, flags: Any) -> Any:
    bits = builder.bitcast(flags, ir.IntType(LANE_COUNT))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _overload_operator(operation: _Function, function: _Function) -> None:
    overload(operation)(
        lambda a, b: (lambda a, b: function(a, b)) if isinstance(a, _VectorType) else None
    )


_overload_operator(operator.add, _add_vectors)
_overload_operator(operator.mul, _multiply_vectors)
