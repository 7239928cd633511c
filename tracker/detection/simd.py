"""Vector operations that LLVM does not find by itself in loops this short.

They are plain LLVM vectors, so each processor gets its own best instructions. None checks bounds,
and offsets count elements of a C-contiguous array.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
TILE = 16

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _LanesType()


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, vector: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """LANES floats of `array`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(
            _address(context, builder, array, values[0], values[1], _FLOATS), align=4
        )

    return _LANES(array, types.intp), emit


@intrinsic
def store_at_least(_: Any, array: Any, offset: Any, lanes: Any, floor: Any) -> Any:
    """Write `lanes` to `array`, raising each to `floor`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        floors = _splat(builder, values[3])
        raised = builder.select(builder.fcmp_ordered(">", values[2], floors), values[2], floors)
        builder.store(raised, _address(context, builder, array, values[0], values[1], _FLOATS), 4)

    return types.void(array, types.intp, _LANES, types.float32), emit


@intrinsic
def add_product(_: Any, total: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """`total + array[offset] * lanes`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        scalar = builder.load(
            _address(context, builder, array, values[1], values[2], ir.FloatType())
        )
        factors = _splat(builder, scalar), values[3]
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, *factors, values[0])

    return _LANES(_LANES, array, types.intp, _LANES), emit


def _splat(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _difference(builder: Any, pairs: list[tuple[Any, Any]]) -> Any:
    """The sum of absolute differences of byte vectors, in the form that x86 does in one step."""
    count = pairs[0][0].type.count
    wide = ir.VectorType(_INT, count)
    total = None
    for first, second in pairs:
        gap = builder.sub(builder.zext(first, wide), builder.zext(second, wide))
        size = _call(builder, f"llvm.abs.v{count}i32", wide, gap, ir.IntType(1)(0))
        total = size if total is None else builder.add(total, size)
    return _call(builder, f"llvm.vector.reduce.add.v{count}i32", _INT, total)


@intrinsic
def tile_difference(
    _: Any, a: Any, a_at: Any, a_width: Any, b: Any, b_at: Any, b_width: Any
) -> Any:
    """The sum of absolute differences between TILE x TILE blocks of bytes in `a` and `b`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def row(kind: Any, block: Any, index: int) -> Any:
            array, start, width = block
            offset = builder.add(start, builder.mul(width, width.type(index)))
            vector = ir.VectorType(ir.IntType(8), TILE)
            return builder.load(_address(context, builder, kind, array, offset, vector), align=1)

        return _difference(
            builder,
            [(row(a, values[:3], i), row(b, values[3:], i)) for i in range(TILE)],
        )

    return types.int32(a, types.intp, types.intp, b, types.intp, types.intp), emit


@intrinsic
def packed_difference(_: Any, first: Any, second: Any) -> Any:
    """The sum of absolute differences between the eight bytes of two integers."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        first, second = (builder.bitcast(each, ir.VectorType(ir.IntType(8), 8)) for each in values)
        return _difference(builder, [(first, second)])

    return types.int32(types.int64, types.int64), emit
