"""Memory access and block arithmetic for which Numba generates slow code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from webcore.mechanics.backends.cpu.simd import intrinsic

_ROW = ir.VectorType(ir.DoubleType(), 4)


def _get_element_address(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    array_type = signature.args[0]
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    element = context.get_data_type(array_type.dtype)
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(data, [index], inbounds=True, source_etype=element), element


@intrinsic
def load_element(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]` of a contiguous array, without the arithmetic for strides and negative indices."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, element = _get_element_address(context, builder, signature, arguments)
        return builder.load(address, typ=element)

    return (array.dtype(array, index), codegen) if array.layout == "C" else None


@intrinsic
def store_element(_: Any, array: Any, index: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = context.cast(builder, arguments[2], value, array.dtype)
        builder.store(element, _get_element_address(context, builder, signature, arguments)[0])
        return context.get_dummy_value()

    return (types.none(array, index, value), codegen) if array.layout == "C" else None


@intrinsic
def count_set_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])


@intrinsic
def subtract_block_product(_: Any, padded: Any, start: Any, left: Any, right: Any) -> Any:
    """Subtract the 3 x 3 product `left right` from the three rows of four doubles at `padded.flat[start]`."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def pack_row(values: Any) -> Any:
            row = _ROW([0.0] * 4)
            for lane, value in enumerate(values):
                row = builder.insert_element(row, value, ir.IntType(32)(lane))
            return row

        left_rows, right_rows = (
            [cgutils.unpack_tuple(builder, row) for row in cgutils.unpack_tuple(builder, matrix)]
            for matrix in arguments[2:]
        )
        base = builder.bitcast(
            _get_element_address(context, builder, signature, arguments)[0], _ROW.as_pointer()
        )
        for index, left_row in enumerate(left_rows):
            address = builder.gep(base, [ir.IntType(32)(index)], source_etype=_ROW)
            row = builder.load(address, align=8, typ=_ROW)
            for value, right_row in zip(left_row, right_rows, strict=True):
                product = builder.fmul(pack_row([value] * 4), pack_row(right_row), flags=("contract",))
                row = builder.fsub(row, product, flags=("contract",))
            builder.store(row, address, align=8)
        return context.get_dummy_value()

    return types.none(padded, start, left, right), codegen
