"""SIMD vector types for Numba: `vec4` has four float32 lanes, and `vec16` is four of those.

Numba does not vectorize across x, y and z. LLVM lowers these types to the processor's registers.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# Numba's annotation counts the typing context among the arguments that callers pass.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

LANE_COUNT = 16
_INT32 = ir.IntType(32)
_FASTMATH_FLAGS = ("contract",)


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector{width}")
        self.llvm_type = ir.VectorType(ir.FloatType(), width)


_vec4, _vec16 = _VectorType(4), _VectorType(16)
register_model(_VectorType)(lambda manager, vector: models.PrimitiveModel(manager, vector, vector.llvm_type))


def _shuffle_lanes(builder: Any, first: Any, lanes: Sequence[int], second: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second or first, mask)


def _broadcast_value(context: Any, builder: Any, value: Any, value_type: Any, vector: _VectorType) -> Any:
    if value_type == vector:
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    first_lane = builder.insert_element(vector.llvm_type(None), scalar, _INT32(0))
    return _shuffle_lanes(builder, first_lane, [0] * vector.llvm_type.count)


def _build_accessors(vector: _VectorType) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return intrinsics that load and store the `index`th vector of a contiguous float32 array."""

    def get_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], signature.args[1], types.intp)
        base = builder.bitcast(array.data, vector.llvm_type.as_pointer())
        return builder.gep(base, [index], source_etype=vector.llvm_type)

    def load_vector(_: Any, array: Any, index: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = get_address(context, builder, signature, arguments)
            return builder.load(address, align=4, typ=vector.llvm_type)

        return vector(array, index), codegen

    def store_vector(_: Any, array: Any, index: Any, value: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            lanes = _broadcast_value(context, builder, arguments[2], signature.args[2], vector)
            builder.store(lanes, get_address(context, builder, signature, arguments), align=4)
            return context.get_dummy_value()

        return types.none(array, index, value), codegen

    return intrinsic(load_vector), intrinsic(store_vector)


load_vec4, store_vec4 = _build_accessors(_vec4)
load_vec16, store_vec16 = _build_accessors(_vec16)


@intrinsic
def join_vec16(_: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """Concatenate four `vec4`. A scalar argument is broadcast."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        parts = [_broadcast_value(context, builder, *pair, _vec4) for pair in pairs]
        low, high = (_shuffle_lanes(builder, parts[index], range(8), parts[index + 1]) for index in (0, 2))
        return _shuffle_lanes(builder, low, range(16), high)

    return _vec16(first, second, third, fourth), codegen


@intrinsic
def split_vec16(_: Any, value: Any) -> Any:
    """Return a tuple of four `vec4`."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = [_shuffle_lanes(builder, arguments[0], range(lane, lane + 4)) for lane in range(0, 16, 4)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_vec4, 4)(value), codegen


@intrinsic
def rotate_xyz(_: Any, value: Any) -> Any:
    """Map (x, y, z, w) to (y, z, x, w)."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffle_lanes(builder, arguments[0], [1, 2, 0, 3])

    return _vec4(value), codegen


@intrinsic
def sum_xyz(_: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y, z = (builder.extract_element(arguments[0], _INT32(lane)) for lane in range(3))
        return builder.fadd(builder.fadd(x, y), z)

    return types.float32(value), codegen


def _register_operator(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply_elementwise(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, _VectorType) else right

        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            operands = [_broadcast_value(context, builder, *pair, vector) for pair in pairs]
            return getattr(builder, instruction)(*operands, flags=_FASTMATH_FLAGS)

        return vector(left, right), codegen

    @overload(operation)
    def overload_operator(left: Any, right: Any) -> Any:
        def apply_operator(left: Any, right: Any) -> Any:
            return apply_elementwise(left, right)

        return apply_operator if {_vec4, _vec16} & {left, right} else None


_register_operator(operator.add, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")
_register_operator(operator.truediv, "fdiv")


def _call_llvm(builder: Any, name: str, result_type: Any, arguments: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v16f32")
    return builder.call(function, arguments, **options)


@intrinsic
def sum_vec16(_: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [ir.FloatType()(0), arguments[0]]
        return _call_llvm(builder, "vector.reduce.fadd", ir.FloatType(), operands, fastmath=("reassoc",))

    return types.float32(value), codegen


@intrinsic
def broadcast_vec16(_: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast_value(context, builder, arguments[0], signature.args[0], _vec16)

    return _vec16(value), codegen


@intrinsic
def _compute_square_root(_: Any, value: Any) -> Any:
    return _vec16(value), lambda _c, builder, _s, arguments: _call_llvm(
        builder, "sqrt", _vec16.llvm_type, arguments
    )


@overload(math.sqrt)
def _overload_square_root(value: Any) -> Any:
    def apply_square_root(value: Any) -> Any:
        return _compute_square_root(value)

    return apply_square_root if value == _vec16 else None


def _register_extremum(function: Callable[..., Any], comparison: str) -> None:
    @intrinsic
    def select_extremum(_: Any, left: Any, right: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            operands = [_broadcast_value(context, builder, *pair, _vec16) for pair in pairs]
            return builder.select(builder.fcmp_ordered(comparison, *operands), *operands)

        return _vec16(left, right), codegen

    @overload(function)
    def overload_extremum(left: Any, right: Any) -> Any:
        def apply_extremum(left: Any, right: Any) -> Any:
            return select_extremum(left, right)

        return apply_extremum if _vec16 in (left, right) else None


_register_extremum(max, ">")
_register_extremum(min, "<")
